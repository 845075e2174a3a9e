// The text and data of each tool, and the claims that its description makes.

import { expect, test } from 'vitest'
import { blobId, openWork, populate, tree } from '../support/scratch.mjs'
import { pagesOf, range, succeed, textOf } from './support.mjs'

const GIF = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7'

test("read numbers the lines, and its data is the method's", async () => {
  const { ws } = await openWork({ a: 'one\r\n\ntwo', empty: '' })
  const { text, data } = await succeed(ws, 'read', { path: 'work/a' })
  expect(text).toBe(`work/a (lines 1-3 of 3, CRLF, hash ${blobId('one\r\n\ntwo')})\n1\tone\n2\t\n3\ttwo`)
  expect(data).toEqual(await ws.read('work/a'))
  expect(await textOf(ws, 'read', { path: 'work/empty' })).toContain('(empty')
  expect(await textOf(ws, 'read', { path: 'work/a', offset: 9 })).toContain('ends after 3 lines')
})

test('read_image gives the bytes once', async () => {
  const { ws } = await openWork({ 'a.gif': Buffer.from(GIF, 'base64') })
  expect(await ws.callTool('read_image', { path: 'work/a.gif' })).toEqual({
    isError: false,
    text: 'work/a.gif (image/gif, 1x1)',
    image: { data: GIF, mimeType: 'image/gif' },
    data: { path: 'work/a.gif', mimeType: 'image/gif', width: 1, height: 1 },
  })
})

test('a file name cannot forge a line or drive a terminal', async () => {
  const name = 'a\nb\u001b[0m\u009b'
  const { ws } = await openWork({ [name]: 'hit\n', z: 'hit\n' })
  const path = `work/${name}`
  const calls = [
    ['ls', { path: 'work', limit: 1 }],
    ['glob', { pattern: '*', limit: 1 }],
    ['grep', { pattern: 'hit', limit: 1 }],
    ['read', { path }],
    ['read_image', { path }],
    ['edit', { path, oldString: 'absent', newString: '' }],
    ['edit_many', { edits: ['work/none', path].map((file) => ({ path: file, oldString: 'absent', newString: '' })) }],
    ['write', { path, content: 'hit!' }],
    ['log', {}],
    ['diff', { from: (await ws.checkpoint()).id }],
  ]
  for (const call of calls) {
    const { text } = await ws.callTool(...call)
    expect(text, call[0]).toContain(String.raw`a\nb`)
    for (const raw of ['a\nb', '\u001b', '\u009b']) expect(text, call[0]).not.toContain(raw)
  }
  expect(await pagesOf(ws, 'ls', { path: 'work', limit: 1 })).toHaveLength(2)
})

test('ls, glob and grep', async () => {
  const files = { '.gitignore': 'skip.*', 'skip.ts': 'hit', 'a.ts': 'x\nhit\ny\nhit\nz\n', 'd/b.js': 'HIT', bin: 'hit\0\0' }
  const { ws } = await openWork(files)
  expect(await textOf(ws, 'ls', { path: 'work' })).toMatch(/work\/bin\nwork\/d\/$/)
  expect(await textOf(ws, 'ls', { path: 'work/d', stat: true })).toBe('work/d/b.js (3 bytes)')
  expect(await textOf(ws, 'glob', { pattern: '*.{ts,js}' })).toBe('work/a.ts')
  expect(await textOf(ws, 'glob', { pattern: '**/[ab].?s' })).toBe('work/a.ts\nwork/d/b.js')
  expect(await textOf(ws, 'grep', { pattern: 'hit', contextBefore: 2, contextAfter: 1 })).toBe(
    'work/a.ts-1-x\nwork/a.ts:2:hit\nwork/a.ts-3-y\nwork/a.ts:4:hit\nwork/a.ts-5-z',
  )
  expect(await textOf(ws, 'grep', { pattern: 'hit', glob: '*.js', ignoreCase: true })).toBe('work/d/b.js:1:HIT')
  expect(await textOf(ws, 'grep', { pattern: 'absent' })).toBe('No matches.')
  expect((await ws.callTool('grep', { pattern: 'a(?=b)' })).code).toBe('invalid_argument')
})

