// Paths, keys and empty options as models send them.

import { join } from 'node:path'
import { expect, test } from 'vitest'
import { codeOf, open, openWork, scratch, tree } from '../support/scratch.mjs'
import { succeed, textOf } from './support.mjs'

async function twoMounts() {
  const app = scratch({ 'src/a.js': 'a', 'README.md': 'app', '.env': 's3cret', 'app/page.js': 'page', 'vendor/v.js': 'v' })
  const docs = scratch({ 'guide/g.md': 'g', 'README.md': 'docs' })
  const mounts = [
    { name: 'app', path: app, exclude: ['.env'] },
    { name: 'docs', path: docs },
    { name: 'libs', path: join(app, 'vendor'), mode: 'read-only' },
  ]
  return { app, docs, ws: await open({ mounts, commands: { allow: 'any', sandbox: 'none' } }) }
}

test('a path is taken where only one place can be meant', async () => {
  const { ws, app, docs } = await twoMounts()
  const landing = async (path) => (await succeed(ws, 'read', { path })).data.path
  for (const path of [join(app, 'src/a.js'), `${app}/src/../src//a.js`, 'src/a.js', './src/a.js', './app/src/a.js']) {
    expect(await landing(path), path).toBe('app/src/a.js')
  }
  expect(await landing(join(docs, 'README.md'))).toBe('docs/README.md')
  expect(await landing(join(app, 'vendor/v.js'))).toBe('libs/v.js')
  expect(await textOf(ws, 'write', { path: 'guide/new/n.md', content: '' })).toContain('created docs/guide/new/n.md')
  expect(await textOf(ws, 'move', { from: 'src/a.js', to: 'lib/a.js' })).toContain('created app/lib/a.js')
  expect(await textOf(ws, 'glob', { pattern: `${docs}/**/g.*` })).toBe('docs/guide/g.md')
  expect(await textOf(ws, 'exec', { command: "node -p 'process.cwd()'", cwd: 'guide' })).toContain(join(docs, 'guide'))
  expect(await codeOf(ws.read('lib/a.js'))).toBe('unknown_mount')
})

test('any other is refused, and the gate has the last word', async () => {
  const { ws, app } = await twoMounts()
  const refusals = {
    'README.md': 'unknown_mount',
    'ap/src/a.js': 'unknown_mount',
    '/app/src/a.js': 'unknown_mount',
    [`${app}-other/a`]: 'unknown_mount',
    [`${app}/../a`]: 'unknown_mount',
    'src/../../a': 'traversal',
    [join(app, '.env')]: 'outside_include',
    [join(app, '.git/config')]: 'reserved',
    [join(app, 'vendor/v.js')]: 'read_only',
  }
  for (const [path, code] of Object.entries(refusals)) {
    expect((await ws.callTool('write', { path, content: '' })).code, path).toBe(code)
  }
  expect((await ws.callTool('read', { path: 'app/page.js' })).text).toContain('Use "app/app/page.js"')
})

test('with one mount, a bare name and a dot are in it, in lists and patches too', async () => {
  const { ws, dir } = await openWork({ a: 'one\n', 'd/b': 'two\n' })
  await succeed(ws, 'write', { path: 'new.txt', content: 'x' })
  expect((await ws.callTool('write', { path: 'wrok/a', content: '' })).code).toBe('unknown_mount')
  expect(await textOf(ws, 'ls', { path: '.' })).toBe('work/a\nwork/d/\nwork/new.txt')
  await succeed(ws, 'edit_many', { edits: [{ path: join(dir, 'a'), oldString: 'one', newString: '1' }] })
  await succeed(ws, 'apply_patch', { patch: '--- a/d/b\n+++ b/d/b\n@@ -1 +1 @@\n-two\n+2\n' })
  await succeed(ws, 'apply_patch', { patch: `*** Begin Patch\n*** Add File: ${dir}/e/c\n+3\n*** End Patch` })
  expect(tree(dir)).toEqual({ a: '1\n', 'd/b': '2\n', 'e/c': '3\n', 'new.txt': 'x' })
})

