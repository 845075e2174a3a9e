// Reading and writing one small file, and whether a write slows as the tree or the history grows.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import { inMount, openSynced } from '../ours.mjs'

/** @import { Case, Contender } from '../case.js' */

const FILE = 'mountkeep-bench/src/sample.txt'
/** Ten times the size may cost this much more before it counts as growth rather than noise. */
const FLAT = { maxRatio: 1.5 }

/**
 * 4 KiB that no other step has.
 * @param {number} step
 */
const contentFor = (step) =>
  Array.from({ length: 64 }, (_, line) => `const value${line} = ${Math.sin(step + line / 64)}`.padEnd(63) + '\n').join('')

/** @param {string} root */
function placeFile(root) {
  const file = join(root, FILE)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, contentFor(-1))
  return file
}

/**
 * A trial of `write`, whose answer is what the disk then holds.
 * @param {string} file
 * @param {(content: string) => Promise<unknown>} write
 * @returns {import('../case.js').Trial}
 */
function writeTrial(file, write) {
  let content = ''
  return {
    before: (step) => (content = contentFor(step)),
    async run() {
      await write(content)
      return () => [readFileSync(file, 'utf8')]
    },
  }
}

/**
 * @param {string} label
 * @param {{ durability?: 'power', earlierVersions?: number }} [options]
 * @returns {Contender}
 */
const ourWrite = (label, { durability, earlierVersions = 0 } = {}) => ({
  label,
  ownFiles: (files) => files,
  async setUp(setting) {
    const file = placeFile(setting.root)
    const workspace = await openSynced(setting, { durability })
    /** @param {string} content */
    const write = (content) => workspace.write(inMount(FILE), content)
    for (let version = 0; version < earlierVersions; version++) await write(contentFor(-2 - version))
    return { ...writeTrial(file, write), close: () => workspace.close() }
  },
})

/** @type {Contender} */
const atomicWrite = {
  label: 'write-file-atomic',
  async setUp({ scratch }) {
    const file = placeFile(scratch)
    return writeTrial(file, (content) => writeFileAtomic(file, content))
  },
}

/** @type {Case[]} */
export const fileCases = [
  {
    name: 'read',
    title: 'a read of 4 KiB',
    calls: 500,
    contenders: [
      {
        label: 'mountkeep',
        ownFiles: (files) => files,
        async setUp(setting) {
          placeFile(setting.root)
          const workspace = await openSynced(setting)
          return {
            async run() {
              const { content } = await workspace.read(inMount(FILE))
              return () => [content]
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'fs.promises.readFile',
        goal: { minRatio: 2 },
        async setUp({ scratch }) {
          const file = placeFile(scratch)
          return {
            async run() {
              const content = await readFile(file, 'utf8')
              return () => [content]
            },
          }
        },
      },
    ],
  },
  {
    name: 'write',
    title: 'a versioned write of 4 KiB',
    calls: 50,
    contenders: [ourWrite('mountkeep'), { ...atomicWrite, goal: { minRatio: 1 } }],
  },
  {
    name: 'write-power',
    title: "the same with durability: 'power'",
    calls: 50,
    contenders: [ourWrite('mountkeep', { durability: 'power' }), { ...atomicWrite, goal: { minRatio: 1 } }],
  },
  {
    name: 'write-tree-size',
    title: 'a write in a tree ten times as large',
    calls: 50,
    contenders: [
      { ...ourWrite('a tenth of the tree'), ownFiles: (files) => files.filter((_, index) => index % 10 === 0) },
      { ...ourWrite('the whole tree'), goal: FLAT },
    ],
  },
  {
    name: 'write-history-length',
    title: 'a write after a history ten times as long',
    calls: 25,
    contenders: [
      ourWrite('1,000 versions', { earlierVersions: 1000 }),
      { ...ourWrite('10,000 versions', { earlierVersions: 10_000 }), goal: FLAT },
    ],
  },
]
