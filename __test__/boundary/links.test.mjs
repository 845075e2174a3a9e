import { linkSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openat2, posix } from '../support/platform.mjs'
import { codeOf, errorOf, giveAway, git, inChild, open, openWork, populate, scratch, seeded, tree } from '../support/scratch.mjs'

const chain = (name, length) =>
  Object.fromEntries(Array.from({ length }, (_, i) => [`work/chains/${name}${i}.md`, { link: i + 1 < length ? `${name}${i + 1}.md` : '../real/a.md' }]))

function makeLinks() {
  const base = scratch({
    'work/real/a.md': 'held', 'work/real/unnamed.txt': 'left out',
    'work/nest/b.md': 'nested', 'work/nest/unnamed.txt': 'left out', 'unnamed/c.md': 'outside',
    ...chain('forty', 40), ...chain('more', 41),
  })
  const links = {
    'relative.md': 'real/a.md', 'absolute.md': join(base, 'work/real/a.md'), 'detour.md': '../work/real/a.md',
    'dir': 'real', 'absolute-dir': join(base, 'work/real'), 'uncovered.txt': 'real/a.md',
    'out.md': '../unnamed/c.md', 'absolute-out.md': join(base, 'unnamed/c.md'), 'dangling-out.md': '../unnamed/none.md',
    'out-dir': '../unnamed', 'left.md': 'real/unnamed.txt', 'dangling-left.md': 'real/unnamed-none.txt',
    'nested.md': 'nest/b.md', 'nested-dir': 'nest', 'nested.txt': 'nest/b.md', 'nested-left.md': 'nest/unnamed.txt',
    'loop.md': 'loop.md',
  }
  for (const [name, link] of Object.entries(links)) populate(base, { [`work/${name}`]: { link } })
  return base
}

// The path, then [code, usePath] with links refused, then the same with links followed.
const TABLE = [
  ['relative.md', ['symlink', 'work/real/a.md'], ['ok']],
  ['absolute.md', ['symlink', 'work/real/a.md'], ['ok']],
  ['detour.md', ['symlink', 'work/real/a.md'], ['ok']],
  ['dir/a.md', ['parent_symlink', 'work/real/a.md'], ['ok']],
  ['absolute-dir/a.md', ['parent_symlink', 'work/real/a.md'], ['ok']],
  ['chains/forty0.md', ['symlink', 'work/real/a.md'], ['ok']],
  ['uncovered.txt', ['outside_include'], ['outside_include']],
  ['out.md', ['symlink'], ['escape']],
  ['absolute-out.md', ['symlink'], ['escape']],
  ['dangling-out.md', ['symlink'], ['escape']],
  ['out-dir/c.md', ['parent_symlink'], ['escape']],
  ['out-dir/new/none.md', ['parent_symlink'], ['escape']],
  ['left.md', ['symlink'], ['escape']],
  ['dangling-left.md', ['symlink'], ['escape']],
  ['nested.md', ['other_mount', 'inner/b.md'], ['other_mount', 'inner/b.md']],
  ['nested-dir/b.md', ['other_mount', 'inner/b.md'], ['other_mount', 'inner/b.md']],
  ['nested.txt', ['outside_include'], ['outside_include']],
  ['nested-left.md', ['symlink'], ['escape']],
  ['loop.md', ['symlink'], ['not_found']],
  ['chains/more0.md', ['symlink'], ['not_found']],
]

/** In a child, so that the resolver can be chosen: what a read and a write of each path answer. */
async function probe({ Workspace, input: { base, store, paths, followSymlinks, write } }) {
  const common = { watch: 'never', followSymlinks }
  const ws = await Workspace.open({ store, mounts: [
    { name: 'work', path: `${base}/work`, include: ['*.md', 'dir', 'absolute-dir', 'out-dir', 'nested-dir'], ...common },
    { name: 'inner', path: `${base}/work/nest`, include: ['*.md'], ...common },
  ] })
  const answer = (promise) => promise.then(
    ({ content }) => ({ code: 'ok', content }),
    ({ code, usePath, message, mount }) => ({ code, usePath, text: `${message} ${mount}` }),
  )
  const answers = {}
  for (const path of paths) {
    answers[path] = [await answer(ws.read(`work/${path}`)), await answer(write ? ws.write(`work/${path}`, 'held') : ws.stat(`work/${path}`))]
  }
  return { answers, containment: (await ws.capabilities()).containment }
}

const ask = (resolver, input) =>
  inChild(probe, { input: { ...input, store: join(scratch(), 'store') }, env: { MOUNTKEEP_RESOLVER: resolver === 'handles' ? resolver : undefined } })

