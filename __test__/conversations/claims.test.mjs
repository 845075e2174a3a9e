// Credit for what another program does for a run.
import { expect, test } from 'vitest'
import { synced } from '../history/support/stage.mjs'
import { codeOf, open } from '../support/scratch.mjs'
import { F, page } from './turns.mjs'

test('what changed between the two calls is the run\'s, and nothing before or after', async () => {
  const { ws, put, get, config } = await synced({ [F]: page() })
  const run = await ws.startRun()
  put(F, page({ 5: 'before' }))
  await run.expectChanges('call')
  put(F, page({ 5: 'before', 20: 'program' }))
  // As a watcher might.
  await ws.sync()
  put('work/new.txt', 'new\n')
  const elsewhere = await (await open(config)).openRun(run.id)
  expect(await elsewhere.claimChanges('call')).toEqual([{ path: F, kind: 'modified' }, { path: 'work/new.txt', kind: 'created' }])
  put(F, page({ 5: 'before', 20: 'program', 35: 'after' }))
  expect((await ws.blame(F)).filter((it) => it.run === run.id)).toMatchObject([{ fromLine: 20, toLine: 20 }])
  expect((await ws.log({ run: run.id })).versions).toHaveLength(2)
  await run.undo()
  expect([get(F), get('work/new.txt')]).toEqual([page({ 5: 'before', 35: 'after' }), undefined])
})

test('with paths, a person\'s save elsewhere stays theirs, and an ignored file is reached', async () => {
  const { ws, put, get } = await synced({ [F]: page(), 'work/a.log': 'old\n' }, { ignore: ['*.log'] })
  const run = await ws.startRun()
  await run.expectChanges('call', { paths: ['work/a.log', 'work/sub/new.txt'] })
  put('work/a.log', 'new\n')
  put('work/sub/new.txt', 'new\n')
  put(F, page({ 5: 'person' }))
  await ws.sync()
  expect(await run.claimChanges('call')).toHaveLength(2)
  await run.undo()
  expect([get('work/a.log'), get('work/sub/new.txt'), get(F)]).toEqual(['old\n', undefined, page({ 5: 'person' })])
})

test('a change is claimed once, and another run\'s tool is never claimed', async () => {
  const { ws, put } = await synced({ [F]: page() })
  const [one, other] = [await ws.startRun(), await ws.startRun()]
  await one.expectChanges('first')
  await one.expectChanges('second')
  put(F, page({ 5: 'program' }))
  await other.write('work/other.txt', 'other\n')
  expect(await one.claimChanges('first')).toEqual([{ path: F, kind: 'modified' }])
  expect(await one.claimChanges('second')).toEqual([])
  expect(await codeOf(one.claimChanges('first'))).toBe('unknown_id')
})

test('what is expected and never claimed is not undone', async () => {
  const { ws, put } = await synced({ [F]: page() })
  const run = await ws.startRun()
  await run.expectChanges('refused')
  put(F, page({ 5: 'person' }))
  await run.end()
  expect((await run.undo()).changes).toEqual([])
})

test('nothing is claimed after a switch of branches', async () => {
  const { ws, put } = await synced({ [F]: page() })
  await ws.createBranch('earlier')
  const run = await ws.startRun()
  put(F, page({ 5: 'person' }))
  await run.expectChanges('call')
  await ws.switchBranch('earlier')
  expect(await codeOf(run.claimChanges('call'))).toBe('conflict')
})

test('an ignored file that history first meets meanwhile is not taken for a new one', async () => {
  const { ws } = await synced({ 'work/a.log': 'old\n' }, { ignore: ['*.log'] })
  const run = await ws.startRun()
  await run.expectChanges('call')
  await ws.write('work/a.log', 'new\n')
  expect(await run.claimChanges('call')).toEqual([])
})

test('a path that the run may not change is refused beforehand', async () => {
  const { ws } = await synced({ [F]: page() }, { exclude: ['.env'], protect: ['lock'] })
  const run = await ws.startRun()
  const narrow = await ws.startRun({ access: { write: ['work/sub'] } })
  const expectAt = (handle, path) => codeOf(handle.expectChanges('call', { paths: [path] }))
  expect(await expectAt(run, 'work/.env')).toBe('outside_include')
  expect(await expectAt(run, 'work/lock')).toBe('read_only')
  expect(await expectAt(narrow, F)).toBe(await codeOf(narrow.write(F, '')))
})
