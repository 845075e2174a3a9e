import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Workspace } from 'mountkeep'
import { expect, test } from 'vitest'
import { posix } from '../support/platform.mjs'
import { codeOf, errorOf, inChild, open, openWork, scratch, tree, until } from '../support/scratch.mjs'

/** The message with which `open` refuses the configuration, having made no store. */
async function refusal(configure) {
  const base = scratch({ 'work/a.txt': '', 'other/': '', 'alias': { link: 'work' } })
  const store = join(base, 'store')
  const error = await errorOf(open({ store, ...configure({ name: 'work', path: join(base, 'work') }, base) }))
  expect(error.code).toBe('invalid_config')
  expect(existsSync(store)).toBe(false)
  return error.message
}

test.each([
  ['src/a.ts', /glob/], ['src/*.ts', /glob/], ['**/*.md', /\*\.md/], ['docs/', /docs\/\*\*/], ['docs/*', /docs\/\*/],
  ['a*.md', /glob/], ['*', /./], ['*.m*', /./], ['/docs/**', /docs\/\*\*/], ['./docs/**', /docs\/\*\*/],
  ['a//b/**', /./], ['../x/**', /./], ['a/*/**', /glob/], ['.', /./], ['..', /./], ['', /empty/],
])('the include entry %j is refused, with the form that would work', async (entry, hint) => {
  const message = await refusal((work) => ({ mounts: [{ ...work, include: ['ok.md', entry] }] }))
  expect(message).toContain('work')
  expect(message).toContain(entry)
  expect(message).toMatch(hint)
})

test.each([
  [{ include: [] }, /include/], [{ include: '*.md' }, /include/], [{ include: [7] }, /include/],
  [{ include: [{ glob: '' }] }, /glob|include/], [{ include: [{ glob: '../*' }] }, /\.\./], [{ include: [{ pattern: 'a' }] }, /glob/],
  [{ exclude: '.env' }, /exclude/], [{ exlude: ['.env'] }, /exlude.*exclude/s], [{ followSymLinks: true }, /followSymlinks/],
  [{ mode: 'readonly' }, /read-only/], [{ watch: true }, /watch/], [{ maxFileSize: -1 }, /maxFileSize/],
  [{ maxFileSize: '1MB' }, /maxFileSize/], [{ history: false, autoMaterialize: false }, /history/],
  [{ path: undefined }, /path/], [{ path: '' }, /path/],
  ...['', '.hidden', 'a/b', 'a b', 'é', '_scratch', '..'].map((name) => [{ name }, /name|_scratch/]),
])('a mount with %j is refused', async (settings, hint) => {
  expect(await refusal((work) => ({ mounts: [{ ...work, ...settings }] }))).toMatch(hint)
})

test.each([
  ['an unknown key', (work) => ({ mounts: [work], lockTimeout: 5 }), /lockTimeoutMs/],
  ['a bad durability', (work) => ({ mounts: [work], durability: 'disk' }), /power/],
  ['mounts that are no list', (work) => ({ mounts: work }), /mounts/],
  ['no mounts and no store yet', () => ({}), /mounts/],
  ['a repeated name', (work, base) => ({ mounts: [work, { name: 'work', path: join(base, 'other') }] }), /work/],
  ['two mounts on one directory', (work, base) => ({ mounts: [work, { name: 'twin', path: join(base, 'alias') }] }), /twin/],
  ['a root that does not exist', (work, base) => ({ mounts: [{ ...work, path: join(base, 'wrok') }] }), /wrok/],
  ['a root that is a file', (work, base) => ({ mounts: [{ ...work, path: join(base, 'work/a.txt') }] }), /a\.txt/],
])('%s is refused', async (_name, configure, hint) => {
  expect(await refusal(configure)).toMatch(hint)
})

test.each([undefined, null, 'work', {}])('open(%j) is refused', async (config) => {
  expect(await codeOf(Workspace.open(config))).toBe('invalid_config')
})

test('a folder of other files is not taken for a store', async () => {
  const store = scratch({ 'thesis.tex': 'mine' })
  expect(await codeOf(open({ store, mounts: [{ name: 'work', path: scratch() }] }))).toMatch(/^(invalid_config|store_corrupt)$/)
  expect(tree(store)).toEqual({ 'thesis.tex': 'mine' })
})

test('getMounts gives each mount in order', async () => {
  const [a, b] = [scratch(), scratch()]
  const include = ['*.md', { glob: 'src/*.ts' }]
  const ws = await open({ mounts: [{ name: 'z_1.x-y', path: a, label: 'Notes', include }, { name: 'a', path: b, mode: 'read-only' }] })
  expect(ws.getMounts()).toEqual([
    { name: 'z_1.x-y', path: a, mode: 'read-write', label: 'Notes', include, state: 'available' },
    { name: 'a', path: b, mode: 'read-only', state: 'available' },
  ])
})

