// What confinement and history add to starting a program.

import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { Unavailable } from '../btrfs.mjs'
import { openSynced, SETTLE_MS } from '../ours.mjs'

/** @import { Case, Contender } from '../case.js' */

/** @param {string} root */
const bareSandbox = (root) =>
  ['--unshare-all', '--die-with-parent', '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--bind', root, root]

/** @type {Case} */
const exec = {
  name: 'exec',
  title: "exec(['true']), with the disk taken in before and after",
  calls: 30,
  contenders: [
    {
      label: 'mountkeep',
      async setUp(setting) {
        const workspace = await openSynced(setting, { commands: { allow: [['true']], sandbox: ['bubblewrap'] } })
        return {
          async run() {
            const { exitCode } = await workspace.exec(['true'])
            return () => [`${exitCode}`]
          },
          close: () => workspace.close(),
        }
      },
    },
    {
      label: 'bwrap, spawned from Node',
      goal: { minRatio: 1 },
      setUp: async ({ root }) => ({
        async run() {
          const [exitCode] = await once(spawn('bwrap', [...bareSandbox(root), 'true']), 'close')
          return () => [`${exitCode}`]
        },
      }),
    },
  ],
}

/**
 * Ours, running `script` in a run of its own, in a private copy of the tree.
 * @param {string} label
 * @param {string} script
 * @param {object} setting
 * @param {() => Record<string, string>} [setting.extra] More files, with their content.
 * @param {import('../ours.mjs').Changes} [setting.changes]
 * @param {boolean} [setting.trace]
 * @param {Contender['goal']} [setting.goal]
 * @returns {Contender}
 */
function running(label, script, { extra = () => ({}), changes, trace, goal }) {
  return {
    label,
    goal,
    ownFiles: (files) => files,
    async setUp(setting) {
      for (const [name, content] of Object.entries(extra())) {
        mkdirSync(dirname(join(setting.root, name)), { recursive: true })
        writeFileSync(join(setting.root, name), content)
      }
      await setTimeout(SETTLE_MS)
      const workspace = await openSynced(setting, { ...changes, commands: { allow: 'any', sandbox: ['bubblewrap'], trace } })
      const run = await workspace.startRun()
      return {
        async run() {
          const { exitCode, stderr } = await run.exec(script === 'true' ? ['true'] : ['sh', '-c', script])
          if (exitCode !== 0) throw new Error(`${script} failed: ${stderr}`)
          return () => []
        },
        close: () => workspace.close(),
      }
    },
  }
}

/**
 * @param {number} count
 * @param {(index: number) => string} name
 */
const emptyFiles = (count, name) => Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), '']))

const installed = () => ({
  '.env': 'secret',
  '.gitignore': 'node_modules/\n',
  ...emptyFiles(100_000, (index) => `node_modules/${Math.floor(index / 100)}/${index % 10}/${index}.js`),
})

/** @type {Case} */
const exclude = {
  name: 'exec-exclude',
  title: "exec(['true']) beside 100,000 ignored files in 11,000 folders",
  calls: 30,
  contenders: [
    running('no exclude', 'true', { extra: installed, changes: { exclude: [] } }),
    running("exclude: ['.env']", 'true', { extra: installed, changes: { exclude: ['.env'] }, goal: { maxRatio: 2.5 } }),
    running("exclude: ['/.env']", 'true', { extra: installed, changes: { exclude: ['/.env'] }, goal: { maxRatio: 1.2 } }),
    running('no exclude, untraced', 'true', { extra: installed, changes: { exclude: [] }, trace: false }),
  ],
}

/** @param {number} count */
const hiding = (count) =>
  running(`${count.toLocaleString('en')} hidden files`, 'true', {
    extra: () => emptyFiles(count, (index) => `keys/${index % 20}/${index}.secret`),
    changes: { exclude: ['*.secret'] },
  })

/** @type {Case} */
const hidden = {
  name: 'exec-hidden',
  title: "exec(['true']) with many files to hide",
  contenders: [hiding(2000), hiding(8000), running("include: ['*.go']", 'true', { changes: { include: ['*.go'] } })],
}

/**
 * @param {string} name
 * @param {string} title
 * @param {string} script
 * @param {number} maxRatio
 * @param {Parameters<typeof running>[2]} [setting]
 * @returns {Case}
 */
const traced = (name, title, script, maxRatio, setting) => ({
  name,
  title: `${title}, with and without the trace`,
  contenders: [
    running('untraced', script, { ...setting, trace: false }),
    running('traced', script, { ...setting, goal: { maxRatio } }),
  ],
})

const copy = traced('trace-copy', 'copying the tree and removing the copy', 'mkdir .copy && cp -r * .copy && rm -r .copy', 2.2)

/**
 * With an empty cache each time, in an ignored folder of the mount, so that the trace has to look at every write.
 * @param {string} name
 * @param {string} command
 * @returns {Case}
 */
const withGo = (name, command) => ({
  ...traced(name, `\`${command}\``, `rm -rf out; export GOCACHE="$PWD/out" CGO_ENABLED=0; ${command}`, 1.05, {
    extra: () => ({ '.gitignore': 'out/\n' }),
  }),
  prepare() {
    if (spawnSync('go', ['version']).status !== 0) throw new Unavailable('it needs the go program')
    return []
  },
})

const toolchain = [withGo('trace-build', 'go build net/http'), withGo('trace-test', 'go test -short sort strings bytes')]

export const commandCases = process.platform === 'linux' ? [exec, exclude, hidden, copy, ...toolchain] : []
