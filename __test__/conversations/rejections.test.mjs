// The next run of a conversation is told what became of its lines.
import { expect, test } from 'vitest'
import { synced } from '../history/support/stage.mjs'
import { F, changedLines, hunksOf, page, turn } from './turns.mjs'

const told = async (run, options) => changedLines((await run.instructions(options)).map(({ content }) => ({ patch: content })))

test('of a rejected hunk, once', async () => {
  const { ws } = await synced({ [F]: page() })
  const first = await turn(ws, { 'line 5': 'a', 'line 20': 'b' })
  await first.undo({ hunks: [(await hunksOf(first))[1].id] })
  expect(await told(await ws.startRun())).toEqual([])
  const second = await ws.startRun({ continues: first.id })
  expect(await second.instructions()).toMatchObject([{ path: F, rejected: true, content: expect.stringContaining('\n-b\n+line 20\n') }])
  expect(await told(second)).toEqual([])
  expect(await told(await ws.startRun({ continues: second.id }))).toEqual([])
})

test('of a person\'s change to its lines, and not to their own', async () => {
  const { ws, put } = await synced({ [F]: page() })
  const first = await turn(ws, { 'line 5': 'a' })
  put(F, page({ 5: 'a', 30: 'own' }))
  const second = await ws.startRun({ continues: first.id })
  expect(await told(second)).toEqual([])
  put(F, page({ 5: 'better', 30: 'own again' }))
  expect(await told(await ws.startRun({ continues: second.id }))).toEqual(['-a', '+better'])
})

test('of each file, over several calls if the budget is small', async () => {
  const { ws, remove } = await synced({ [F]: page() })
  const first = await ws.startRun()
  for (const name of ['a', 'b']) await first.write(`work/${name}`, `${name}\n`)
  for (const name of ['a', 'b']) remove(`work/${name}`)
  const second = await ws.startRun({ continues: first.id })
  for (const lines of [['-a'], ['-b'], []]) expect(await told(second, { maxChars: 250 })).toEqual(lines)
})

test('of a change made during a turn that then wrote the file again', async () => {
  const { ws, put } = await synced({ [F]: page() })
  const first = await ws.startRun()
  await first.write(F, page({ 5: 'a' }))
  put(F, page({ 5: 'better' }))
  await first.edit(F, 'line 30', 'b')
  const second = await ws.startRun({ continues: first.id })
  expect(await told(second)).toEqual(['-a', '+better'])
  expect(await told(await ws.startRun({ continues: second.id }))).toEqual([])
})

test('a run that goes on is told of its own undone lines, once', async () => {
  const { ws } = await synced({ [F]: page() })
  const run = await ws.startRun()
  await run.write(F, page({ 5: 'a', 20: 'b' }))
  for (const [at, lines] of [[0, ['-a', '+line 5']], [1, ['-b', '+line 20']]]) {
    expect(await told(run)).toEqual([])
    await run.undo({ hunks: [(await hunksOf(run))[at].id] })
    expect(await told(run)).toEqual(lines)
  }
  expect(await told(await ws.startRun({ continues: run.id }))).toEqual([])
})