test('a store opened without mounts has the last ones, with their rules', async () => {
  const { ws, dir } = await openWork({ 'a.md': 'a', 'b.txt': '', 'key.md': '' }, { include: ['*.md'], exclude: ['key.md'], mode: 'read-only' })
  await ws.close()
  const again = await open({ store: ws.store })
  expect(again.getMounts()).toMatchObject([{ name: 'work', path: dir }])
  expect((await again.glob('**')).paths).toEqual(['work/a.md'])
  expect(await codeOf(again.write('work/a.md', ''))).toBe('read_only')
})

posix("the default store is private, in the user's state directory, and chosen by the first mount's real path", async () => {
  const base = scratch({ 'one/': '', 'two/': '', 'alias': { link: 'one' }, 'state/': '', 'home/': '' })
  const stores = await inChild(async ({ Workspace, input }) => {
    process.chdir(input)
    const found = []
    for (const path of [`${input}/one`, `${input}/alias`, 'one', `${input}/two`]) {
      const ws = await Workspace.open({ mounts: [{ name: 'work', path }] })
      found.push(ws.store)
      await ws.close()
    }
    return found
  }, { input: base, env: { XDG_STATE_HOME: join(base, 'state'), HOME: join(base, 'home') } })
  expect(stores.map((store) => stores.indexOf(store))).toEqual([0, 0, 0, 3])
  expect(stores[0].startsWith(join(base, 'state/'))).toBe(true)
  expect(statSync(stores[0]).mode & 0o777).toBe(0o700)
  expect([...readdirSync(join(base, 'one')), ...readdirSync(join(base, 'home'))]).toEqual([])
})

test('a read-only mount refuses every change', async () => {
  const [dir, work] = [scratch({ 'a.txt': 'a\n' }), scratch({ 'b.txt': 'b' })]
  const ws = await open({ mounts: [{ name: 'ref', path: dir, mode: 'read-only' }, { name: 'work', path: work }] })
  const calls = [
    ws.write('ref/a.txt', ''), ws.writeBinary('ref/new', Buffer.of(1)), ws.edit('ref/a.txt', 'a', 'b'), ws.delete('ref/a.txt'),
    ws.mkdir('ref/dir'), ws.move('ref/a.txt', 'work/a.txt'), ws.move('work/b.txt', 'ref/b.txt'), ws.copy('work/b.txt', 'ref/b.txt'),
    ws.editMany([{ path: 'ref/a.txt', oldString: 'a', newString: 'b' }]),
    ws.applyPatch('*** Begin Patch\n*** Delete File: ref/a.txt\n*** End Patch'),
  ]
  expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => 'read_only'))
  await ws.copy('ref/a.txt', 'work/a.txt')
  expect([tree(dir), tree(work)]).toEqual([{ 'a.txt': 'a\n' }, { 'a.txt': 'a\n', 'b.txt': 'b' }])
})

test('an exclude that is written as a workspace path or a host path is warned of', async () => {
  const [dir, other] = [scratch({ '.env': '' }), scratch({ 'lib/key': '' })]
  const ws = await open({ mounts: [{ name: 'lib', path: other, exclude: ['lib/key', 'lib/'] }, { name: 'app', path: dir, exclude: ['app/.env', `${dir}/key`.replaceAll('\\', '/')] }] })
  const warnings = []
  ws.on('warning', ({ mount, message }) => warnings.push([mount, /Write "(.*)"/.exec(message)[1]]))
  await until(() => warnings.length >= 2)
  expect(warnings).toEqual([['app', '/.env'], ['app', '/key']])
})

test('only an exclude that now lets files in is warned of', async () => {
  const dir = scratch()
  const store = join(scratch(), 'store')
  const warningsWith = async (exclude) => {
    // The second mount's warning always comes, and shows that the first one's has had its turn.
    const mounts = [{ name: 'app', path: dir, exclude }, { name: 'last', path: scratch(), exclude: ['last/x'] }]
    const ws = await open({ store, mounts })
    const warnings = []
    ws.on('warning', (warning) => warnings.push(warning))
    await ws.sync()
    await until(() => warnings.some(({ mount }) => mount === 'last'))
    await ws.close()
    return warnings.filter(({ mount }) => mount === 'app').map(({ message }) => message)
  }
  await warningsWith(['/.env'])
  expect(await warningsWith(['.env'])).toEqual([])
  expect(await warningsWith(['.env*', '*.pem'])).toEqual([])
  expect(await warningsWith(['/.env', '*.pem'])).toEqual([expect.stringContaining('no longer excludes ".env*"')])
})
