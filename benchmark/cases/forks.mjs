// Making a private copy of a tree, beside cp and Node.

import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { chmod, copyFile, lstat, lutimes, mkdir, readdir, readlink, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { mountBtrfs } from '../btrfs.mjs'
import { MOUNT, openSynced } from '../ours.mjs'
import { runProgram } from '../peers.mjs'
import { copyTree } from '../tree.mjs'

/** @import { Case, Contender, Setting } from '../case.js' */

const COPIES_AT_ONCE = 16

/**
 * Every entry's name, mode, size and time. Node sets times through a float, so they count to the second.
 * @param {string} root
 */
const entriesOf = (root) =>
  readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => {
    const stat = lstatSync(join(root, name))
    return `${name} ${stat.mode.toString(8)} ${stat.isFile() ? stat.size : ''} ${Math.floor(stat.mtimeMs / 1000)}`
  })

/**
 * Walks once, and then copies sixteen files at a time.
 * @param {string} from
 * @param {string} to
 */
async function nodeCopy(from, to) {
  const folders = ['']
  const files = /** @type {string[]} */ ([])
  const links = /** @type {string[]} */ ([])
  for (const folder of folders) {
    await mkdir(join(to, folder))
    for (const entry of await readdir(join(from, folder), { withFileTypes: true })) {
      const list = entry.isDirectory() ? folders : entry.isSymbolicLink() ? links : files
      list.push(join(folder, entry.name))
    }
  }
  /** @type {(names: string[], copy: (name: string, mode: number) => Promise<void>) => Promise<unknown>} */
  const keepingTimes = (names, copy) => {
    const queue = names.values()
    const work = async () => {
      for (const name of queue) {
        const { mode, atimeMs, mtimeMs } = await lstat(join(from, name))
        await copy(name, mode)
        await lutimes(join(to, name), atimeMs / 1000, mtimeMs / 1000)
      }
    }
    return Promise.all(Array.from({ length: COPIES_AT_ONCE }, work))
  }
  // copyFile keeps a file's mode by itself.
  await keepingTimes(files, (name) => copyFile(join(from, name), join(to, name)))
  await keepingTimes(links, async (name) => symlink(await readlink(join(from, name)), join(to, name)))
  await keepingTimes(folders, (name, mode) => chmod(join(to, name), mode))
}

/**
 * A case's inputs are the tree to copy and, if not the usual one, a folder on the disk to copy it to.
 * @param {Setting} setting
 * @returns {Setting}
 */
const placed = ({ scratch, inputs: [root = '', disk] }) => ({ root, scratch: disk ? mkdtempSync(join(disk, 'scratch-')) : scratch, inputs: [] })

/** @type {Contender} */
const ourFork = {
  label: 'mountkeep',
  async setUp(setting) {
    const workspace = await openSynced(placed(setting))
    /** @type {import('mountkeep').Fork | undefined} */
    let fork
    return {
      before: () => fork?.discard(),
      async run() {
        const { directories } = (fork = await workspace.fork())
        return () => entriesOf(directories[MOUNT] ?? '')
      },
      close: () => workspace.close(),
    }
  },
}

/** @type {(label: string, copy: (from: string, to: string) => Promise<unknown>) => Contender} */
const copier = (label, copy) => ({
  label,
  async setUp(setting) {
    const { root, scratch } = placed(setting)
    const target = join(scratch, 'copy')
    return {
      before: () => rmSync(target, { recursive: true, force: true }),
      async run() {
        await copy(root, target)
        return () => entriesOf(target)
      },
    }
  },
})

/** @param {string[]} flags */
const cp = (...flags) => copier(['cp', ...flags].join(' '), (from, to) => runProgram('cp', [...flags, from, to], { cwd: from }))
const node = copier(`Node, ${COPIES_AT_ONCE} copyFile at a time`, nodeCopy)
const CONTENDERS = [ourFork, { ...cp('-a'), goal: { minRatio: 1.2 } }, { ...node, goal: { minRatio: 2 } }]

/** @param {string} root */
function smallFiles(root) {
  for (let folder = 0; folder < 100; folder++) {
    mkdirSync(join(root, `d${folder}`), { recursive: true })
    for (let file = 0; file < 100; file++) writeFileSync(join(root, `d${folder}/f${file}.txt`), randomBytes(8 << 10).toString('hex'))
  }
  return root
}

/** @param {string} root */
function withDependencies(root) {
  for (let number = 0; number < 2500; number++) {
    const folder = join(root, `node_modules/package-${number % 500}/part-${number}`)
    mkdirSync(folder, { recursive: true })
    for (let file = 0; file < 10; file++) writeFileSync(join(folder, `${file}.js`), randomBytes(8 << 10).toString('hex'))
  }
  mkdirSync(join(root, 'src'))
  for (let file = 0; file < 500; file++) writeFileSync(join(root, `src/${file}.js`), randomBytes(2 << 10).toString('hex'))
  writeFileSync(join(root, '.gitignore'), 'node_modules/\n')
  return root
}

const WITH_SPARE = { spareForks: 1, commands: { allow: /** @type {const} */ ('any') } }
/** An agent's turn lasts longer than this, so the last fork's tree has been scrubbed by the time the next is wanted. */
const pause = () => sleep(500)

