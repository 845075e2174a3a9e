// Stated limits, and long calls that end when they are told to.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { synced, versionIds } from '../history/support/stage.mjs'
import { codeOf, errorOf, openWork, scratch, tree } from '../support/scratch.mjs'
import { pagesOf, range, textOf } from '../tools/support.mjs'
import { SHAPES } from './shapes.mjs'

const MIB = 1 << 20

test('a result that would be too large is refused, and changes nothing', async () => {
  const { ws, dir } = await openWork({ f: 'a'.repeat(MIB) })
  expect(await codeOf(ws.edit('work/f', 'a', 'b'.repeat(1000), { replaceAll: true }))).toBe('too_large')
  expect(await errorOf(ws.write('work/f', 'x'.repeat(400e6)))).toMatchObject({ code: 'too_large', path: 'work/f' })
  expect(await codeOf(ws.applyPatch('x'.repeat(400e6)))).toBe('too_large')
  expect(await ws.callTool('write', { path: 'work/f', content: 'x'.repeat(400e6) })).toMatchObject({ code: 'too_large' })
  expect(tree(dir)).toEqual({ f: 'a'.repeat(MIB) })
})

test('so is one that would take gigabytes', async () => {
  const { ws } = await openWork({ f: 'a'.repeat(9e6) })
  expect(await codeOf(ws.edit('work/f', 'a', 'b'.repeat(1000), { replaceAll: true }))).toBe('too_large')
})

test('the grep tool gives one page where every line matches and has 1,000 of context', async () => {
  const { ws } = await openWork({ f: SHAPES['unique lines, shuffled'](9e6)[0] })
  const text = await textOf(ws, 'grep', { pattern: '^', '-C': 1000 })
  expect(text).toMatch(/^work\/f:1:10000000\n[^]*\nContinue with: grep /)
  expect(text.length).toBeLessThanOrEqual(24_000)
})

test('each string that is stored has a limit, which its refusal states', async () => {
  const { ws } = await openWork()
  const run = await ws.startRun()
  const long = 'x'.repeat(MIB + 1)
  const versions = await versionIds(ws)
  const calls = [
    () => ws.startRun({ id: long }),
    () => ws.startRun({ goal: long }),
    () => ws.startRun({ agent: long }),
    () => ws.startRun({ access: { write: range(20_000, (n) => `work/${'d'.repeat(60)}${n}`) } }),
    () => ws.fork({ goal: long }),
    () => ws.checkpoint(long),
    () => ws.createBranch(long),
    () => ws.updateMount('work', { label: long }),
    () => ws.addMount({ name: 'more', path: scratch(), label: long }),
    () => ws.addMount({ name: 'more', path: scratch(), exclude: range(20_000, (n) => `${'d'.repeat(60)}${n}`) }),
    () => run.record('note', long),
  ]
  for (const call of calls) expect((await errorOf(call())).message, `${call}`).toMatch(/\d.* (bytes|KiB|MiB|characters)/)
  expect([await versionIds(ws), (await ws.runs()).runs.length]).toEqual([versions, 1])
})

test('a search whose matches are heavy gives them in pages, and loses none', async () => {
  const { ws } = await openWork({ f: `${'x'.repeat(199)}\n`.repeat(1500) })
  const options = { contextBefore: 1000, contextAfter: 1000, limit: Infinity }
  const pages = []
  let cursor
  do {
    const page = await ws.grep('x', { ...options, cursor })
    pages.push(page.matches.map(({ line }) => line))
    cursor = page.cursor
  } while (cursor)
  expect(pages.length).toBeGreaterThan(1)
  expect(pages.flat()).toEqual(range(1500, (n) => n + 1))
})

test('a line that a pattern would take minutes over is reported, and other files are searched', async () => {
  const { ws } = await openWork({ long: SHAPES['one long line'](2e6)[0], short: `a${'b'.repeat(5000)}c\n` })
  expect(await ws.grep('a[ab]{5000}[cd]')).toMatchObject({
    matches: [{ path: 'work/short' }],
    incomplete: [{ path: 'work/long', code: 'too_large' }],
  })
})

test.for([
  ['one long line', (text) => text, ['aborted', 'ok']],
  ['many lines', (text) => text.replaceAll(/.{9000}/g, '$&\n'), ['aborted']],
])('such a search of %s ends at its signal', async ([, shape, endings]) => {
  const { ws } = await openWork({ f: shape(SHAPES['one long line'](9e6)[0]) })
  expect(await codeOf(ws.grep('a[ab]{5000}[cd]', { signal: AbortSignal.timeout(100) }))).toBeOneOf(endings)
})

