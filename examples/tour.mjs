// A short tour of mountkeep on a scratch copy of a folder: npm start [folder]

import { appendFile, mkdir, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Workspace, WorkspaceError } from 'mountkeep'
import { makeScratch } from './tour/scratch.mjs'
import { heading, show, showPatch, showRefusal } from './tour/show.mjs'

// npm starts scripts in the package's folder, and keeps the user's in INIT_CWD.
const source = process.argv[2]
  ? resolve(process.env.INIT_CWD ?? '.', process.argv[2])
  : resolve(fileURLToPath(import.meta.url), '../..')

try {
  await tour(await makeScratch(source))
} catch (error) {
  if (!(error instanceof WorkspaceError)) throw error
  console.error(`${error.code}: ${error.message}`)
  process.exitCode = 1
}

/** @param {{ scratch: string, copy: string }} folders */
async function tour({ scratch, copy }) {
  console.log(`A tour of mountkeep on a scratch copy of ${source}`)

  // Props: a file to edit, a secret, a link that leads out, and a folder that is a mount of its own.
  const props = join(copy, 'tour')
  await rm(props, { recursive: true, force: true })
  await mkdir(join(props, 'notes'), { recursive: true })
  await writeFile(join(props, 'greet.js'), 'export function greet(name) {\n  return `Helo, ${name}!`\n}\n')
  await writeFile(join(props, '.env'), 'API_KEY=secret\n')
  await writeFile(join(props, 'notes/plan.md'), '# Plan\n')
  await writeFile(join(scratch, 'private.txt'), 'Not for agents.\n')
  await symlink(scratch, join(props, 'way-out'), 'junction')

  const workspace = await Workspace.open({
    store: join(scratch, 'store'),
    mounts: [
      { name: 'app', path: copy, exclude: ['.env'], followSymlinks: true, watch: 'never' },
      { name: 'notes', path: join(props, 'notes'), include: ['*.md'], watch: 'never' },
    ],
  })
  try {
    heading('Take the tree into history', "checkpoint('Before the tour')")
    const began = performance.now()
    const start = await workspace.checkpoint('Before the tour')
    const elapsed = Math.round(performance.now() - began)
    const fileCount = (await workspace.status()).mounts.reduce((sum, mount) => sum + mount.fileCount, 0)
    show(`${fileCount} files in ${elapsed} ms, as version ${start.id.slice(0, 8)}`)

    heading('Search', String.raw`grep('export function \\w+', { maxPerFile: 1, limit: 4 })`)
    const { matches } = await workspace.grep(String.raw`export function \w+`, { maxPerFile: 1, limit: 4 })
    for (const { path, line, text } of matches) show(`${path}:${line}  ${text.trim()}`.slice(0, 110))

    heading('Edit', "edit('app/tour/greet.js', 'Helo', 'Hello')")
    showPatch((await workspace.edit('app/tour/greet.js', 'Helo', 'Hello')).patch)

    heading('Meet the boundary')
    for (const path of ['app/tour/.env', 'app/tour/way-out/private.txt', 'app/tour/notes/plan.md']) {
      await workspace.read(path).catch((error) => showRefusal(`read('${path}')`, error))
    }

    heading('Take in what a person changed on disk', 'sync()')
    await appendFile(join(props, 'notes/plan.md'), '- Written in an editor\n')
    for (const { kind, path } of (await workspace.sync()).changes) show(`${kind} ${path}`)

    heading('Go back', `restore('${start.id.slice(0, 8)}…', { path: 'app' })`)
    for (const { kind, path } of (await workspace.restore(start.id, { path: 'app' })).changes) show(`${kind} ${path}`)
    show(`Its second line on disk is again: ${(await readFile(join(props, 'greet.js'), 'utf8')).split('\n')[1]?.trim()}`)

    heading('Every step is a version, the restore too', 'log()')
    for (const version of (await workspace.log()).versions) {
      show(`${version.id.slice(0, 8)}  ${version.source.padEnd(7)}  ${version.message}`)
    }
    console.log(`\n${source} was not changed. The copy and its history are now removed.`)
    console.log('To open the review page on a demo with a few turns in it: npm run demo')
  } finally {
    await workspace.close()
  }
}