test("other tools' names for the arguments are taken", async () => {
  const { ws, dir } = await openWork({ 'a.ts': 'x\nx\nHIT\nz\n', 'b.js': 'hit' })
  await succeed(ws, 'edit', { file_path: 'work/a.ts', old_string: 'x', new_string: 'y', replace_all: true })
  await succeed(ws, 'write', { filePath: 'work/c', contents: 'c', description: 'Make c' })
  expect(tree(dir)).toMatchObject({ 'a.ts': 'y\ny\nHIT\nz\n', c: 'c' })
  expect(await textOf(ws, 'grep', { pattern: 'hit', include: '*.ts', '-i': true, '-C': 1 })).toBe(
    'work/a.ts-2-y\nwork/a.ts:3:HIT\nwork/a.ts-4-z',
  )
  expect((await ws.callTool('read', { path: 'work/c', file_path: 'work/a.ts' })).text).toContain('`path` is given twice')
  expect((await ws.callTool('read', { path: 'work/c', ofset: 1 })).text).toContain('nearest is `offset`')
  expect((await ws.callTool('read', { path: 'work/c', pages: '1' })).text).not.toContain('nearest')
})

test('so are their ways to give a range, context and one file for many edits', async () => {
  const { ws, dir } = await openWork({ a: '1\n2\n3\n4\n' })
  expect((await succeed(ws, 'read', { path: 'a', start_line: 2, end_line: 3 })).data.content).toBe('2\n3\n')
  expect(await textOf(ws, 'grep', { pattern: '2', '-C': 1, '-A': 2 })).toMatch(/^work\/a-1-1[^]*work\/a-4-4$/)
  await succeed(ws, 'edit_many', { file_path: 'a', edits: [{ old_string: '1', new_string: 'x' }] })
  expect(tree(dir).a).toBe('x\n2\n3\n4\n')
  expect((await ws.callTool('read_file', {})).text).toContain('nearest is `read`')
})

test('a pattern may repeat its folder, and one that matches no file says so', async () => {
  const { ws } = await openWork({ 'lib/a.js': 'hit', 'lib/nul.js': 'hit\0' })
  expect(await textOf(ws, 'glob', { pattern: 'work/lib/a.*', path: 'work' })).toBe('work/lib/a.js')
  expect(await textOf(ws, 'grep', { pattern: 'hit', glob: 'work/lib/*.js', path: '.' })).toBe('work/lib/a.js:1:hit')
  expect(await textOf(ws, 'grep', { pattern: 'hit', glob: '*.js,*.ts' })).toMatch(/^No file matches `glob`/)
  expect(await textOf(ws, 'grep', { pattern: 'hit', glob: 'nul.js' })).toMatch(/^Skipped/)
})

test("a project's folder of the mount's name is pointed out, beforehand and where it may have been meant", async () => {
  const { ws } = await twoMounts()
  expect(ws.describe()).toContain('its own folder app/ is app/app/')
  expect(await textOf(ws, 'write', { path: 'app/page.js', content: '' })).toContain('"app/app/page.js"')
  for (const path of ['app/src/a.js', 'app/app/page.js']) {
    expect(await textOf(ws, 'write', { path, content: '' })).not.toContain('own folder')
  }
})

test('every option may be filled with nothing', async () => {
  const { ws } = await twoMounts()
  const run = await ws.startRun()
  const needed = { read: { path: 'app/src/a.js' }, exec: { command: 'node -p 1' }, grep: { pattern: 'a' }, glob: { pattern: '*' } }
  for (const name of ['read', 'exec', 'grep', 'glob', 'ls', 'log', 'diff', 'status']) {
    const { properties } = run.tools().find((tool) => tool.name === name).inputSchema
    const nothing = Object.entries(properties).map(([key, { type }]) => [key, { string: '', integer: 0, boolean: false }[type]])
    const plain = await textOf(run, name, needed[name])
    expect(await textOf(run, name, { ...Object.fromEntries(nothing), ...needed[name] }), name).toEqual(name === 'log' ? expect.any(String) : plain)
  }
})

test.for(['startRun', 'fork'])("`diff` with no input shows the handle's own changes (%s)", async (start) => {
  const { ws } = await openWork({ a: 'one\n', b: 'one\n', c: 'one\n' })
  const handle = await ws[start]()
  await Promise.all([handle.write('work/a', 'mine\n'), handle.write('work/b', 'too\n'), ws.write('work/c', 'theirs\n')])
  expect(await textOf(handle, 'diff', {})).toBe((await handle.diff()).map(({ patch }) => patch).join(''))
  expect((await succeed(handle, 'diff', { path: 'b' })).data).toMatchObject([{ path: 'work/b' }])
  expect(await ws.callTool('diff', {})).toMatchObject({ code: 'invalid_argument', text: expect.stringContaining('`from`') })
})

test("`status` says nothing that passes for git's branch", async () => {
  const { ws } = await openWork({ a: 'x' })
  expect(await textOf(ws, 'status', {})).not.toMatch(/branch|main/i)
})
