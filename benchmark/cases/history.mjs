// Taking the disk into history, beside git.

import { appendFileSync, mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { inMount, MOUNT, openSynced } from '../ours.mjs'
import { committedRepository, gitOn } from '../peers.mjs'
import { tableOfRows } from '../rows.mjs'

/** @import { Case, Setting } from '../case.js' */

/** Git stores files of any size, so mountkeep must too. */
const EVERY_FILE = { maxFileSize: 2 ** 30 }

/** @type {(repository: string, root: string, tree: string) => Promise<string[]>} */
const storedFiles = async (repository, root, tree) =>
  (await gitOn(repository, root).run('ls-tree', '-r', '--format=%(path) %(objectname)', tree)).split('\n')

/** @type {(setting: Setting, step: number) => void} */
const editOneFile = ({ root, inputs: [file = ''] }, step) => appendFileSync(join(root, file), `// edit ${step}\n`)

/**
 * A store with a thousand versions of one file, packed. `versionAt` jumps about among them.
 * @param {Setting} setting
 */
async function longHistory({ scratch }) {
  const root = mkdtempSync(join(scratch, 'mount-'))
  const workspace = await openSynced({ root, scratch, inputs: [] })
  const table = tableOfRows(200_000)
  /** @type {string[]} */
  const versions = []
  while (versions.length < 1000) versions.push((await workspace.write(inMount('table.csv'), table.withOneRowChanged())).version ?? '')
  await workspace.gc()
  /** @param {number} step */
  const versionAt = (step) => versions[(step * 389) % versions.length] ?? ''
  return { workspace, versionAt, root }
}

/** @type {Case[]} */
export const historyCases = [
  {
    name: 'snapshot',
    title: 'the first snapshot, from open to close',
    maxRounds: 5,
    contenders: [
      {
        label: 'mountkeep',
        setUp: async (setting) => ({
          before: () => rmSync(join(setting.scratch, 'store'), { recursive: true, force: true }),
          async run() {
            const workspace = await openSynced(setting, EVERY_FILE)
            await workspace.close()
            return () => storedFiles(workspace.store, setting.root, `main:${MOUNT}`)
          },
        }),
      },
      {
        label: 'git add -A, git commit',
        goal: { minRatio: 7 },
        async setUp({ root, scratch }) {
          const repository = join(scratch, 'git')
          const git = gitOn(repository, root)
          return {
            before() {
              rmSync(repository, { recursive: true, force: true })
              return git.init()
            },
            async run() {
              await git.commitAll()
              return () => storedFiles(repository, root, 'HEAD')
            },
          }
        },
      },
    ],
  },
  {
    name: 'sync',
    title: 'a sync with nothing changed',
    calls: 5,
    contenders: [
      {
        label: 'mountkeep',
        async setUp(setting) {
          const workspace = await openSynced(setting, EVERY_FILE)
          return {
            async run() {
              const { changes } = await workspace.sync()
              return () => changes.map(({ path }) => path)
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'git status, untracked cache',
        goal: { minRatio: 1.5 },
        async setUp(setting) {
          const git = await committedRepository(setting)
          return {
            async run() {
              const status = await git.run('status', '--porcelain')
              return () => status.split('\n').filter(Boolean)
            },
          }
        },
      },
    ],
  },
  {
    name: 'checkpoint',
    title: 'a checkpoint after one edit on disk',
    calls: 5,
    prepare: ({ files }) => files.slice(files.length >> 1).slice(0, 1),
    contenders: [
      {
        label: 'mountkeep',
        ownFiles: (files) => files,
        async setUp(setting) {
          const workspace = await openSynced(setting, EVERY_FILE)
          const edited = inMount(setting.inputs[0] ?? '')
          return {
            before: (step) => editOneFile(setting, step),
            async run() {
              const { id } = await workspace.checkpoint()
              return async () => [(await workspace.readBinary(edited, { at: id })).toString()]
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'git add -A, git commit',
        goal: { minRatio: 15 },
        ownFiles: (files) => files,
        async setUp(setting) {
          const git = await committedRepository(setting)
          return {
            before: (step) => editOneFile(setting, step),
            async run() {
              await git.commitAll()
              return async () => [await git.run('cat-file', 'blob', `HEAD:${setting.inputs[0]}`)]
            },
          }
        },
      },
    ],
  },
  {
    name: 'read-at',
    title: 'reading one of a thousand old versions of a 200 KB file',
    calls: 20,
    contenders: [
      {
        label: 'mountkeep',
        async setUp(setting) {
          const { workspace, versionAt } = await longHistory(setting)
          return {
            async run(step) {
              const { content } = await workspace.read(inMount('table.csv'), { at: versionAt(step) })
              return () => [content]
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'git cat-file',
        async setUp(setting) {
          const { workspace, versionAt, root } = await longHistory(setting)
          await workspace.close()
          const git = gitOn(workspace.store, root)
          return {
            async run(step) {
              const content = await git.run('cat-file', 'blob', `${versionAt(step)}:${inMount('table.csv')}`)
              return () => [content]
            },
          }
        },
      },
    ],
  },
]