describe.each([false, true])('with followSymlinks: %s', (followSymlinks) => {
  async function checkTable(resolver) {
    const base = makeLinks()
    const before = tree(base)
    const { answers, containment } = await ask(resolver, { base, followSymlinks, write: true, paths: TABLE.map(([path]) => path) })
    expect(containment).toBe(resolver)
    for (const [path, refused, followed] of TABLE) {
      const [code, usePath] = followSymlinks ? followed : refused
      for (const answer of answers[path]) {
        expect.soft([answer.code, answer.usePath], path).toEqual([code, usePath])
        if (!usePath) expect.soft(answer.text ?? '', path).not.toMatch(/unnamed|inner/)
      }
    }
    expect(tree(base)).toEqual(before)
  }

  openat2('each kind of link gets its answer from the kernel resolver', () => checkTable('kernel'))
  test('each kind of link gets its answer from the handles resolver', () => checkTable('handles'))

  openat2('the two resolvers agree on a random tree of links', async () => {
    const random = seeded(7)
    const base = scratch({ 'out/a.md': 'outside', 'work/nest/a.md': 'nested' })
    const folders = ['work', 'work/x', 'work/y', 'work/x/x', 'work/x/y', 'work/y/x']
    const steps = (most) => Array.from({ length: random.int(most + 1) }, () => random.pick(['x', 'y', 'dir', 'dir', '..', 'nest', 'out']))
    const file = () => random.pick(['a.md', 'b.md', 'c.md', 'a.txt'])
    for (const folder of folders) {
      const target = (...last) => [random.pick(['.', '.', '..', join(base, 'work')]), ...steps(2), ...last].join('/')
      populate(join(base, folder), { 'a.md': folder, 'a.txt': '', 'b.md': { link: target(file()) }, 'c.md': { link: target(file()) }, 'dir': { link: target() } })
    }
    const input = { base, followSymlinks, paths: Array.from({ length: 600 }, () => [...steps(3), file()].join('/')) }
    const { answers } = await ask('kernel', input)
    expect((await ask('handles', input)).answers).toEqual(answers)
    const reads = Object.values(answers).map(([read]) => read)
    expect(new Set(reads.map(({ code }) => code)).size).toBeGreaterThan(4)
    expect(reads.filter(({ content }) => content === 'outside' || content === 'nested')).toEqual([])
  })

  test('stat, move and delete act on the link itself', async () => {
    const { ws, dir } = await openWork({ 'a.txt': 'text', 'link': { link: 'a.txt' } }, { followSymlinks })
    expect(await ws.stat('work/link')).toMatchObject({ type: 'symlink', target: 'a.txt' })
    await ws.move('work/link', 'work/moved')
    expect(tree(dir)).toEqual({ 'a.txt': 'text', 'moved': { link: 'a.txt' } })
    await ws.delete('work/moved')
    expect(tree(dir)).toEqual({ 'a.txt': 'text' })
  })

  test('walks descend no link, and history keeps a link as a link', async () => {
    const outside = scratch({ 'python3': 'text' })
    const { ws } = await openWork({ 'sub/a.txt': 'text', 'sub/sub': { link: '.' }, 'python': { link: join(outside, 'python3') } }, { followSymlinks })
    expect((await ws.ls('work', { recursive: true })).entries.map(({ path, type }) => [path, type])).toEqual([
      ['work/python', 'symlink'], ['work/sub', 'directory'], ['work/sub/a.txt', 'file'], ['work/sub/sub', 'symlink'],
    ])
    expect((await ws.grep('text')).matches.map(({ path }) => path)).toEqual(['work/sub/a.txt'])
    await ws.sync()
    expect(git(ws.store, 'ls-tree', 'main', 'work/python')).toMatch(/^120000 /)
    expect(git(ws.store, 'show', 'main:work/python')).toBe(join(outside, 'python3'))
  })

  test('a link that lands on a left-out file is passed over, and shown without its target', async () => {
    const { ws } = await openWork({ '.env': '', 'a': '', 'link': { link: '.env' } }, { exclude: ['.env'], followSymlinks })
    expect((await ws.glob('**')).paths).toEqual(['work/a'])
    expect(await ws.sync()).toMatchObject({ changes: [{ path: 'work/a' }], passedOver: [{ reason: 'outside_include', count: 2 }] })
    const { type, target } = await ws.stat('work/link')
    expect([type, target]).toEqual(['symlink', undefined])
  })

  posix('a link into a directory that cannot be searched', async () => {
    const base = scratch({ 'work/locked/a.txt': '', 'work/link': { link: 'locked/a.txt' } })
    giveAway(base)
    const code = await inChild(async ({ Workspace, fs, codeOf, input: { base, followSymlinks } }) => {
      fs.chmodSync(`${base}/work/locked`, 0)
      const ws = await Workspace.open({ store: `${base}/store`, mounts: [{ name: 'work', path: `${base}/work`, followSymlinks }] })
      return codeOf(ws.read('work/link'))
    }, { input: { base, followSymlinks }, unprivileged: true })
    expect(code).toBe(followSymlinks ? 'not_found' : 'symlink')
  })
})

test('a write through a followed link changes the target and keeps the link', async () => {
  const { ws, dir } = await openWork({ 'a.txt': 'old', 'link': { link: 'a.txt' }, 'dangling': { link: 'b.txt' } }, { followSymlinks: true })
  expect((await ws.write('work/link', 'new')).changes).toEqual([{ path: 'work/a.txt', kind: 'modified' }])
  expect(tree(dir)).toEqual({ 'a.txt': 'new', 'link': { link: 'a.txt' }, 'dangling': { link: 'b.txt' } })
})

