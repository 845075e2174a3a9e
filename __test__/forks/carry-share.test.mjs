// Bringing in what a build needs.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { codeOf, tree } from '../support/scratch.mjs'
import { forkIds, forkable, kinds, lines } from './support.mjs'

const PROJECT = {
  'work/.gitignore': 'node_modules/\nbuild/\n*.local\n',
  'work/src/a.js': 'a\n',
  'work/settings.local': 'local\n',
  'work/build/out.js': 'out\n',
  'work/node_modules/dep/index.js': 'dep\n',
  'work/node_modules/.bin/dep': { link: join('..', 'dep', 'index.js') },
}
const DEP = 'work/node_modules/dep/index.js'

test('carry copies the ignored files and folders that it names, and no others', async () => {
  const place = await forkable(PROJECT)
  const [fork, copy] = await place.fork({ carry: ['work/node_modules', 'work/settings.local'] })
  expect(copy.names()).toEqual(['.gitignore', 'node_modules/.bin/dep', 'node_modules/dep/index.js', 'settings.local', 'src/a.js'])
  expect(await fork.diff()).toEqual([])
  expect((await place.ws.status()).mounts[0].fileCount).toBe(2)

  copy.put(DEP, 'patched\n')
  copy.put('work/build/new.js', 'built\n')
  expect(place.get(DEP)).toBe('dep\n')
  expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
  expect(place.tree()).toEqual(PROJECT)
})

test('a carried file that a tool changes by name is merged', async () => {
  const place = await forkable(PROJECT)
  const [fork] = await place.fork({ carry: ['work/settings.local'] })
  await fork.edit('work/settings.local', 'local', 'edited')
  const { conflicts, version } = await fork.merge()
  expect([conflicts, place.get('work/settings.local')]).toEqual([[], 'edited\n'])
  await place.ws.revert(version)
  expect(place.tree()).toEqual(PROJECT)
})

describe('a carried file merges three ways', () => {
  const LOCAL = 'work/settings.local'
  async function carrying() {
    const place = await forkable({ ...PROJECT, [LOCAL]: lines() })
    return { ...place, fork: await place.ws.fork({ carry: [LOCAL] }) }
  }

  test('when only the workspace changed it', async () => {
    const { ws, fork } = await carrying()
    await ws.write(LOCAL, 'new\n')
    expect((await fork.update()).conflicts).toEqual([])
    expect((await fork.read(LOCAL)).content).toBe('new\n')
  })

  test('when each side changed other lines', async () => {
    const { ws, fork, get } = await carrying()
    await ws.edit(LOCAL, 'one', 'workspace')
    await fork.edit(LOCAL, 'five', 'fork')
    expect((await fork.merge()).conflicts).toEqual([])
    expect(get(LOCAL)).toBe(lines({ 1: 'workspace', 5: 'fork' }))
  })

  test('when the fork deleted it', async () => {
    const { fork, get } = await carrying()
    await fork.delete(LOCAL)
    await fork.merge()
    expect(get(LOCAL)).toBeUndefined()
  })
})

test('an ignored file that the fork never had is not overwritten by one that it makes', async () => {
  const place = await forkable(PROJECT)
  const [fork] = await place.fork()
  await fork.write('work/settings.local', 'from the fork\n')
  expect(kinds((await fork.merge()).conflicts)).toEqual({ 'work/settings.local': 'both_changed' })
  expect(place.tree()).toEqual(PROJECT)
})

test('carry leaves out what the mount leaves out', async () => {
  const files = { ...PROJECT, 'work/build/.env': 'secret\n', 'work/build/.git/HEAD': 'ref\n' }
  const place = await forkable(files, { mounts: { work: { exclude: ['.env'] } } })
  const [, copy] = await place.fork({ carry: ['work/build'] })
  expect(copy.names()).toEqual(['.gitignore', 'build/out.js', 'src/a.js'])
})