describe('a diff', () => {
  test('has hunks for at most a million changed lines of a file', async () => {
    const { ws } = await openWork()
    const run = await ws.startRun()
    await run.write('work/f', '\n'.repeat(1_000_001))
    expect(await codeOf(run.diff({ hunks: true }))).toBe('too_large')
    expect(await run.diff({ stat: true })).toMatchObject([{ added: 1_000_001 }])
  })

  test.for(['workspace', 'run', 'fork'])('of a %s takes `path` and `stat`', async (kind) => {
    const { ws, first } = await synced({ 'work/a/x': '1\n', 'work/a/y': '1\n', 'work/ab': '1\n' })
    const handle = await { workspace: () => ws, run: () => ws.startRun(), fork: () => ws.fork() }[kind]()
    for (const path of ['work/a/x', 'work/a/y', 'work/ab']) await handle.write(path, '2\n3\n')
    const diff = (options) => (kind === 'workspace' ? ws.diff(first, options) : handle.diff(options))
    expect((await diff({ path: 'work/a' })).map(({ path }) => path)).toEqual(['work/a/x', 'work/a/y'])
    expect(await diff({ path: 'work/ab', stat: true })).toEqual([
      { path: 'work/ab', kind: 'modified', added: 2, removed: 1, binary: false, patch: '' },
    ])
    expect(await codeOf(diff({ signal: AbortSignal.abort() }))).toBe('aborted')
  })

  test('over 128 MiB is refused with the way on, and the tool shows its first page', async () => {
    const place = await synced({ 'work/a': '' })
    for (let n = 10; n < 26; n++) place.put(`work/${n}`, `${`${n}`.repeat(499)}\n`.repeat(9000))
    expect(await errorOf(place.ws.diff(place.first))).toMatchObject({ code: 'too_large', message: expect.stringMatching(/128 MiB.*`stat`/) })
    expect((await place.ws.diff(place.first, { stat: true })).map(({ added }) => added)).toEqual(range(16, () => 9000))
    expect(await textOf(place.ws, 'diff', { from: place.first })).toMatch(/work\/10[^]*Continue with: diff/)
  })

  test("comes whole through the tool's pages", async () => {
    const { ws } = await synced({ 'work/a': '' })
    const run = await ws.startRun()
    for (let n = 0; n < 12; n++) await run.write(`work/${n}`, range(n * 40, (line) => `line ${n}.${line}\n`).join(''))
    const added = (text) => text.match(/^\+line .*/gm)
    const pages = await pagesOf(run, 'diff', {}, 2000)
    expect(added(pages.join('\n'))).toEqual(added((await run.diff()).map(({ patch }) => patch).join('')))
  })
})

test("a file that changes between two pages of a run's diff is shown again from its header", async () => {
  const run = await (await synced({ 'work/a': '' })).ws.startRun()
  const content = range(500, (line) => `line ${line}\n`).join('')
  await run.write('work/b', content)
  const pages = await pagesOf(run, 'diff', {}, 4000, () => run.write('work/b', `first\n${content}`))
  expect(pages[1]).toMatch(/^diff --git[^]*\n\+first\n/)
})

describe('a long call', () => {
  /** An undo that has several hard merges to make. */
  async function hardUndo() {
    const [base, ours, theirs] = SHAPES['one digit a line'](8e6)
    const paths = range(8, (n) => `work/${n}`)
    const place = await synced(Object.fromEntries(paths.map((path) => [path, base])), {}, { lockTimeoutMs: 60_000 })
    const run = await place.ws.startRun()
    for (const path of paths) await run.writeBinary(path, Buffer.from(ours))
    for (const path of paths) place.put(path, theirs)
    await place.ws.sync()
    return { ...place, run, isUntouched: () => paths.every((path) => fs.readFileSync(join(place.root, path), 'utf8') === theirs) }
  }

  test('ends at its signal, and at close, and changes nothing', async () => {
    const { ws, run, isUntouched } = await hardUndo()
    expect(await codeOf(run.undo({ prefer: 'incoming', signal: AbortSignal.timeout(100) }))).toBe('aborted')
    const undoing = codeOf(run.undo({ prefer: 'incoming' }))
    await sleep(50)
    await ws.close()
    expect([await undoing, isUntouched()]).toEqual(['closed', true])
  })
})
