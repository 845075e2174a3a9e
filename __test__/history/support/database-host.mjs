// A host with a database open in its mount. After each call it tells how many of its locks it has lost. It then lets
// another program use the database, commits 99 more rows, and waits to be killed.
import { execFileSync } from 'node:child_process'
import { readFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Database from 'libsql'
import { Workspace } from 'mountkeep'

const { home } = JSON.parse(process.argv[2])
const file = join(home, 'work/app.db')
const database = new Database(file)
database.exec('pragma journal_mode = wal; create table rows (n); insert into rows values (0)')

const countLocks = () => readFileSync('/proc/locks', 'utf8').split('\n').filter((line) => line.split(/\s+/)[4] === `${process.pid}`).length
const locksAtFirst = countLocks()
const report = (message) => writeSync(1, `${JSON.stringify(message)}\n`)

const ws = await Workspace.open({
  mounts: [{ name: 'work', path: join(home, 'work') }],
  store: join(home, 'store'),
  commands: { allow: 'any' },
})
const byPath = ['read', 'readBinary', 'readImage', 'readFileFromDisk', 'delete']
const calls = [
  () => sleep(600),
  () => ws.sync(),
  () => ws.checkpoint(),
  () => ws.grep('rows'),
  () => ws.fork(),
  () => ws.exec(['true']),
  () => ws.copy('work', 'work/copy'),
  ...['work/app.db', 'work/app.db-shm'].flatMap((path) => [
    ...byPath.map((method) => () => ws[method](path)),
    () => ws.stat(path, { hash: true }),
    () => ws.grep('rows', { path }),
    () => ws.write(path, 'x', { dryRun: true }),
    () => ws.move(path, 'work/moved'),
  ]),
  () => ws.close(),
]
for (const call of calls) {
  await call().catch(() => {})
  report({ after: `${call}`, locksAtFirst, locks: countLocks() })
}

execFileSync('sqlite3', [file, 'select count(*) from rows'])
for (let row = 1; row < 100; row++) database.exec(`insert into rows values (${row})`)
report({ isDone: true })
setInterval(() => database.open, 1000)
