import { expect, test } from 'vitest'
import { synced } from '../history/support/stage.mjs'
import { posix } from '../support/platform.mjs'
import { codeOf } from '../support/scratch.mjs'
import { F, changedLines, hunksOf, page, together, turn } from './turns.mjs'

const THREE = { 'line 5': 'a', 'line 20': 'b', 'line 35': 'c' }

test('every diff gives them when asked, and they agree with its patch', async () => {
  const { ws, first } = await synced({ [F]: page() })
  const fork = await ws.fork()
  await fork.write(F, page({ 5: 'a', 20: 'b', 35: 'c' }))
  const run = await turn(ws, THREE)
  for (const diff of [(options) => ws.diff(first, options), (options) => run.diff(options), (options) => fork.diff(options)]) {
    expect((await diff())[0].hunks).toBeUndefined()
    const [{ hunks, patch }] = await diff({ hunks: true })
    const printed = hunks.map((it) => `@@ -${it.oldStart},${it.oldLines} +${it.newStart},${it.newLines} @@\n${it.lines.join('\n')}\n`)
    expect(printed).toHaveLength(3)
    expect(patch.slice(patch.indexOf('@@'))).toBe(printed.join(''))
  }
})

test('are undone and redone one by one, and keep their ids', async () => {
  const { ws, put, get } = await synced({ [F]: page() })
  const run = await turn(ws, THREE)
  const [a, b, c] = (await hunksOf(run)).map(({ id }) => id)
  await run.undo({ hunks: [b] })
  expect(get(F)).toBe(page({ 5: 'a', 35: 'c' }))
  expect((await hunksOf(run)).map(({ id, undone }) => [id, undone])).toEqual([[a, undefined], [b, true], [c, undefined]])
  expect((await run.summary()).undoneBy).toBeUndefined()

  put(F, `person\n${get(F)}`)
  await run.undo({ hunks: [a, b, c] })
  expect((await run.summary()).undoneBy).toBeDefined()
  await run.redo({ hunks: [c] })
  expect(get(F)).toBe(`person\n${page({ 35: 'c' })}`)
  await run.redo()
  expect(get(F)).toBe(`person\n${page({ 5: 'a', 20: 'b', 35: 'c' })}`)
})

test('one that two turns wrote is undone in both, and each turn knows', async () => {
  const { ws, get } = await synced({ [F]: page() })
  const runs = [await turn(ws, { 'line 5': 'first', 'line 20': 'kept' }), await turn(ws, { first: 'second' })]
  const work = await together(ws, ...runs)
  await work.undo({ hunks: [(await hunksOf(work))[0].id] })
  expect(get(F)).toBe(page({ 20: 'kept' }))
  expect((await hunksOf(runs[0])).map(({ undone }) => undone)).toEqual([true, undefined])
  await runs[0].redo()
  expect(get(F)).toBe(page({ 5: 'first', 20: 'kept' }))
})

test('a created, deleted or binary file is one hunk', async () => {
  const { ws, tree } = await synced({ [F]: page(), 'work/a.bin': '\0old' })
  const before = tree()
  const run = await ws.startRun()
  await run.write('work/new.txt', page({ 1: 'x' }).toUpperCase())
  await run.writeBinary('work/a.bin', Buffer.from('\0new'))
  await run.delete(F)
  const hunks = await hunksOf(run)
  expect(hunks).toHaveLength(3)
  for (const { id } of hunks) expect((await run.undo({ hunks: [id] })).changes).toHaveLength(1)
  expect(tree()).toEqual(before)
})

test.each([
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['a BOM and no last newline', (text) => Buffer.from(`\ufeff${text.trimEnd()}`)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['Latin-1', (text) => Buffer.from(text.replaceAll('line', 'déjà'), 'latin1')],
])('a file with %s keeps its bytes', async (_, saved) => {
  const { ws } = await synced({ [F]: saved(page()) })
  const run = await ws.startRun()
  await run.writeBinary(F, saved(page({ 1: 'a', 20: 'b', 40: 'c' })))
  const [a, , c] = await hunksOf(run)
  await run.undo({ hunks: [a.id, c.id] })
  expect(Buffer.from(await ws.readBinary(F))).toEqual(saved(page({ 20: 'b' })))
})

test('the same change in two places has two ids', async () => {
  const { ws, get } = await synced({ [F]: page({ 5: 'old', 30: 'old' }) })
  const run = await ws.startRun()
  await run.write(F, page({ 5: 'new', 30: 'new' }))
  await run.undo({ hunks: [(await hunksOf(run))[1].id] })
  expect(get(F)).toBe(page({ 5: 'new', 30: 'old' }))
})

posix('a file that becomes a link is one hunk, however alike their texts are', async () => {
  const { ws, put, remove, first } = await synced({ [F]: page() })
  remove(F)
  put(F, { link: page({ 5: 'a', 20: 'short/names', 35: 'b' }) })
  await ws.sync()
  expect((await ws.diff(first, { hunks: true })).flatMap(({ hunks }) => hunks)).toHaveLength(1)
})

test('an id that no longer fits is stale, and changes nothing', async () => {
  const { ws, get } = await synced({ [F]: page() })
  const run = await ws.startRun()
  await run.write(F, page({ 5: 'a', 20: 'b' }))
  const ids = (await hunksOf(run)).map(({ id }) => id)
  await run.edit(F, 'a\n', 'later\n')
  for (const hunks of [ids, ['nonsense']]) expect(await codeOf(run.undo({ hunks }))).toBe('stale')
  expect((await run.undo({ hunks: [] })).changes).toEqual([])
  expect(get(F)).toBe(page({ 5: 'later', 20: 'b' }))
})

test('a fork merges some, and the rest later', async () => {
  const { ws, put, get } = await synced({ [F]: page() })
  const fork = await ws.fork()
  await fork.write(F, page({ 5: 'a', 20: 'b', 35: 'c' }))
  put(F, page({ 12: 'person' }))
  await fork.merge({ hunks: [(await hunksOf(fork))[1].id] })
  expect(get(F)).toBe(page({ 12: 'person', 20: 'b' }))
  expect(changedLines(await fork.diff())).toEqual(['-line 5', '+a', '-line 35', '+c'])
  await fork.merge()
  expect(get(F)).toBe(page({ 5: 'a', 12: 'person', 20: 'b', 35: 'c' }))
})

test('a method that cannot take them says so', async () => {
  const { ws } = await synced({ [F]: page() })
  const fork = await ws.fork()
  await ws.write(F, page({ 5: 'a' }))
  expect(await codeOf(fork.update({ hunks: ['any'] }))).not.toBe('ok')
})
