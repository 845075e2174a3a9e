// A host keeps databases open in its mounts. Closing any descriptor of a file drops all of the process's POSIX locks
// on it, after which another program takes itself for the only user, and deletes the log that holds committed rows.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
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
