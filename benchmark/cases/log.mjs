// Memory must not grow with the size of a file.

import { appendFileSync, existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { inMount, openSynced } from '../ours.mjs'
import { runProgram } from '../peers.mjs'
import { ourGrep, ripgrepGrep } from './search.mjs'

/** @import { Case, Contender } from '../case.js' */

const FILE = 'service.log'
const LINE_BYTES = 100
const BLOCK_LINES = 10_000
const BLOCKS = 2000
/** Near the end, so that the whole file lies before the range. */
const FIRST_LINE = (BLOCKS - 1) * BLOCK_LINES - 4
const LAST_LINE = FIRST_LINE + 9
const BOUNDED = { maxMegabytes: 100 }

/** @param {string} text */
const logLine = (text) => `${text.padEnd(LINE_BYTES - 1, '.')}\n`

/**
 * A folder with the 2 GB log alone, made once for both cases.
 * @param {string} scratch
 */
function logFolder(scratch) {
  const folder = join(scratch, 'log')
  if (existsSync(folder)) return folder
  mkdirSync(folder)
  const routine = Array.from({ length: BLOCK_LINES - 1 }, (_, line) => logLine(`INFO served request ${line}`)).join('')
  for (let block = 0; block < BLOCKS; block++) {
    appendFileSync(join(folder, FILE), logLine(`${block % 100 ? 'WARN' : 'FATAL'} in block ${block}`) + routine)
  }
  return folder
}

/**
 * Points a contender at the log's folder, which is the case's first input.
 * @param {Contender} contender
 * @returns {Contender}
 */
const onLog = (contender) => ({
  ...contender,
  setUp: ({ scratch, inputs: [root = '', ...inputs] }) => contender.setUp({ root, scratch, inputs }),
})

/** @type {Case[]} */
export const logCases = [
  {
    name: 'log-read',
    title: 'ten lines from the end of a 2 GB log',
    maxRounds: 3,
    prepare: (_, scratch) => [logFolder(scratch)],
    contenders: [
      onLog({
        label: 'mountkeep',
        goal: BOUNDED,
        async setUp(setting) {
          const workspace = await openSynced(setting)
          return {
            async run() {
              const { content } = await workspace.read(inMount(FILE), { offset: FIRST_LINE, limit: 10 })
              return () => [content]
            },
            close: () => workspace.close(),
          }
        },
      }),
      onLog({
        label: 'sed -n',
        setUp: async ({ root }) => ({
          async run() {
            const lines = await runProgram('sed', ['-n', `${FIRST_LINE},${LAST_LINE}p;${LAST_LINE}q`, FILE], { cwd: root })
            return () => [lines]
          },
        }),
      }),
    ],
  },
  {
    name: 'log-grep',
    title: 'a search of a 2 GB log',
    maxRounds: 3,
    prepare: (_, scratch) => [logFolder(scratch), 'FATAL'],
    contenders: [onLog({ ...ourGrep, goal: BOUNDED }), onLog({ ...ripgrepGrep, goal: { minRatio: 1 } })],
  },
]
