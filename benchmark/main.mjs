// Times mountkeep beside its peers: npm run bench -- [tree] [--only name,...] [--rounds N]

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { Unavailable } from './btrfs.mjs'
import { cases } from './cases/index.mjs'
import { measure } from './measure.mjs'
import { printHeading, printOutcome, printSkipped } from './report.mjs'
import { copyAsItIs, listFiles, packagedTree, PACKAGES, REFERENCE } from './tree.mjs'

const USAGE = `Usage: npm run bench -- [tree] [--only name,...] [--rounds N]
Tree:  a folder, or one of Debian's ${[...PACKAGES.keys()].join(' and ')} (default: the first)
Cases: ${cases.map(({ name }) => name).join(', ')}`

function parseCommandLine() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { only: { type: 'string' }, rounds: { type: 'string', default: '7' } },
  })
  const rounds = Number(values.rounds)
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number, 1 or more.')
  if (positionals.length > 1) throw new Error('Name one tree at most.')
  const chosen = values.only?.split(',').map((name) => {
    const found = cases.find((candidate) => candidate.name === name)
    if (!found) throw new Error(`There is no case "${name}".`)
    return found
  })
  const [named = REFERENCE] = positionals
  // npm starts scripts in the package's folder, and keeps the user's in INIT_CWD.
  const source = packagedTree(named) ?? resolve(process.env.INIT_CWD ?? '.', named)
  return { source, files: listFiles(source), chosen: chosen ?? cases, rounds }
}

let commandLine
try {
  commandLine = parseCommandLine()
} catch (error) {
  console.error(`${/** @type {Error} */ (error).message}\n${USAGE}`)
  process.exit(2)
}
const { source, files, chosen, rounds } = commandLine

const scratch = mkdtempSync(join(tmpdir(), 'mountkeep-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }))
process.on('SIGINT', () => process.exit(130))

const tree = copyAsItIs(source, files, join(scratch, 'tree'))
printHeading(source, tree, rounds)
for (const benchCase of chosen) {
  try {
    const outcome = await measure(benchCase, tree, scratch, rounds)
    printOutcome(benchCase, outcome)
    if (outcome.disagreement) process.exitCode = 1
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error
    printSkipped(benchCase, error.message)
  }
}