test('the changing tools do as their descriptions say', async () => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
  const { ws, dir } = await openWork({ a: 'x\r\nx\r\n', wide: utf16('a'), '.gitignore': '*.o', 'd/k.o': '', 'd/k.c': '' })
  const codeOf = async (...call) => (await ws.callTool(...call)).code ?? 'ok'
  const edit = (oldString, newString) => ({ path: 'work/a', oldString, newString })

  await succeed(ws, 'write', { path: 'work/wide', content: 'b' })
  expect(await ws.readBinary('work/wide')).toEqual(utf16('b'))
  expect(await codeOf('edit', edit('x', 'y'))).toBe('ambiguous_match')
  expect(await codeOf('edit', { ...edit('x\nx', 'y'), ifHash: blobId('other') })).toBe('stale')
  expect(await codeOf('edit', edit('x\nx', 'p\n$&'))).toBe('ok')
  expect(await codeOf('edit_many', { edits: [edit('p', 'q'), edit('q', 'r')] })).toBe('no_match')
  expect(await codeOf('edit_many', { edits: [edit('$&', ''), edit('&', '')] })).toBe('overlapping_edits')
  await succeed(ws, 'apply_patch', { patch: '*** Begin Patch\n*** Add File: work/n/e\n+new\n*** End Patch' })
  await succeed(ws, 'apply_patch', { patch: '--- a/work/a\n+++ b/work/a\n@@ -90 +90 @@\n-p\n+q\n' })
  await succeed(ws, 'move', { from: 'work/a', to: 'work/m/a' })
  expect(await textOf(ws, 'delete', { path: 'work/d', recursive: true })).toBe('Done.\nPassed over: 1 ignored in work.\ndeleted work/d/k.c')
  expect(tree(dir)).toMatchObject({ 'm/a': 'q\r\n$&\r\n', 'n/e': 'new\n', 'd/k.o': '' })
})

test('changes run in the order of their calls', async () => {
  const { ws, dir } = await openWork()
  await Promise.all(range(10, (index) => succeed(ws, 'write', { path: 'work/a', content: `${index}`, append: true })))
  expect(tree(dir)).toEqual({ a: '0123456789' })
})

test('neither sync nor materialize loses a side of a conflict', async () => {
  const { ws, dir } = await openWork({ a: 'old' }, { autoMaterialize: false })
  expect(await textOf(ws, 'write', { path: 'work/a', content: 'ours' })).toContain('draft')
  populate(dir, { a: 'theirs' })
  for (const name of ['sync', 'materialize', 'status']) expect(await textOf(ws, name, {})).toContain('conflict work/a (both_changed)')
  expect([tree(dir).a, (await ws.read('work/a')).content]).toEqual(['theirs', 'ours'])
})

test('status tallies one fact for each file in each change, and log gives ids that work', async () => {
  const { ws } = await openWork({ a: 'x', b: 'x' })
  const run = await ws.startRun({ id: 'first' })
  expect(await textOf(run, 'status', {})).toContain('This run first (open) wrote: nothing')
  await succeed(run, 'edit_many', { edits: ['work/a', 'work/b'].map((path) => ({ path, oldString: 'x', newString: 'y' })) })
  await succeed(run, 'write', { path: 'work/a', content: 'z' })
  await succeed(run, 'record', { kind: 'note', text: 'Done.' })
  await run.end()
  expect(await textOf(ws, 'status', {})).toContain('Latest run first (ended) wrote: 3 modified, 1 note')

  const [, at] = (await textOf(ws, 'log', { run: 'first' })).match(/^\w+/gm)
  expect((await succeed(ws, 'read', { path: 'work/a', at })).data.content).toBe('y')
  expect((await succeed(ws, 'diff', { from: at })).data).toEqual(await ws.diff(at))
})
