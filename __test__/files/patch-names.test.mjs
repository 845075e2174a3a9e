// Which file a patch means, with the real output of diff and git.

import { spawnSync } from 'node:child_process'
import { rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { codeOf, errorOf, GIT_ENV, openWork, populate, scratch, tree } from '../support/scratch.mjs'

const lines = (...parts) => `${parts.join('\n')}\n`
const OLD = { 'changed': 'a\nb\n', 'sub/gone': 'bye\n', 'sub/with space': 'x', 'emptied': 'all\n' }
const NEW = { 'changed': 'a\nB\n', 'sub/made': 'hello\n\nthere\n', 'sub/with space': 'y', 'emptied': '' }
const under = (folder, files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]))

/** Both programs exit with 1 when they find a difference. */
function run(cwd, [program, ...args], env = {}) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: 'utf8', env: { ...GIT_ENV, ...env } })
  expect([0, 1], stderr).toContain(status)
  return stdout
}

async function patched(files, patch) {
  const { ws, dir } = await openWork(files)
  const { note } = await ws.applyPatch(patch, { path: 'work' })
  return { files: tree(dir), note }
}

test.each([
  ['f.py', 'f.py.new', 'f.py'],
  ['f.py.orig', 'f.py', 'f.py'],
  ['f.py', 'edited.py', 'f.py'],
  ['saved/copy/f.py', 'f.py', 'f.py'],
  ['one.py', 'two.py', 'one.py'],
])('a comparison of %s with %s changes %s', async (old, fresh, meant) => {
  const dir = scratch({ [old]: 'a\n', [fresh]: 'b\n' })
  const other = meant === old ? fresh : old
  for (const command of [['diff', '-u'], ['git', 'diff', '--no-index']]) {
    const patch = run(dir, [...command, old, fresh])
    expect((await patched({ [meant]: 'a\n' }, patch)).files).toEqual({ [meant]: 'b\n' })
    expect((await patched({ [meant]: 'a\n', [other]: 'a\n' }, patch)).files).toEqual({ [meant]: 'b\n', [other]: 'a\n' })
  }
})

test('with no dates, a working copy is still no move, and any other name is', async () => {
  const patch = (name) => lines('--- a/f', `+++ b/${name}`, '@@ -1 +1 @@', '-a', '+b')
  expect(await patched({ f: 'a\n' }, patch('f.new'))).toEqual({ files: { f: 'b\n' } })
  expect(await patched({ f: 'a\n' }, patch('g'))).toEqual({ files: { g: 'b\n' }, note: expect.stringContaining('moved') })
  expect((await patched({ f: 'a\n' }, lines('--- a/f', '+++ b/f.bak'))).files).toEqual({ 'f.bak': 'a\n' })
})

test("git's rename to a working copy's name is a rename", async () => {
  const patch = lines('diff --git a/f b/f.old', 'rename from f', 'rename to f.old', '--- a/f', '+++ b/f.old', '@@ -1 +1 @@', '-a', '+b')
  expect((await patched({ f: 'a\n' }, patch)).files).toEqual({ 'f.old': 'b\n' })
})

test.each([
  ['a', 'b', 'UTC0'],
  ['old', 'new', 'PST8'],
  ['app.orig', 'app', 'IST-5:30'],
])('diff -ruN %s %s in the zone %s changes, creates and deletes', async (old, fresh, TZ) => {
  const patch = run(scratch({ ...under(old, OLD), ...under(fresh, NEW) }), ['diff', '-ruN', old, fresh], { TZ })
  expect(await patched(OLD, patch)).toEqual({ files: NEW })
  expect(await patched(OLD, patch.replaceAll('\n', '\r\n'))).toEqual({ files: NEW })
  expect(await patched(OLD, patch.replaceAll('\t', '    '))).toEqual({ files: NEW })
})

