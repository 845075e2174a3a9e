// A model does not overwrite what it has not seen.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { open, populate, scratch, tree } from '../support/scratch.mjs'
import { range, succeed } from './support.mjs'

const A = { path: 'work/d/a' }
const WRITE = ['write', { ...A, content: 'mine\n' }]

/** A run whose model has read `d/a`. */
async function afterReading(mount = {}) {
  const dir = scratch({ 'd/a': 'one\ntwo\n', other: 'other\n' })
  const config = { mounts: [{ name: 'work', path: dir, watch: 'never', ...mount }], commands: { allow: 'any', sandbox: 'none' } }
  const ws = await open(config)
  const run = await ws.startRun()
  await succeed(run, 'read', A)
  const personAppends = () => fs.appendFileSync(join(dir, 'd/a'), 'theirs\n')
  return { ws, dir, run, config, personAppends }
}

async function expectStale(handle, call = WRITE, options = {}) {
  const result = await handle.callTool(...call, options)
  expect(result).toMatchObject({ code: 'stale', text: expect.stringContaining('\n+theirs') })
}

test.for([
  WRITE,
  ['delete', A],
  ['delete', { path: 'work/d', recursive: true }],
  ['move', { from: 'work/other', to: A.path, overwrite: true }],
  ['apply_patch', { patch: '*** Begin Patch\n*** Delete File: work/d/a\n*** End Patch' }],
])('%s shows the change, and the next try goes through', async (call) => {
  const { dir, run, personAppends } = await afterReading()
  personAppends()
  await expectStale(run, call)
  expect(tree(dir)['d/a']).toBe('one\ntwo\ntheirs\n')
  await succeed(run, ...call)
})

test.for([{ ignore: ['d/'] }, { history: false }, { autoMaterialize: false }])('it holds in a mount with %j', async (mount) => {
  const { run, personAppends } = await afterReading(mount)
  personAppends()
  await expectStale(run)
  await succeed(run, ...WRITE)
  await succeed(run, 'edit', { ...A, oldString: 'mine', newString: 'my own' })
  await succeed(run, ...WRITE)
})

test('it carries over to the run that continues, and to another process', async () => {
  const { ws, run, config, personAppends } = await afterReading()
  await run.end()
  const second = await ws.startRun({ continues: run.id })
  const third = await ws.startRun({ continues: second.id })
  personAppends()
  const elsewhere = await open({ ...config, store: ws.store })
  await expectStale(await elsewhere.openRun(third.id))
  await succeed(third, ...WRITE)
})

test("the run's own edits and commands are not somebody else's", async () => {
  const { run } = await afterReading()
  await succeed(run, 'edit', { ...A, oldString: 'one', newString: '1' })
  await run.exec(['node', '-e', 'fs.appendFileSync("d/a", "formatted")'])
  await succeed(run, ...WRITE)
  await succeed(run, 'delete', A)
  await succeed(run, ...WRITE)
})

test.for([
  ['edit', { ...A, oldString: 'one', newString: '1' }],
  ['write', { ...A, content: 'more\n', append: true }],
  ['read', { ...A, limit: 1 }],
  ['read', { ...A, at: 'main' }],
])('%s %j does not show the rest of the file', async (call) => {
  const { ws, run, personAppends } = await afterReading()
  personAppends()
  await ws.sync()
  await succeed(run, ...call)
  await expectStale(run)
})

test('what the run wrote counts as seen, and so does a deletion by somebody else', async () => {
  const { dir, run } = await afterReading()
  await succeed(run, 'write', { path: 'work/new', content: 'mine\n' })
  populate(dir, { new: 'mine\ntheirs\n' })
  await expectStale(run, ['write', { path: 'work/new', content: '' }])
  fs.rmSync(join(dir, 'd/a'))
  expect(await run.callTool(...WRITE)).toMatchObject({ code: 'stale', text: expect.stringContaining('deleted file') })
})

test('a call is judged by the answers that the model had when it made it', async () => {
  const { dir, run, personAppends } = await afterReading()
  for (let round = 0; round < 10; round++) {
    personAppends()
    const calls = [['read', A], WRITE, ['delete', A], ['read', A]]
    const results = await Promise.all(calls.map((call) => run.callTool(...call)))
    expect(results.map(({ code }) => code)).toEqual([undefined, 'stale', 'stale', undefined])
  }
  expect(tree(dir)['d/a'].match(/theirs/g)).toHaveLength(10)
  await succeed(run, ...WRITE)
})

test('moving a file is not seeing it, and seeing that it is absent counts', async () => {
  const { dir, run, personAppends } = await afterReading()
  personAppends()
  await succeed(run, 'move', { from: A.path, to: 'work/moved' })
  await expectStale(run, ['write', { path: 'work/moved', content: '' }])
  expect((await run.callTool('read', { path: 'work/late' })).code).toBe('not_found')
  populate(dir, { late: 'theirs\n' })
  await expectStale(run, ['write', { path: 'work/late', content: '' }])
})

test('a second change is shown as the first was', async () => {
  const { run, personAppends } = await afterReading()
  for (let round = 0; round < 2; round++) {
    personAppends()
    await expectStale(run)
  }
})

test('a dry run is refused too, but shows the model nothing', async () => {
  const { run, personAppends } = await afterReading()
  personAppends()
  await expectStale(run, WRITE, { dryRun: true })
  await expectStale(run)
})

test('a long change is not shown in part', async () => {
  const { dir, run } = await afterReading()
  populate(dir, { 'd/a': range(5000, (line) => `line ${line}\n`).join('') })
  expect((await run.callTool(...WRITE)).text).toMatch(/Read "work\/d\/a" to see its change\.$/)
})

test('reading again, the methods, an unread file and the workspace itself are not held up', async () => {
  const { ws, dir, run, personAppends } = await afterReading()
  personAppends()
  await succeed(run, 'read', A)
  await succeed(run, ...WRITE)
  personAppends()
  await run.write(A.path, 'by the host')
  populate(dir, { other: 'changed' })
  await succeed(run, 'write', { path: 'work/other', content: 'x' })
  await succeed(ws, 'read', A)
  personAppends()
  await succeed(ws, ...WRITE)
})
