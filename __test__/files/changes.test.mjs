// write, delete, move, copy and mkdir.

import { statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { disk } from '../support/disks.mjs'
import { posix } from '../support/platform.mjs'
import { blobId, codeOf, errorOf, git, open, openWork, populate, scratch, tree } from '../support/scratch.mjs'

const modeOf = (dir, name) => statSync(join(dir, name)).mode & 0o777
const counts = ({ passedOver }) => Object.fromEntries(passedOver.map(({ reason, count }) => [reason, count]))

describe('write', () => {
  test('creates parents, appends, and makes no version of no change', async () => {
    const { ws, dir } = await openWork()
    expect(await ws.write('work/a/b/c', 'é', { append: true })).toEqual({
      path: 'work/a/b/c', size: 2, hash: blobId('é'), version: expect.any(String), onDisk: true, passedOver: [],
      changes: [{ path: 'work/a/b/c', kind: 'created' }],
    })
    await ws.writeBinary('work/a/b/c', new Uint8Array([0x78, 0x21, 0x78]).subarray(1, 2), { append: true })
    const same = await ws.write('work/a/b/c', 'é!')
    expect([same.changes, same.version]).toEqual([[], undefined])
    expect(tree(dir)).toEqual({ 'a/b/c': 'é!' })
  })

  posix.each([0o755, 0o600])('keeps mode %d, as do edit, copy, move and undo', async (mode) => {
    const { ws, dir } = await openWork({ a: { content: 'one', mode } })
    const run = await ws.startRun()
    await run.write('work/a', 'two')
    await run.edit('work/a', 'two', 'three')
    await run.copy('work/a', 'work/b')
    await run.move('work/a', 'work/c')
    await run.writeBinary('work/d', Buffer.of(1), { mode })
    expect(['b', 'c', 'd'].map((name) => modeOf(dir, name))).toEqual([mode, mode, mode])
    await run.undo()
    expect([tree(dir), modeOf(dir, 'a')]).toEqual([{ a: 'one' }, mode])
  })

  test.each([true, false])('refuses a directory, or a file as a parent (autoMaterialize: %s)', async (autoMaterialize) => {
    const { ws } = await openWork({ 'disk/a': '' }, { autoMaterialize })
    await ws.write('work/new/a', '')
    for (const dir of ['work/disk', 'work/new']) {
      expect([await codeOf(ws.write(dir, '')), await codeOf(ws.write(`${dir}/a/b`, ''))]).toEqual(['directory', 'not_a_directory'])
    }
  })

  test('on a full disk changes nothing', async (ctx) => {
    const dir = populate(disk(ctx, 'tmpfs'), { a: 'old' })
    const ws = await open({ mounts: [{ name: 'work', path: dir, watch: 'never' }] })
    for (const path of ['work/a', 'work/new/b']) expect(await codeOf(ws.write(path, 'x'.repeat(2 << 20)))).toBe('no_space')
    expect(tree(dir)).toEqual({ a: 'old' })
    expect((await ws.grep('x')).matches).toEqual([])
  })

  test('with history: false stores nothing', async () => {
    const { ws, dir } = await openWork({ a: 'unstored' }, { history: false })
    expect((await ws.write('work/a', 'unstored too')).version).toBeUndefined()
    await ws.move('work/a', 'work/b')
    await ws.sync()
    expect(tree(dir)).toEqual({ b: 'unstored too' })
    expect(git(ws.store, 'cat-file', '--batch-all-objects', '--batch')).not.toContain('unstored')
  })
})

const KEPT = { 'dir/a': 'a', 'dir/sub/b': 'b' }
const UNKEPT = { 'dir/x.log': 'ignored', 'dir/big': 'x'.repeat(101) }
const LEFT_OUT = { 'dir/.env': 'secret', 'dir/sub/.git/HEAD': 'ref' }
const RULES = { ignore: ['*.log'], exclude: ['.env'], maxFileSize: 100 }
const renamed = (files, to) => Object.fromEntries(Object.entries(files).map(([name, value]) => [name.replace('dir', to), value]))

describe('delete', () => {
  test('takes a full directory only with recursive', async () => {
    const { ws, dir } = await openWork({ ...KEPT, 'empty/': '', 'dir/hollow/': '' })
    expect(await codeOf(ws.delete('work/none'))).toBe('not_found')
    expect(await codeOf(ws.delete('work/dir'))).toMatch(/^(not_empty|directory)$/)
    await ws.delete('work/empty')
    expect((await ws.delete('work/dir', { recursive: true })).changes).toEqual([{ path: 'work/dir/a', kind: 'deleted' }, { path: 'work/dir/sub/b', kind: 'deleted' }])
    expect(tree(dir)).toEqual({})
  })

  test('removes what history can give back, with force more, and never what is left out', async () => {
    const { ws, dir } = await openWork({ ...KEPT, ...UNKEPT, ...LEFT_OUT }, RULES)
    expect(counts(await ws.delete('work/dir', { recursive: true }))).toMatchObject({ ignored: 1, too_large: 1 })
    expect(tree(dir)).toEqual({ ...UNKEPT, ...LEFT_OUT })
    await ws.delete('work/dir', { recursive: true, force: true })
    expect(tree(dir)).toEqual(LEFT_OUT)
  })

  test('an oversize file is lost only by force', async () => {
    const { ws, dir } = await openWork({ a: UNKEPT['dir/big'], b: UNKEPT['dir/big'], c: '' }, RULES)
    for (const call of [() => ws.delete('work/a'), () => ws.write('work/b', ''), () => ws.move('work/c', 'work/b', { overwrite: true })]) {
      expect(await codeOf(call())).toBe('too_large')
    }
    await ws.delete('work/a', { force: true })
    await ws.write('work/b', 'small', { force: true })
    expect(tree(dir)).toEqual({ b: 'small', c: '' })
  })
})

describe.each(['move', 'copy'])('%s', (method) => {
  const source = method === 'copy' ? KEPT : {}

  test.each([true, false])('takes a directory to another mount (autoMaterialize: %s)', async (autoMaterialize) => {
    const [from, to] = [scratch(KEPT), scratch()]
    const ws = await open({ mounts: [{ name: 'from', path: from, autoMaterialize }, { name: 'to', path: to, autoMaterialize }] })
    expect((await ws[method]('from/dir', 'to/x/y')).onDisk).toBe(autoMaterialize)
    await ws.materialize()
    expect([tree(from), tree(to)]).toEqual([source, renamed(KEPT, 'x/y')])
  })

  test('replaces only with overwrite, and never goes into itself', async () => {
    const { ws, dir } = await openWork(KEPT)
    expect(await codeOf(ws[method]('work/dir/a', 'work/dir/sub/b'))).toBe('exists')
    expect(await codeOf(ws[method]('work/none', 'work/c'))).toBe('not_found')
    expect(await codeOf(ws[method]('work/dir', 'work/dir/sub/in'))).toBe('invalid_argument')
    await codeOf(ws[method]('work/dir/a', 'work/dir/./a', { overwrite: true }))
    expect(tree(dir)).toEqual(KEPT)
    await ws[method]('work/dir/a', 'work/dir/sub/b', { overwrite: true })
    expect(tree(dir)).toEqual({ ...source, 'dir/sub/b': 'a' })
  })

  test('judges where every file would land', async () => {
    const { ws, dir } = await openWork(KEPT, { exclude: ['/new/sub/b'] })
    expect(await codeOf(ws[method]('work/dir', 'work/new'))).toBe('outside_include')
    expect(tree(dir)).toEqual(KEPT)
  })
})

test('a copy of a directory takes its ignored files, and counts those that are oversize or left out', async () => {
  const { ws, dir } = await openWork({ ...KEPT, ...UNKEPT, ...LEFT_OUT }, RULES)
  expect(counts(await ws.copy('work/dir', 'work/new'))).toEqual({ outside_include: 1, too_large: 1 })
  expect(tree(join(dir, 'new'))).toEqual({ 'a': 'a', 'sub/b': 'b', 'x.log': 'ignored' })
})

describe('moving a directory', () => {
  test.each([['dir/.env', 'outside_include'], ['dir/sub/.git/HEAD', 'reserved'], ['dir/x.log/.env', 'outside_include']])('that holds %s is refused', async (name, code) => {
    const { ws, dir } = await openWork({ ...KEPT, [name]: '' }, RULES)
    expect((await errorOf(ws.move('work/dir', 'work/new'))).code).toBe(code)
    expect(tree(dir)).toEqual({ ...KEPT, [name]: '' })
  })

  test('takes along its ignored and oversize files and its empty folders', async () => {
    const files = { ...KEPT, ...UNKEPT, 'dir/hollow/': '' }
    const { ws, dir } = await openWork(files, RULES)
    await ws.move('work/dir', 'work/new')
    expect(tree(dir)).toEqual(renamed(files, 'new'))
    expect((await ws.sync()).changes).toEqual([])
  })

  test('with such files is refused as a draft', async () => {
    const { ws } = await openWork({ ...KEPT, ...UNKEPT }, { ...RULES, autoMaterialize: false })
    expect(await codeOf(ws.move('work/dir', 'work/new'))).not.toBe('ok')
    expect((await ws.status()).mounts[0].drafts).toEqual([])
  })
})

test('mkdir makes parents, may be repeated, and leaves no trace in history', async () => {
  const { ws, dir } = await openWork({ file: '' })
  await ws.sync()
  await ws.mkdir('work/a/b')
  await ws.mkdir('work/a/b')
  expect(await codeOf(ws.mkdir('work/file'))).toMatch(/^(exists|not_a_directory)$/)
  expect(tree(dir)).toEqual({ 'a/b/': '', 'file': '' })
  expect((await ws.sync()).version).toBeUndefined()
})

test.for([null, blobId('')])('a folder is stale to ifHash: %s', async (ifHash) => {
  const { ws, dir } = await openWork({ 'd/a': '1' })
  expect(await codeOf(ws.delete('work/d', { recursive: true, ifHash }))).toBe('stale')
  expect(tree(dir)).toEqual({ 'd/a': '1' })
})

test('a refused copy or move names a way on that works', async () => {
  const { ws } = await openWork({ a: '', 'd/b': '' })
  ws.registerGeneratedTextFile('work/g', () => 'text')
  expect(await errorOf(ws.copy('work/g', 'work/c'))).toMatchObject({ code: 'invalid_argument', message: expect.stringContaining('generated') })
  expect(await errorOf(ws.move('work/a', 'work/d'))).toMatchObject({ code: 'exists', message: expect.not.stringContaining('overwrite') })
})

test('an empty folder on a draft mount is really deleted, and really moved', async () => {
  const { ws, dir } = await openWork({ 'empty/': '', 'old/inner/': '', 'full/a': 'x', 'full/empty/': '' }, { autoMaterialize: false })
  await ws.delete('work/empty')
  await ws.delete('work/full', { recursive: true })
  await ws.move('work/old', 'work/new')
  await ws.materialize()
  expect(tree(dir)).toEqual({ 'new/inner/': '' })
})