test('the compared trees may be in the workspace, or share a name with one of its folders', async () => {
  const dir = scratch({ ...under('app.orig', OLD), ...under('app', NEW) })
  const patch = run(dir, ['diff', '-ruN', 'app.orig', 'app'])
  expect((await patched(under('app', OLD), patch)).files).toEqual(under('app', NEW))
  expect((await patched({ ...OLD, 'app/x': '' }, patch)).files).toEqual({ ...NEW, 'app/x': '' })
  expect((await patched(OLD, run(dir, ['git', 'diff', '--no-index', 'app.orig', 'app']))).files).toEqual(NEW)

  const { ws } = await openWork({ ...OLD, ...under('app', OLD) })
  expect(await errorOf(ws.applyPatch(patch, { path: 'work' }))).toMatchObject({ code: 'ambiguous_match', message: expect.stringContaining('may mean') })
})

test('a file that is truly dated 1970 is neither created nor deleted', async () => {
  for (const dated of [['a/f'], ['b/f'], ['a/f', 'b/f']]) {
    const after = dated.length === 2 ? '' : 'x\nz\n'
    const dir = scratch({ 'a/f': 'x\ny\n', 'b/f': after })
    dated.forEach((name) => utimesSync(join(dir, name), 0, 0))
    expect((await patched({ f: 'x\ny\n' }, run(dir, ['diff', '-ruN', 'a', 'b']))).files).toEqual({ f: after })
  }
})

test('what diff -N creates must not be there', async () => {
  const patch = run(scratch({ 'a/': '', 'b/f': 'x\n' }), ['diff', '-ruN', 'a', 'b'])
  expect(await codeOf((await openWork({ f: 'x\n' })).ws.applyPatch(patch, { path: 'work' }))).toBe('exists')
})

test('what diff only mentions is not passed over in silence', async () => {
  const compare = (flags, files) => run(scratch({ 'a/f': 'x\n', 'b/f': 'y\n', ...files }), ['diff', flags, 'a', 'b'])
  expect((await patched({ f: 'x\n' }, compare('-ru', { 'b/extra': 'z\n' }))).note).toContain('Only in')
  const { ws } = await openWork({ f: 'x\n', g: 'z\n' })
  for (const files of [{ 'b/data': '\0' }, { 'a/g': 'z\n', 'b/h': '\0' }]) {
    expect((await errorOf(ws.applyPatch(compare('-ruN', files), { path: 'work' }))).message).toContain('binary')
  }
})

test.each([
  [['-c', 'diff.mnemonicPrefix=true', 'diff', 'HEAD']],
  [['-c', 'diff.mnemonicPrefix=true', 'diff', '--cached']],
  [['diff', 'HEAD', '--no-prefix']],
  [['diff', 'HEAD', '--src-prefix=before/', '--dst-prefix=after/']],
  [['diff', 'HEAD', '-U0']],
  [['diff', 'HEAD', '-R']],
])('git %j', async (args) => {
  const long = lines(...'abcdefgh')
  const before = { ...OLD, 'a/f': '1\n', 'w/moved': long }
  const after = { ...NEW, 'a/f': '2\n', 'i/moved': `${long}i\n`, 'b/made': 'new\n' }
  const dir = scratch(before)
  const git = (...words) => run(dir, ['git', '-c', 'user.name=t', '-c', 'user.email=t@example.com', ...words])
  git('init')
  git('add', '.')
  git('commit', '-m', 'first')
  Object.keys(before).forEach((name) => rmSync(join(dir, name)))
  populate(dir, after)
  git('add', '.')
  const [from, to] = args.includes('-R') ? [after, before] : [before, after]
  const { files } = await patched(from, git(...args))
  expect(Object.fromEntries(Object.entries(files).filter(([name]) => !name.endsWith('/')))).toEqual(to)
})

test("git's prefixes for the index and the working tree are no folders", async () => {
  const dir = scratch({ changed: 'a\n', gone: 'bye\n' })
  run(dir, ['git', 'init'])
  run(dir, ['git', 'add', '.'])
  rmSync(join(populate(dir, { changed: 'b\n' }), 'gone'))
  const patch = run(dir, ['git', '-c', 'diff.mnemonicPrefix=true', 'diff'])
  expect(patch).toContain('--- i/changed\n+++ w/changed\n')
  expect((await patched({ changed: 'a\n', gone: 'bye\n' }, patch)).files).toEqual({ changed: 'b\n' })
})
