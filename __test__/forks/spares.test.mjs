// Discarded trees that become the next forks.
import { execFileSync, spawn } from 'node:child_process'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { seeded } from '../history/support/random.mjs'
import { needs } from '../support/disks.mjs'
import { KILLED, linux } from '../support/platform.mjs'
import { open, scratch, startChild, tree, until } from '../support/scratch.mjs'
import { entries, forkable, hands, manyFiles, settle } from './support.mjs'

const inodeOf = (copy, path) => {
  const { ino, birthtimeNs } = fs.statSync(copy.at(path), { bigint: true })
  return `${ino} ${birthtimeNs}`
}

/** One change of a kind that a program can make. One that does not apply is no change. */
function disturb(random, root, outside) {
  const name = () => random.pick(['a', 'a-b', 'b', 'c.log'])
  const somewhere = () => join(root, ...Array.from({ length: 1 + random.int(3) }, name))
  const path = somewhere()
  const any = random.chance(0.2) ? root : path
  const changes = [
    () => [fs.mkdirSync(dirname(path), { recursive: true }), fs.writeFileSync(path, String(random()))],
    () => fs.mkdirSync(path, { recursive: true }),
    () => fs.rmSync(path, { recursive: true }),
    () => fs.renameSync(path, somewhere()),
    () => fs.symlinkSync('nowhere', path),
    () => fs.writeFileSync(join(dirname(path), '.gitignore'), random.pick(['*.log\n', 'b\n', 'a-b/\n!c.log\n'])),
    () => fs.chmodSync(any, random.pick([0o755, 0o700, 0o555, 0o2775])),
    () => fs.lutimesSync(any, 1e9, 1e9 + random.int(1000)),
    () => execFileSync('setfattr', ['-n', 'user.left', '-v', 'over', any], { stdio: 'ignore' }),
    () => execFileSync('setfacl', ['-d', '-m', 'u:1234:rwx', any], { stdio: 'ignore' }),
    () => fs.linkSync(path, join(outside, String(random()))),
    () => {
      const { mtimeNs, size } = fs.statSync(path, { bigint: true })
      fs.writeFileSync(path, 'x'.repeat(Number(size)))
      execFileSync('touch', ['-d', `@${mtimeNs / 10n ** 9n}.${String(mtimeNs % 10n ** 9n).padStart(9, '0')}`, path])
    },
  ]
  try {
    random.pick([changes[0], changes[0], ...changes])()
  } catch {}
}

linux.for([1, 2, 3, 4])('seed %i: a reused tree equals a fresh fork, entry for entry', async (seed, { skip }) => {
  needs({ skip }, 'setfattr')
  const random = seeded(seed)
  const outside = scratch()
  const place = await forkable({ 'work/.gitignore': '*.log\n', 'work/same/file': 'same\n' }, { spareForks: 1 })
  const plain = await open({ mounts: place.config.mounts })
  const inodes = new Set()
  for (let round = 0; round < 12; round++) {
    for (let count = round ? 4 : 40; count > 0; count--) disturb(random, place.at('work'), outside)
    await settle()
    const options = { complete: random.chance(0.5) }
    const [fork, copy] = await place.fork(options)
    const fresh = await plain.fork(options)
    expect(entries(copy.at('work'))).toEqual(entries(fresh.directories.work))
    expect(await fork.diff()).toEqual([])
    inodes.add(inodeOf(copy, 'work/same/file'))
    for (let count = random.int(20); count > 0; count--) disturb(random, copy.at('work'), outside)
    await Promise.all([fork.discard(), fresh.discard()])
  }
  expect(inodes.size).toBe(1)
})

test('only what differs is copied, and the spares go when the workspace closes', async () => {
  const place = await forkable(manyFiles(50), { spareForks: 1 })
  await settle()
  const [[first, copy], [second]] = [await place.fork(), await place.fork()]
  await first.write('work/d1/f1.txt', 'by the fork\n')
  await first.discard()
  await second.discard()
  expect(fs.existsSync(copy.at('work'))).toBe(false)
  await place.ws.write('work/d2/f2.txt', 'later\n')
  const totals = []
  const [third, next] = await place.fork({ onProgress: ({ total }) => totals.push(total) })
  expect([new Set(totals), next.get('work/d1/f1.txt'), next.get('work/d2/f2.txt')]).toEqual([new Set([2]), 'file 1\n', 'later\n'])
  await third.discard()
  await place.ws.close()
  expect(fs.readdirSync(place.config.forkDirectory)).toEqual([])
})

test('no more trees are kept than `spareForks` says', async () => {
  const place = await forkable(manyFiles(50), { spareForks: 1 })
  await settle()
  for (const [fork] of [await place.fork(), await place.fork(), await place.fork()]) await fork.discard()
  await until(() => fs.readdirSync(place.config.forkDirectory).length === 1)
  expect(Object.keys(tree(place.config.forkDirectory)).filter((path) => path.endsWith('/d1/f1.txt'))).toHaveLength(1)
})

test('a spare has neither the links nor the repository of its earlier life', async () => {
  const files = { 'work/.gitignore': 'deps/\n', 'work/lib/deps/a': 'a', 'work/.git/HEAD': 'ref: refs/heads/main\n', 'work/.git/objects/': '', 'docs/b': 'b' }
  const place = await forkable(files, { spareForks: 1, mounts: { work: {}, docs: {} } })
  const [first, copy] = await place.fork({ complete: true, share: ['work/lib/deps', 'docs'] })
  expect(copy.names()).toEqual(expect.arrayContaining(['.git/HEAD', 'lib/deps']))
  await first.discard()
  const [, next] = await place.fork()
  expect([next.names(), fs.lstatSync(next.at('docs')).isDirectory(), place.get('work/lib/deps/a')]).toEqual([['.gitignore', 'lib/'], true, 'a'])
})

linux('a tree in which a process still works is not reused', async () => {
  const place = await forkable({ 'work/sub/a': 'a\n' }, { spareForks: 1 })
  await settle()
  const [fork, copy] = await place.fork()
  const lingering = spawn('sh', ['-c', 'read line; echo late > late'], { cwd: copy.at('work/sub') })
  onTestFinished(() => lingering.kill())
  await fork.discard()
  const [, next] = await place.fork()
  lingering.stdin.end('\n')
  await until(() => lingering.exitCode !== null)
  expect(next.names()).toEqual(['sub/a'])
})

test.each([0, 1])('with %i spares, what a crash leaves of a discarded fork goes at the next open', async (spareForks) => {
  const place = await forkable(manyFiles(2000), { spareForks })
  await place.ws.close()
  const script = async ({ Workspace, fs, input, say }) => {
    const fork = await (await Workspace.open(input)).fork()
    await fork.discard()
    say(fs.existsSync(fork.directories.work))
    process.kill(process.pid, 'SIGKILL')
  }
  const child = startChild(script, { input: place.config })
  expect([await child.exited, child.said]).toMatchObject([KILLED, [false]])
  await place.reopen()
  expect(fs.readdirSync(place.config.forkDirectory)).toEqual([])
})

test('a large tree leaves its path at once, and is removed while the workspace is open', async () => {
  const place = await forkable(manyFiles(1000))
  const fork = await place.ws.fork()
  await fork.discard()
  expect(fs.existsSync(hands(fork).at('work'))).toBe(false)
  await until(() => fs.readdirSync(place.config.forkDirectory).length === 0)
})
