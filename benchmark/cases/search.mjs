// Finding lines and files, beside ripgrep, fff and tinyglobby.

import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { extname, join } from 'node:path'
import { glob } from 'tinyglobby'
import { openSynced, withoutMount } from '../ours.mjs'
import { ripgrep } from '../peers.mjs'

/** @import { Case, Contender, Tree } from '../case.js' */

const NO_LITERAL = String.raw`\w{5}\s+\w{5}\s+\w{5}\s+\w{5}\s+\w{5}`
const IDENTIFIERS_WANTED = 500

/** @type {(patterns: string[], step: number) => string} */
const patternFor = (patterns, step) => patterns[step % patterns.length] ?? ''

/** @param {string} output */
const ripgrepLines = (output) => output.split('\n').filter(Boolean).map((line) => line.slice('./'.length))

/**
 * Searches for the case's inputs in turn.
 * @type {Contender}
 */
export const ourGrep = {
  label: 'mountkeep',
  async setUp(setting) {
    const workspace = await openSynced(setting)
    return {
      async run(step) {
        const { matches } = await workspace.grep(patternFor(setting.inputs, step), { limit: Infinity })
        return () => matches.map(({ path, line }) => `${withoutMount(path)}:${line}`)
      },
      close: () => workspace.close(),
    }
  },
}

/** @type {Contender} */
export const ripgrepGrep = {
  label: 'ripgrep',
  setUp: async ({ root, inputs }) => ({
    async run(step) {
      const output = await ripgrep(root, '--line-number', '--null', '--regexp', patternFor(inputs, step))
      return () => ripgrepLines(output).flatMap((line) => /^[^\0]*\0\d+/.exec(line)?.[0].replace('\0', ':') ?? [])
    },
  }),
}

/** Its options are 32-bit numbers. */
const FFF_ALL = 2 ** 31 - 1

/** @type {<T>(result: import('@ff-labs/fff-node').Result<T>) => T} */
function unwrap(result) {
  if (!result.ok) throw new Error(`fff: ${result.error}`)
  return result.value
}

/**
 * fff with its index built and its watcher on. Its calls are synchronous.
 * @param {(finder: import('@ff-labs/fff-node').FileFinder, pattern: string) => () => string[]} search
 * @returns {Contender}
 */
const fff = (search) => ({
  label: '@ff-labs/fff-node',
  ownFiles: (files) => files,
  async setUp({ root, inputs }) {
    // Outside a repository it passes over hidden files and node_modules, which the others search.
    execFileSync('git', ['init', '--quiet', '--template='], { cwd: root, env: { PATH: process.env.PATH } })
    // Loaded here, to keep its native library out of the other contenders' processes.
    const { FileFinder } = await import('@ff-labs/fff-node')
    const finder = unwrap(FileFinder.create({ basePath: root }))
    if (!unwrap(await finder.waitForIndexReady(600_000))) throw new Error('fff did not finish its index.')
    return { run: async (step) => search(finder, patternFor(inputs, step)), close: async () => finder.destroy() }
  },
})

const fffGrep = fff((finder, pattern) => {
  const { items } = unwrap(finder.grep(pattern, { smartCase: false, maxFileSize: FFF_ALL, maxMatchesPerFile: FFF_ALL, pageSize: FFF_ALL }))
  return () => items.map(({ relativePath, lineNumber }) => `${relativePath}:${lineNumber}`)
})

const fffGlob = fff((finder, pattern) => {
  const { items } = unwrap(finder.glob(pattern, { pageSize: FFF_ALL }))
  return () => items.map(({ relativePath }) => relativePath)
})

/**
 * Distinct camelCase or snake_case names from all over the tree, so that no answer can be remembered.
 * @param {Tree} tree
 */
function identifiersIn({ root, files }) {
  /** @type {Set<string>} */
  const identifiers = new Set()
  // A large prime stride visits the files in a scattered order that is the same in every run.
  for (let visit = 0; visit < files.length && identifiers.size < IDENTIFIERS_WANTED; visit++) {
    const text = readFileSync(join(root, files[(visit * 1_000_003) % files.length] ?? ''), 'latin1')
    const names = text.includes('\0') ? [] : (text.match(/\b[a-z]{3,}[A-Z_]\w{6,30}\b/g) ?? [])
    const fresh = names.find((name) => !identifiers.has(name))
    if (fresh) identifiers.add(fresh)
  }
  return identifiers.size ? [...identifiers] : ['noSuchIdentifier']
}

/**
 * Test files of the tree's commonest type or, where it has none, all files of that type.
 * @param {Tree} tree
 */
function globFor({ files }) {
  /** @type {Map<string, number>} */
  const counts = new Map()
  for (const extension of files.map(extname)) counts.set(extension, (counts.get(extension) ?? 0) + 1)
  const [commonest = ''] = [...counts].toSorted((a, b) => b[1] - a[1])[0] ?? []
  return [files.some((file) => file.endsWith(`test${commonest}`)) ? `**/*test${commonest}` : `**/*${commonest}`]
}

/** @type {Case[]} */
export const searchCases = [
  {
    name: 'grep-identifier',
    title: 'a search for an identifier, a new one each time',
    calls: 5,
    prepare: identifiersIn,
    contenders: [ourGrep, { ...ripgrepGrep, goal: { minRatio: 10 } }, { ...fffGrep, goal: { minRatio: 2 } }],
  },
  {
    name: 'grep-regex',
    title: 'a search for a regex with no literal',
    calls: 3,
    prepare: () => [NO_LITERAL],
    contenders: [ourGrep, { ...ripgrepGrep, goal: { minRatio: 1.3 } }],
  },
  {
    name: 'glob',
    title: 'files by name, at any depth',
    calls: 5,
    prepare: globFor,
    contenders: [
      {
        label: 'mountkeep',
        async setUp(setting) {
          const workspace = await openSynced(setting)
          return {
            async run(step) {
              const { paths } = await workspace.glob(patternFor(setting.inputs, step), { limit: Infinity })
              return () => paths.map(withoutMount)
            },
            close: () => workspace.close(),
          }
        },
      },
      {
        label: 'rg --files -g',
        goal: { minRatio: 20 },
        setUp: async ({ root, inputs }) => ({
          async run(step) {
            const output = await ripgrep(root, '--files', '--glob', patternFor(inputs, step))
            return () => ripgrepLines(output)
          },
        }),
      },
      {
        label: 'tinyglobby',
        // It reads no .gitignore, so it gets only the files that none names.
        ownFiles: (files) => files,
        setUp: async ({ root, inputs }) => ({
          async run(step) {
            const paths = await glob(patternFor(inputs, step), { cwd: root, dot: true, expandDirectories: false })
            return () => paths
          },
        }),
      },
      fffGlob,
    ],
  },
]
