// Many turns as one, and the past of one file, beside git.

import { appendFileSync, mkdtempSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { inMount, openSynced, withoutMount } from '../ours.mjs'
import { committedRepository, gitOn } from '../peers.mjs'

/** @import { Workspace } from 'mountkeep' */
/** @import { Case, Contender, Setting, Tree } from '../case.js' */

const FILES_PER_TURN = 10
const BLAMED = inMount('src/blamed.txt')

/** @type {(tree: Tree) => string[]} */
const hundredSources = ({ files }) => files.filter((file) => /\.(go|c)$/.test(file)).filter((_, at) => at % 20 === 0).slice(0, 100)

/** @type {(inputs: string[], turn: number) => string[]} */
const filesOfTurn = (inputs, turn) => Array.from({ length: FILES_PER_TURN }, (_, n) => inputs[(turn * 7 + n) % inputs.length] ?? '')

/** @type {(setting: Setting) => string[]} */
const contents = ({ root, inputs }) => inputs.map((file) => readFileSync(join(root, file), 'utf8'))

/** @type {(workspace: Workspace, setting: Setting, turns: number) => Promise<string[]>} */
async function playRuns(workspace, { inputs }, turns) {
  /** @type {string[]} */
  const ids = []
  for (let turn = 0; turn < turns; turn++) {
    const run = await workspace.startRun({ continues: ids.at(-1) })
    for (const file of filesOfTurn(inputs, turn)) await run.write(inMount(file), `// turn ${turn}\n`, { append: true })
    ids.push((await run.end()).id)
  }
  return ids
}

/** @type {(git: ReturnType<typeof gitOn>, setting: Setting, turns: number) => Promise<void>} */
async function playCommits(git, { root, inputs }, turns) {
  for (let turn = 0; turn < turns; turn++) {
    const files = filesOfTurn(inputs, turn)
    for (const file of files) appendFileSync(join(root, file), `// turn ${turn}\n`)
    await git.run('commit', '--quiet', '--message=turn', '--', ...files)
  }
}

/**
 * 20,000 versions, of which every twentieth changes a line of a file of 1,000.
 * @param {Setting} setting
 */
async function longHistory({ scratch }) {
  const root = mkdtempSync(join(scratch, 'mount-'))
  const workspace = await openSynced({ root, scratch, inputs: [] })
  const lines = Array.from({ length: 1000 }, (_, line) => `the first text of line ${line}\n`)
  for (let version = 0; version < 20_000; version++) {
    if (version % 20 === 0) lines[(version * 389) % 997] = `the text of version ${version}\n`
    if (version % 20 === 0) await workspace.write(BLAMED, lines.join(''))
    else await workspace.write(inMount(`${version % 3 ? 'src' : 'docs'}/${version % 199}.txt`), `${version}\n`)
  }
  await workspace.gc()
  return { workspace, git: gitOn(workspace.store, root) }
}

/**
 * Version ids differ between the two stores, so each gives its place among the file's versions.
 * @type {(ours: (workspace: Workspace) => Promise<string[]>, gitArgs: string[]) => Contender[]}
 */
const onLongHistory = (ours, gitArgs) =>
  ['mountkeep', `git ${gitArgs[0]}`].map((label, isGit) => ({
    label,
    goal: isGit ? { minRatio: 1 } : undefined,
    async setUp(setting) {
      const { workspace, git } = await longHistory(setting)
      const order = (await git.run('rev-list', 'main', '--', BLAMED)).split('\n')
      const byGit = async () => (await git.run(...gitArgs, 'main', '--', BLAMED)).match(/^\w{40}/gm) ?? []
      return {
        async run() {
          const ids = await (isGit ? byGit() : ours(workspace))
          return () => ids.map((id) => `${order.indexOf(id)}`)
        },
        close: () => workspace.close(),
      }
    },
  }))

/** @type {Case[]} */
export const conversationCases = [
  {
    name: 'rewind',
    title: 'rewinding ten turns of ten files each',
    prepare: hundredSources,
    contenders: [
      {
        label: 'mountkeep',
        ownFiles: (files) => files,
        async setUp(setting) {
          const workspace = await openSynced(setting)
          /** @type {string[]} */
          let ids = []
          return {
            before: async () => (ids = await playRuns(workspace, setting, 10)),
            async run() {
              await (await workspace.openRuns(ids)).undo()
              return () => contents(setting)
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'git revert',
        ownFiles: (files) => files,
        async setUp(setting) {
          const git = await committedRepository(setting)
          return {
            before: () => playCommits(git, setting, 10),
            async run() {
              await git.run('revert', '--no-commit', 'HEAD~10..')
              await git.run('commit', '--quiet', '--message=rewind')
              return () => contents(setting)
            },
          }
        },
      },
    ],
  },
  {
    name: 'diff-turns',
    title: 'the diff of a hundred turns of ten files each',
    prepare: hundredSources,
    contenders: [
      {
        label: 'mountkeep',
        ownFiles: (files) => files,
        async setUp(setting) {
          const workspace = await openSynced(setting)
          const ids = await playRuns(workspace, setting, 100)
          return {
            async run() {
              const diffs = await (await workspace.openRuns(ids)).diff()
              return () => diffs.map(({ path, added, removed }) => `${added}\t${removed}\t${withoutMount(path)}`)
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'git diff',
        ownFiles: (files) => files,
        async setUp(setting) {
          const git = await committedRepository(setting)
          await playCommits(git, setting, 100)
          return {
            async run() {
              const output = await git.run('diff', '--numstat', '--patch', 'HEAD~100', 'HEAD')
              return () => output.match(/^\d+\t.*/gm) ?? []
            },
          }
        },
      },
    ],
  },
  {
    name: 'blame',
    title: 'blame of a file with 1,000 versions, in a history of 20,000',
    contenders: onLongHistory(
      async (workspace) => (await workspace.blame(BLAMED)).flatMap(({ id, fromLine, toLine }) => Array(toLine - fromLine + 1).fill(id)),
      ['blame', '-ls', '--root'],
    ),
  },
  {
    name: 'log-path',
    title: 'the log of that file',
    contenders: onLongHistory(
      async (workspace) => (await workspace.log({ path: BLAMED, limit: Infinity })).versions.map(({ id }) => id),
      ['log', '--format=%H %at %s'],
    ),
  },
]
