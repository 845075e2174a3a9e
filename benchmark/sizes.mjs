// Measures the room that the store takes: npm run bench:sizes -- [a git repository] [--minutes N]

import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { Workspace } from 'mountkeep'
import { tableOfRows } from './rows.mjs'

const COMMITS = 500
const EDITS = 20_000

/** @type {(...args: string[]) => string} */
const git = (...args) => execFileSync('git', args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })

/** @param {number} bytes */
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`

/** @param {string} store */
function bytesOfObjects(store) {
  const files = readdirSync(join(store, 'objects'), { recursive: true, encoding: 'utf8' })
  return files.reduce((sum, name) => sum + statSync(join(store, 'objects', name)).size, 0)
}

/**
 * @param {string} home
 * @param {'always' | 'never'} watch
 */
function openIn(home, watch) {
  mkdirSync(join(home, 'work'), { recursive: true })
  return Workspace.open({ mounts: [{ name: 'work', path: join(home, 'work'), watch }], store: join(home, 'store') })
}

/**
 * Git packs a copy of the very same objects.
 * @param {string} title
 * @param {string} home
 * @param {(workspace: Workspace) => Promise<void>} work
 */
async function besideGit(title, home, work) {
  const workspace = await openIn(home, 'never')
  await work(workspace)
  await workspace.close()
  const unasked = bytesOfObjects(workspace.store)

  const reopened = await openIn(home, 'never')
  await reopened.gc()
  await reopened.close()
  const collected = bytesOfObjects(workspace.store)

  const copy = join(home, 'copy')
  cpSync(workspace.store, copy, { recursive: true })
  git('--git-dir', copy, 'repack', '-adfq')
  const theirs = bytesOfObjects(copy)

  /** @type {(label: string, bytes: number, most: number) => string} */
  const row = (label, bytes, most) =>
    `  ${label}: ${megabytes(bytes)}, ${(bytes / theirs).toFixed(2)} times git's (at most ${most}: ${bytes <= most * theirs ? 'met' : 'MISSED'})`
  console.log([title, `  git repack -adf: ${megabytes(theirs)}`, row('with no call to gc', unasked, 3), row('after gc', collected, 1.5)].join('\n'))
}

/**
 * @param {string} repository
 * @param {string} home
 */
function realCommits(repository, home) {
  const work = join(home, 'work')
  git('clone', '--quiet', '--no-checkout', '--shared', repository, work)
  const commits = git('-C', work, 'rev-list', '--first-parent', '--reverse', `--max-count=${COMMITS}`, 'HEAD').trim().split('\n')
  return besideGit(`${commits.length} commits of ${repository}`, home, async (workspace) => {
    for (const commit of commits) {
      git('-C', work, 'checkout', '--quiet', '--force', commit)
      await workspace.sync()
    }
  })
}

/** @param {string} home */
function manyEdits(home) {
  const table = tableOfRows(200_000)
  return besideGit(`${EDITS} edits of a 200 KB file`, home, async (workspace) => {
    for (let edit = 0; edit < EDITS; edit++) await workspace.write('work/table.csv', table.withOneRowChanged())
  })
}

/**
 * @param {string} home
 * @param {number} minutes
 */
async function busyFile(home, minutes) {
  const table = tableOfRows(9_000_000)
  const workspace = await openIn(home, 'always')
  for (let second = 0; second < minutes * 60; second++) {
    writeFileSync(join(home, 'work/table.csv'), table.withOneRowChanged())
    await setTimeout(1000)
  }
  const { storeBytes } = await workspace.status()
  const { versions } = await workspace.log()
  await workspace.close()
  console.log(`A watched 9 MB file with one change a second\n  after ${minutes} minutes: ${megabytes(storeBytes)}, in ${versions.length} versions`)
}

const { values, positionals } = parseArgs({ allowPositionals: true, options: { minutes: { type: 'string', default: '5' } } })
const scratch = mkdtempSync(join(tmpdir(), 'mountkeep-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }))
process.on('SIGINT', () => process.exit(130))

// npm starts scripts in the package's folder, and keeps the user's in INIT_CWD.
await realCommits(resolve(process.env.INIT_CWD ?? '.', positionals[0] ?? '.'), join(scratch, 'commits'))
await manyEdits(join(scratch, 'edits'))
await busyFile(join(scratch, 'busy'), Number(values.minutes))
