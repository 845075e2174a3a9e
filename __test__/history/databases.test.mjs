// A host keeps databases open in its mounts. Closing any descriptor of a file drops all of the process's POSIX locks
// on it, after which another program takes itself for the only user, and deletes the log that holds committed rows.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { expect, onTestFinished } from 'vitest'
import { needs } from '../support/disks.mjs'
import { linux } from '../support/platform.mjs'
import { codeOf, scratch } from '../support/scratch.mjs'
import { collect, start, synced, textAt } from './support/stage.mjs'

const sql = (file, statement) => execFileSync('sqlite3', [file, statement], { encoding: 'utf8' }).trim()

linux('no call costs the host the rows that it commits', async ({ skip }) => {
  needs({ skip }, 'sqlite3')
  const home = scratch({ 'work/': '' })
  const host = start('database-host.mjs', { home })
  const lost = []
  for await (const line of host.lines) {
    const { after, locksAtFirst, locks, isDone } = JSON.parse(line)
    if (isDone) host.kill()
    else if (locks === 0 || locks < locksAtFirst) lost.push(after)
  }
  expect(await host.ended).toEqual({ signal: 'SIGKILL', stderr: '' })
  expect(lost).toEqual([])
  expect(sql(join(home, 'work/app.db'), 'select count(*) from rows')).toBe('100')
})

linux('a database that is in use is not taken for whole, and is once it is closed', async ({ skip }) => {
  needs({ skip }, 'sqlite3')
  const place = await synced({ 'work/a.txt': 'a' })
  const { ws } = place
  const warnings = collect(ws, 'warning')
  const user = start('database-user.mjs', { file: place.at('work/app.db') })
  const lines = user.lines[Symbol.asyncIterator]()
  await lines.next()

  const pass = await ws.sync()
  expect(pass.changes).toEqual([])
  expect(pass.incomplete).toContainEqual({ path: 'work/app.db', code: 'changed' })
  for (const call of [() => ws.delete('work/app.db'), () => ws.copy('work/app.db', 'work/copy.db'), () => ws.delete('work/app.db-wal')]) {
    expect(await codeOf(call()), `${call}`).toBe('changed')
  }
  await ws.fork()
  await expect.poll(() => warnings.map(({ message }) => message).join()).toMatch(/app\.db.*database/)

  user.kill()
  await user.ended
  expect(sql(place.at('work/app.db'), 'select count(*) from rows')).toBe('1')
  expect((await ws.sync()).changes).toEqual([{ path: 'work/app.db', kind: 'created' }])
  expect(await textAt(ws, 'work/app.db', 'main')).toBe(fs.readFileSync(place.at('work/app.db'), 'utf8'))
})

function openDatabase(file, mode) {
  const database = new Database(file)
  onTestFinished(() => void database.close())
  database.exec(`pragma journal_mode = ${mode}; create table rows (n); insert into rows values (1)`)
  return database
}

linux('a database that is open but idle is stored, and never replaced under its program', async () => {
  const { ws, at, first } = await synced({ 'work/a.txt': 'a' })
  const database = openDatabase(at('work/app.db'), 'delete')
  const { id, incomplete } = await ws.checkpoint()
  expect(incomplete).toBeUndefined()
  database.exec('insert into rows values (2)')
  expect([await codeOf(ws.restore(id)), await codeOf(ws.restore(first))]).toEqual(['changed', 'changed'])
  database.exec('insert into rows values (3)')
})

linux.for(['always', 'never'])('each call that leaves a live database alone says so, with watch: %s', async (watch, { expect }) => {
  const { ws, at, first } = await synced({ 'work/a.txt': 'a' }, { watch }, { commands: { allow: 'any', sandbox: 'none' } })
  const fork = await ws.fork()
  openDatabase(join(fork.directories.work, 'own.db'), 'wal')
  const run = await ws.startRun()
  openDatabase(at('work/app.db'), 'wal')
  await run.exec(['true'])
  for (const call of [() => ws.checkpoint(), () => run.undo(), () => ws.restore(first), () => fork.update()]) {
    expect((await call()).incomplete, `${call}`).toContainEqual({ path: 'work/app.db', code: 'changed' })
  }
  expect((await fork.merge()).incomplete).toContainEqual({ path: 'work/own.db', code: 'changed' })
})