/** @type {Contender} */
const fromSpare = {
  label: 'mountkeep',
  async setUp(setting) {
    const { root } = placed(setting)
    const workspace = await openSynced(placed(setting), WITH_SPARE)
    const { paths } = await workspace.glob('**', { limit: Infinity })
    const changed = paths.filter((_, index) => index % Math.ceil(paths.length / 10) === 0)
    let fork = await workspace.fork()
    return {
      async before() {
        await fork.discard()
        // The same bytes and time, so that the peer's copy has the same entries.
        for (const path of changed.map((path) => join(root, path.slice(MOUNT.length)))) {
          const { atime, mtime } = lstatSync(path)
          writeFileSync(path, readFileSync(path))
          await lutimes(path, atime, mtime)
        }
        await pause()
      },
      async run() {
        const { directories } = (fork = await workspace.fork())
        return () => entriesOf(directories[MOUNT] ?? '')
      },
      close: () => workspace.close(),
    }
  },
}

/** @param {string} output */
const linesOf = (output) => output.trimEnd().split('\n')
const LIST = ['sh', '-c', 'find . -type f -printf "%p %m %s\\n" | sort | cksum']

/** @type {Contender} */
const completeFork = {
  label: 'mountkeep',
  async setUp(setting) {
    const workspace = await openSynced(placed(setting), WITH_SPARE)
    let fork = await workspace.fork({ complete: true })
    return {
      before: () => fork.discard().then(pause),
      async run() {
        fork = await workspace.fork({ complete: true })
        return async () => linesOf((await fork.exec(LIST)).stdout)
      },
      close: () => workspace.close(),
    }
  },
}

/** @type {Contender} */
const completeCopy = {
  label: 'cp -a',
  goal: { minRatio: 20 },
  async setUp(setting) {
    const { root, scratch } = placed(setting)
    const target = join(scratch, 'copy')
    return {
      before: () => rmSync(target, { recursive: true, force: true }),
      async run() {
        await runProgram('cp', ['-a', root, target], { cwd: root })
        return () => linesOf(execFileSync('sh', LIST.slice(1), { cwd: target, encoding: 'utf8' }))
      },
    }
  },
}

/** @type {Contender} */
const discarding = {
  label: 'mountkeep',
  async setUp(setting) {
    const workspace = await openSynced(placed(setting), WITH_SPARE)
    /** @type {import('mountkeep').Fork} */
    let fork
    return {
      async before() {
        fork = await workspace.fork({ complete: true })
        await fork.exec(LIST)
      },
      async run() {
        await fork.discard()
        return () => [String(existsSync(fork.directories[MOUNT] ?? ''))]
      },
      close: () => workspace.close(),
    }
  },
}

/** @type {Contender} */
const removing = {
  label: 'rm -rf',
  async setUp(setting) {
    const { root, scratch } = placed(setting)
    const target = join(scratch, 'copy')
    return {
      before: () => runProgram('cp', ['-a', root, target], { cwd: root }),
      async run() {
        await runProgram('rm', ['-rf', target], { cwd: root })
        return () => [String(existsSync(target))]
      },
    }
  },
}

/** @type {Case[]} */
export const forkCases = [
  {
    name: 'fork',
    title: 'a fork of the tree',
    maxRounds: 5,
    prepare: ({ root }) => [root],
    contenders: CONTENDERS,
  },
  {
    name: 'fork-spare',
    title: 'a fork of the tree from a spare, after ten files changed',
    maxRounds: 5,
    prepare: ({ root }) => [root],
    contenders: [fromSpare, { ...cp('-a'), goal: { minRatio: 20 } }],
  },
  {
    name: 'fork-complete',
    title: 'a complete fork with 25,000 files of dependencies, from a spare',
    maxRounds: 3,
    prepare: (_, scratch) => [withDependencies(mkdtempSync(join(scratch, 'project-')))],
    contenders: [completeFork, completeCopy],
  },
  {
    name: 'fork-discard',
    title: 'discarding that fork',
    maxRounds: 3,
    prepare: (_, scratch) => [withDependencies(mkdtempSync(join(scratch, 'project-')))],
    contenders: [discarding, removing],
  },
  {
    name: 'fork-small-files',
    title: 'a fork of 10,000 files of 16 KiB',
    maxRounds: 5,
    prepare: (_, scratch) => [smallFiles(mkdtempSync(join(scratch, 'small-files-')))],
    contenders: CONTENDERS,
  },
  {
    name: 'fork-reflink',
    title: 'a fork of the tree on btrfs, which shares blocks',
    maxRounds: 5,
    prepare({ root, files, bytes }, scratch) {
      const disk = join(mkdtempSync(join(scratch, 'btrfs-')), 'disk')
      // Room for the tree, its history, and three copies that share nothing.
      mountBtrfs(disk, 6 * bytes + 2 ** 31)
      return [copyTree(root, files, join(disk, 'tree')).root, disk]
    },
    otherDisks: (inputs) => inputs.slice(1),
    contenders: [ourFork, cp('-a', '--reflink=always'), node],
  },
]