test.each([[['docs/**'], 'escape'], [['docs/**', 'site/docs/**'], 'ok']])('a path is judged where it lands too: %j gives %s', async (include, code) => {
  const { ws } = await openWork({ 'site/docs/a.md': '', 'docs': { link: 'site/docs' } }, { include, followSymlinks: true })
  expect([await codeOf(ws.read('work/docs/a.md')), await codeOf(ws.write('work/docs/b.md', ''))]).toEqual([code, code])
})

test('a draft is not written through a link that has replaced its folder', async () => {
  const outside = scratch({ a: 'outside' })
  const { ws, dir } = await openWork({ 'sub/a': 'old' }, { autoMaterialize: false })
  await ws.write('work/sub/a', 'draft')
  rmSync(join(dir, 'sub'), { recursive: true })
  populate(dir, { sub: { link: outside } })
  expect((await ws.materialize()).conflicts).toMatchObject([{ path: 'work/sub/a', kind: 'file_and_directory' }])
  await ws.materializeMount('work')
  expect([tree(dir), tree(outside)]).toEqual([{ 'sub/a': 'draft' }, { a: 'outside' }])
})

test('a link does not widen what a run may write', async () => {
  const files = { 'src/a': '', 'out/l': { link: '../src/new' } }
  const { ws, dir } = await openWork(files, { followSymlinks: true })
  const run = await ws.startRun({ access: { write: ['work/out'] } })
  expect((await errorOf(run.write('work/out/l', 'x'))).code).toBe('read_only')
  expect(tree(dir)).toEqual(files)
})

test('no change reaches an outside file through a hard link', async () => {
  const outside = join(scratch({ file: 'old' }), 'file')
  const { ws, dir } = await openWork()
  for (const name of ['a', 'b', 'c']) linkSync(outside, join(dir, name))
  await ws.write('work/a', 'new')
  await ws.write('work/b', 'er', { append: true })
  await ws.edit('work/c', 'o', 'bo')
  expect(tree(dir)).toEqual({ a: 'new', b: 'older', c: 'bold' })
  expect(readFileSync(outside, 'utf8')).toBe('old')
})

posix('a FIFO never blocks', async () => {
  const { ws } = await openWork({ 'pipe': { fifo: true }, '.gitignore': { fifo: true }, 'a': 'text' })
  const calls = [ws.read('work/pipe'), ws.readBinary('work/pipe'), ws.readFileFromDisk('work/pipe'), ws.write('work/pipe', ''), ws.copy('work/pipe', 'work/b')]
  expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => 'special_file'))
  expect((await ws.grep('text')).matches).toHaveLength(1)
  expect((await ws.sync()).passedOver).toEqual([{ mount: 'work', reason: 'special_file', count: 2 }])
})

test('a refusal does not say where a link leads when the mount does not hold that link', async () => {
  const { ws } = await openWork({ 'real/a.md': 'a', alias: { link: 'real' } }, { include: ['*.md'] })
  const error = await errorOf(ws.read('work/alias/a.md'))
  expect([error.code, error.usePath, error.message.includes('real')]).toEqual(['parent_symlink', undefined, false])
})

test.for(['move', 'copy'])('%s refuses to make a link that would land on a left-out file', async (method) => {
  const files = { 'a/key': 'open', 'a/sub/l': { link: '../key' }, 'a/sub/m': { link: 'l' }, 'b/key': 'secret' }
  const { ws, dir } = await openWork(files, { exclude: ['/b/key'] })
  expect(await codeOf(ws[method]('work/a/sub', 'work/b/sub'))).toBe('symlink')
  expect(tree(dir)).toEqual(files)
  expect(await codeOf(ws[method]('work/a/sub', 'work/a/other'))).toBe('ok')
})

test('advice about a path beneath a link names nothing that is left out', async () => {
  const files = { 'payroll.csv': 'x', 'notes.md': { link: 'payroll.csv' }, 'soon.md': { link: 'payroll-2.csv' } }
  const dir = scratch({ ...files, 'inner/payroll.csv': 'x', 'into.md': { link: 'inner/payroll.csv' } })
  for (const followSymlinks of [false, true]) {
    const rules = { include: ['*.md'], followSymlinks }
    const ws = await open({ mounts: [{ name: 'app', path: dir, ...rules }, { name: 'inner', path: `${dir}/inner`, ...rules }] })
    for (const path of ['app/notes.md/x.md', 'app/into.md/x.md', 'app/soon.md/x.md']) {
      const error = await errorOf(ws.read(path))
      expect(`${error.message} ${error.usePath}`).not.toContain('payroll')
    }
  }
})

test('a write through a link that leads nowhere creates nothing', async () => {
  const dir = scratch({ gone: { link: 'target' }, folder: { link: 'missing' } })
  const ws = await open({ mounts: [{ name: 'app', path: dir, followSymlinks: true }] })
  for (const path of ['app/gone', 'app/folder/a']) expect(await codeOf(ws.write(path, 'x'))).toBe('not_found')
  expect(Object.keys(tree(dir))).toEqual(['folder', 'gone'])
})
