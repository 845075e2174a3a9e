// What a file keeps beside its bytes and its mode.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { needs } from '../support/disks.mjs'
import { openWork, populate } from '../support/scratch.mjs'

const run = (dir, program, ...args) => execFileSync(program, args, { cwd: dir, encoding: 'utf8' })
const attributes = (dir, name) => run(dir, 'getfacl', '-n', name) + run(dir, 'getfattr', '-d', name)

test('a replaced file keeps its ACL and extended attributes, and gains none', async (context) => {
  for (const program of ['setfacl', 'setfattr']) needs(context, program)
  const { ws, dir } = await openWork({ shared: { content: 'one', mode: 0o600 }, plain: { content: 'one', mode: 0o640 } })
  run(dir, 'setfacl', '-m', 'u:4242:rw', 'shared')
  run(dir, 'setfattr', '-n', 'user.origin', '-v', 'scanner', 'shared')
  run(dir, 'setfacl', '-d', '-m', 'u:4343:rw', '.')
  for (const name of ['shared', 'plain']) {
    const before = attributes(dir, name)
    const { version } = await ws.edit(`work/${name}`, 'one', 'two')
    expect(attributes(dir, name)).toBe(before)
    await ws.revert(version)
    await ws.write(`work/${name}`, 'three')
    expect(attributes(dir, name)).toBe(before)
  }
  expect(attributes(dir, 'shared')).toMatch(/user:4242:rw-\ngroup::---[^]*user.origin="scanner"/)
})

test.for([
  ['deleted', (turn) => turn.delete('work/f')],
  ['moved', (turn) => turn.move('work/f', 'work/g')],
  ['moved by a patch', (turn) => turn.applyPatch('*** Begin Patch\n*** Update File: work/f\n*** Move to: work/g\n-x\n+y\n*** End Patch')],
])('so does one that is %s, and brought back', async ([, change], context) => {
  for (const program of ['setfacl', 'setfattr']) needs(context, program)
  const { ws, dir } = await openWork({ f: { content: 'x\n', mode: 0o640 } })
  run(dir, 'setfacl', '-m', 'u:4242:rw', 'f')
  run(dir, 'setfattr', '-n', 'user.origin', '-v', 'scanner', 'f')
  const before = attributes(dir, 'f')
  const turn = await ws.startRun()
  await change(turn)
  if (fs.existsSync(join(dir, 'g'))) expect(attributes(dir, 'g')).toBe(before.replaceAll('file: f', 'file: g'))
  await turn.undo()
  expect(attributes(dir, 'f')).toBe(before)
})

test.for([
  ['a tool', (handle) => handle.delete('work/d', { recursive: true })],
  ['somebody else', (_, dir) => fs.rmSync(join(dir, 'd'), { recursive: true })],
])('what %s deleted and root brings back has its owner again', async ([, remove], context) => {
  needs(context, 'root')
  const { ws, dir } = await openWork({ 'd/users': 'x', 'd/link': { link: 'users' }, 'd/e/others': 'x', 'd/roots': 'x' })
  run(dir, 'chown', '-hR', '1000:1000', '.')
  run(dir, 'chown', '-R', '2000:2001', 'd/e')
  run(dir, 'chown', '0:0', 'd/roots')
  const owners = () => run(dir, 'find', 'd', '-printf', '%p %U:%G\n').split('\n').toSorted()
  const before = owners()
  const { id } = await ws.checkpoint()
  await remove(ws, dir)
  await ws.restore(id)
  expect(owners()).toEqual(before)
})

test('so has a file that no pass has met', async (context) => {
  needs(context, 'root')
  const { ws, dir } = await openWork()
  const turn = await ws.startRun()
  fs.chownSync(join(populate(dir, { late: 'x' }), 'late'), 1000, 1001)
  await turn.delete('work/late')
  await turn.undo()
  expect(fs.statSync(join(dir, 'late'))).toMatchObject({ uid: 1000, gid: 1001 })
})
