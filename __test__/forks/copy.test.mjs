// What a fork holds when it is made.
import { execFileSync, spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { disk, needs } from '../support/disks.mjs'
import { posix } from '../support/platform.mjs'
import { GIT_ENV, blobId, codeOf, giveAway, inChild, scratch, tree } from '../support/scratch.mjs'
import { DRAFTS, forkable, kinds, manyFiles } from './support.mjs'

const namesIn = (dir, prefix = '') => [
  prefix,
  ...(fs.lstatSync(join(dir, prefix)).isDirectory() ? fs.readdirSync(join(dir, prefix)).flatMap((name) => namesIn(dir, join(prefix, name))) : []),
]

function entries(dir) {
  return Object.fromEntries(
    namesIn(dir).map((name) => {
      const path = join(dir, name)
      const stat = fs.lstatSync(path, { bigint: true })
      const content = stat.isFile() ? blobId(fs.readFileSync(path)) : stat.isSymbolicLink() ? fs.readlinkSync(path) : ''
      return [name, `${stat.mode.toString(8)} ${stat.mtimeNs} ${content}`]
    }),
  )
}

const VARIED = {
  'work/plain.txt': 'plain\n',
  'work/empty': '',
  'work/.hidden': 'dot\n',
  'work/naïve 名前\n.txt': 'odd name\n',
  'work/run.sh': { content: '#!/bin/sh\n', mode: 0o755 },
  'work/private': { content: 'mine\n', mode: 0o600 },
  'work/everyone': { content: 'ours\n', mode: 0o666 },
  'work/frozen/file': { content: 'fixed\n', mode: 0o444 },
  'work/a/b/c/data.bin': randomBytes(300_000),
  'work/oversize.bin': randomBytes(1_100_000),
  'work/hollow/inner/': '',
  'work/to-file': { link: 'plain.txt' },
  'work/to-folder': { link: 'a/b' },
  'work/dangling': { link: 'nowhere' },
  'work/absolute': { link: '/usr/bin/env' },
}

test.for([
  ['ext4', 'the same disk'],
  ['btrfs', 'the same disk'],
  ['btrfs', 'another disk'],
])('a fork from %s onto %s equals its source entry for entry', async ([kind, onto], ctx) => {
  const root = disk(ctx, kind)
  const forkDirectory = onto === 'another disk' ? scratch() : join(root, 'forks')
  const place = await forkable(VARIED, { root, forkDirectory, mounts: { work: { maxFileSize: 1 << 20 } } })
  fs.chmodSync(place.at('work/frozen'), 0o555)
  fs.chmodSync(place.at('work/a/b'), 0o700)
  fs.chmodSync(place.at('work'), 0o750)
  for (const [i, name] of namesIn(place.at('work')).entries()) fs.lutimesSync(place.at(`work/${name}`), 1e9, 1e9 + i + 0.123456)
  const source = entries(place.at('work'))

  const [fork, copy] = await place.fork()
  expect(entries(copy.at('work'))).toEqual(source)
  expect(entries(place.at('work'))).toEqual(source)
  expect(fs.statSync(copy.at('work/plain.txt')).nlink).toBe(1)
  expect(await fork.diff()).toEqual([])
  expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
  await fork.discard()
  expect(place.copies()).toEqual([])
})

test('on btrfs the copy shares its blocks, until one side writes', async (ctx) => {
  const root = disk(ctx, 'btrfs')
  const data = randomBytes(1 << 20)
  const place = await forkable({ 'work/data.bin': data }, { root, forkDirectory: join(root, 'forks') })
  const [, copy] = await place.fork()
  const usage = () => {
    execFileSync('sync', ['-f', root])
    const report = execFileSync('btrfs', ['filesystem', 'du', '--raw', copy.at('work/data.bin')], { encoding: 'utf8' })
    const [total, exclusive] = report.split('\n')[1].trim().split(/\s+/).map(Number)
    return { total, exclusive }
  }
  expect(usage()).toEqual({ total: data.length, exclusive: 0 })
  fs.writeFileSync(copy.at('work/data.bin'), 'changed in place', { flag: 'r+' })
  expect(usage().exclusive).toBeGreaterThan(0)
  expect(fs.readFileSync(place.at('work/data.bin')).equals(data)).toBe(true)
})

posix('it holds the view: drafts, and what history has not seen yet', async () => {
  const files = { 'work/drafted': { content: 'old\n', mode: 0o700 }, 'work/dropped': 'old\n', 'work/saved': 'old\n', 'work/torn': 'old\n' }
  const place = await forkable(files, { mounts: { work: DRAFTS } })
  await place.ws.sync()
  await place.ws.write('work/drafted', 'draft\n')
  await place.ws.write('work/new/draft', 'new draft\n')
  await place.ws.write('work/torn', 'the workspace\n')
  await place.ws.delete('work/dropped')
  place.put('work/torn', 'the disk\n')
  place.put('work/saved', 'saved\n')
  place.put('work/untracked', 'untracked\n')
  const onDisk = place.tree()

  const [fork, copy] = await place.fork()
  expect(Object.fromEntries(copy.names().map((name) => [name, copy.get(`work/${name}`)]))).toEqual({
    drafted: 'draft\n',
    'new/draft': 'new draft\n',
    saved: 'saved\n',
    torn: 'the workspace\n',
    untracked: 'untracked\n',
  })
  const [drafted, stat] = [fs.statSync(copy.at('work/drafted')), await place.ws.stat('work/drafted')]
  expect([drafted.mode & 0o777, Math.floor(drafted.mtimeMs)]).toEqual([0o700, Math.floor(stat.mtimeMs)])
  expect((await fork.glob('**')).paths).toEqual((await place.ws.glob('**')).paths)
  expect(await fork.diff()).toEqual([])
  expect(place.tree()).toEqual(onDisk)
})

posix('it holds nothing that is left out, and an ignored path only if history holds it', async () => {
  const names = ['a.md', 'code.js', 'secret.md', 'secret/b.md', 'out/built.md', 'out/tracked.md', '.git/HEAD.md', 'lib/.git/x.md', 'lib/c.md']
  const files = { ...Object.fromEntries(names.map((name) => [`work/${name}`, 'text\n'])), 'work/pipe.md': { fifo: true }, 'work/peek.md': { link: 'secret.md' } }
  const place = await forkable(files, { mounts: { work: { include: ['*.md'], exclude: ['secret.md', 'secret/'], ignore: ['out/'] } } })
  await place.ws.sync({ path: 'work/out/tracked.md' })
  const [fork, copy] = await place.fork()
  expect(copy.names()).toEqual(['a.md', 'lib/c.md', 'out/tracked.md'])

  copy.put('work/out/tracked.md', 'changed\n')
  expect(kinds((await fork.merge()).changes)).toEqual({ 'work/out/tracked.md': 'modified' })
})

posix('folders that their owner cannot write are copied and removed without privileges', async () => {
  const home = scratch({ 'work/locked/inner/file': 'x' })
  for (const folder of ['work/locked/inner', 'work/locked']) fs.chmodSync(join(home, folder), 0o555)
  giveAway(home)
  const script = async ({ Workspace, fs, input }) => {
    const ws = await Workspace.open({ mounts: [{ name: 'work', path: `${input}/work` }], store: `${input}/store` })
    const fork = await ws.fork()
    const inner = `${fork.directories.work}/locked/inner`
    const seen = [fs.statSync(inner).mode & 0o777, fs.readFileSync(`${inner}/file`, 'utf8')]
    await fork.discard()
    return [...seen, fs.existsSync(fork.directories.work)]
  }
  expect(await inChild(script, { input: home, unprivileged: true })).toEqual([0o555, 'x', false])
})

test.for(['elsewhere', 'work/.forks'])('git finds no repository above a fork that lies in one, at %s', async (where, ctx) => {
  needs(ctx, 'git')
  const root = scratch({ 'work/sub/a.txt': 'a\n' })
  const gitIn = (cwd, ...args) => spawnSync('git', args, { cwd, env: GIT_ENV, encoding: 'utf8' })
  for (const dir of [root, join(root, 'work')]) expect(gitIn(dir, 'init').status).toBe(0)
  const place = await forkable({}, { root, forkDirectory: join(root, where) })
  await place.fork()
  const [, copy] = await place.fork()
  expect(copy.names()).toEqual(['sub/a.txt'])
  for (const path of ['work', 'work/sub']) expect(gitIn(copy.at(path), 'rev-parse', '--git-dir')).toMatchObject({ status: 128, stdout: '' })
  expect((await place.ws.glob('**')).paths).toEqual(['work/sub/a.txt'])
  if (where !== 'elsewhere') expect(await codeOf(place.ws.ls(where))).toBe('reserved')
})

test('changes go on while it copies, and it is still the workspace as it was when it was asked for', async () => {
  const place = await forkable(manyFiles(3000))
  await place.ws.sync()
  const before = tree(place.at('work'))
  const paths = Object.keys(before).filter((_, i) => i % 300 === 299).map((path) => `work/${path}`)
  const order = []
  const forking = place.fork().finally(() => order.push('fork'))
  await place.ws.editMany(paths.slice(1).map((path) => ({ path, oldString: 'file', newString: 'later' })))
  order.push('edit')
  await place.ws.delete(paths[0])
  const [fork, copy] = await forking
  expect([order, tree(copy.at('work'))]).toEqual([['edit', 'fork'], before])
  expect([await fork.diff(), (await fork.update()).changes.length]).toEqual([[], paths.length])
})

posix('a folder that lies too deep is reported, and the rest is forked', async () => {
  const place = await forkable({ 'work/a': 'a\n', [`work/${'d/'.repeat(300)}file`]: 'deep\n' })
  const [fork, copy] = await place.fork()
  expect([copy.get('work/a'), fork.incomplete]).toEqual(['a\n', [{ path: expect.stringMatching(/^work(\/d)+$/), code: 'too_large' }]])
  expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
  expect((await place.ws.openFork(fork.id)).incomplete).toEqual(fork.incomplete)
})

test('a cache that ignores itself is still ignored in the fork', async () => {
  const place = await forkable({ 'work/.pytest_cache/.gitignore': '*\n', 'work/.pytest_cache/v/old': 'old' })
  const [fork, copy] = await place.fork()
  copy.put('work/.pytest_cache/v/new', 'new')
  expect([await fork.diff(), copy.get('work/.pytest_cache/v/old')]).toEqual([[], undefined])
})