test('share links a folder, which tools may read and not change', async () => {
  const place = await forkable(PROJECT)
  const made = await place.ws.fork({ share: ['work/node_modules'] })
  await place.reopen()
  const fork = await place.ws.openFork(made.id)
  expect(fs.realpathSync(`${fork.directories.work}/node_modules`)).toBe(place.at('work/node_modules'))
  expect((await fork.read(DEP)).content).toBe('dep\n')
  expect((await fork.ls('work/node_modules/dep')).entries.map(({ path }) => path)).toEqual([DEP])
  expect((await fork.grep('dep', { path: 'work/node_modules' })).matches.map(({ path }) => path)).toEqual([DEP])
  expect((await fork.glob('**')).paths).toEqual((await place.ws.glob('**')).paths)

  const changes = [
    () => fork.write('work/node_modules/new.js', 'x'),
    () => fork.edit(DEP, 'dep', 'x'),
    () => fork.delete(DEP),
    () => fork.delete('work/node_modules', { recursive: true, force: true }),
    () => fork.move(DEP, 'work/moved.js'),
    () => fork.move('work/node_modules', 'work/moved'),
    () => fork.copy('work/src/a.js', 'work/node_modules/a.js'),
    () => fork.mkdir('work/node_modules/new'),
  ]
  for (const change of changes) expect(await codeOf(change()), String(change)).toBe('read_only')
  expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
  await fork.discard()
  expect(place.tree()).toEqual(PROJECT)
})

test('deleting the folder around a shared one leaves the original whole', async () => {
  const files = { 'work/.gitignore': 'node_modules/\n', 'work/app/a.js': 'a\n', 'work/app/node_modules/dep.js': 'dep\n' }
  const place = await forkable(files)
  const [fork] = await place.fork({ share: ['work/app/node_modules'] })
  expect(await codeOf(fork.delete('work/app', { recursive: true, force: true }))).toMatch(/^(ok|read_only)$/)
  await fork.merge()
  expect(tree(place.at('work/app/node_modules'))).toEqual({ 'dep.js': 'dep\n' })
})

test('a left-out file in a shared folder stays out of reach', async () => {
  const place = await forkable({ ...PROJECT, 'work/node_modules/.env': 'secret\n' }, { mounts: { work: { exclude: ['.env'] } } })
  const [fork] = await place.fork({ share: ['work/node_modules'] })
  expect(await codeOf(fork.read('work/node_modules/.env'))).toBe('outside_include')
  expect((await fork.grep('secret', { path: 'work/node_modules' })).matches).toEqual([])
})

test('share takes a whole mount', async () => {
  const place = await forkable({ 'work/a': 'a\n', 'docs/b': 'b\n' }, { mounts: { work: {}, docs: {} } })
  const [fork] = await place.fork({ share: ['docs'] })
  expect(fs.realpathSync(fork.directories.docs)).toBe(place.at('docs'))
  expect(await codeOf(fork.write('docs/b', 'x'))).toBe('read_only')
  await place.ws.write('docs/b', 'later\n')
  expect((await fork.read('docs/b')).content).toBe('later\n')
  expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
  expect((await fork.update()).conflicts).toEqual([])
  await fork.discard()
  expect(place.tree()).toEqual({ 'work/a': 'a\n', 'docs/b': 'later\n' })
})

test.each([
  [{ carry: ['other/x'] }, 'unknown_mount'],
  [{ carry: ['work/../x'] }, 'traversal'],
  [{ carry: ['work/.git'] }, 'reserved'],
  [{ carry: ['work/.env'] }, 'outside_include'],
  [{ carry: 'work/build' }, 'invalid_argument'],
  [{ share: ['work/.git'] }, 'reserved'],
  [{ share: ['work/src'] }, 'invalid_argument'],
])('%j is refused with %s and leaves nothing', async (options, code) => {
  const place = await forkable({ ...PROJECT, 'work/.env': 'secret\n', 'work/.git/HEAD': 'ref\n' }, { mounts: { work: { exclude: ['.env'] } } })
  expect(await codeOf(place.ws.fork(options))).toBe(code)
  expect([await forkIds(place.ws), place.copies()]).toEqual([[], []])
})

test('carry and share take globs, and a name that looks like one is that name', async () => {
  const folders = ['node_modules', 'a/node_modules', 'a/b/node_modules', '[id]/build', 'i/build']
  const files = Object.fromEntries(folders.map((folder) => [`work/${folder}/x/node_modules/f`, '']))
  const place = await forkable({ ...files, 'work/.gitignore': 'node_modules/\n/*/build/\n' })
  const [, carrying] = await place.fork({ carry: ['work/{a,a/b}/node_modules', 'work/node_modul?s', 'work/[id]/build'] })
  expect(carrying.names().filter((name) => name.endsWith('/f'))).toEqual(folders.slice(0, 4).map((folder) => `${folder}/x/node_modules/f`).toSorted())
  const [, sharing] = await place.fork({ share: ['work/a/**/node_modules'] })
  expect(sharing.names().filter((name) => name.includes('node_modules'))).toEqual(['a/b/node_modules', 'a/node_modules'])
  for (const options of [{ carry: ['work/**/none'] }, { share: ['work/.git*'] }]) expect(await codeOf(place.ws.fork(options))).toBe('not_found')
})
