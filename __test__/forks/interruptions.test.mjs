// Progress, and a fork that is never finished.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { disk } from '../support/disks.mjs'
import { KILLED, posix } from '../support/platform.mjs'
import { codeOf, giveAway, inChild, scratch, startChild, tree, until } from '../support/scratch.mjs'
import { forkIds, forkable, fsck, manyFiles } from './support.mjs'

async function expectNothingLeft(place) {
  expect(await forkIds(place.ws)).toEqual([])
  expect(place.copies()).toEqual([])
}

test.each([1, 400])('progress over %i files starts early, never goes back and ends with the call', async (count) => {
  const place = await forkable(manyFiles(count))
  await place.ws.sync()
  const reports = []
  const [fork] = await place.fork({ onProgress: (report) => reports.push(report) })
  const done = reports.map((report) => report.done)
  // The ten folders may be copied side by side, and any of their first files be the one reported.
  expect(done[0]).toBeLessThanOrEqual(Math.min(count, 10))
  expect(done).toEqual(done.toSorted((a, b) => a - b))
  for (const report of reports) expect(report.done).toBeLessThanOrEqual(report.total ?? count)
  await fork.discard()
  expect(reports).toHaveLength(done.length)
})

test.each([
  ['before the call', 20],
  ['just after the call', 20],
  ['at the first report', 1],
  ['at the first report', 400],
])('an abort %s, of %i files, wins and leaves nothing', async (moment, count) => {
  const place = await forkable(manyFiles(count))
  await place.ws.sync()
  const controller = new AbortController()
  if (moment === 'before the call') controller.abort()
  const forking = place.ws.fork({ id: 'turn', signal: controller.signal, onProgress: () => controller.abort() })
  if (moment === 'just after the call') controller.abort()
  expect(await codeOf(forking)).toBe('aborted')
  await expectNothingLeft(place)
  expect((await place.fork({ id: 'turn' }))[1].names()).toHaveLength(count)
})

test('an abort after the call has settled does nothing', async () => {
  const place = await forkable(manyFiles(1))
  const controller = new AbortController()
  const [fork] = await place.fork({ signal: controller.signal })
  controller.abort()
  await fork.write('work/new', 'new\n')
  expect((await fork.merge()).changes).toHaveLength(1)
})

test('a close during the copy leaves a whole fork or none', async () => {
  const place = await forkable(manyFiles(400))
  await place.ws.sync()
  const { ws } = place
  const code = await codeOf(ws.fork({ id: 'turn', onProgress: () => void ws.close() }))
  await place.reopen()
  expect(['ok', 'closed', 'aborted']).toContain(code)
  if (code === 'ok') expect((await (await place.ws.openFork('turn')).glob('**')).paths).toHaveLength(400)
  else await expectNothingLeft(place)
})

test('a full disk is no_space and leaves nothing', async (ctx) => {
  const place = await forkable(manyFiles(40, () => 'x'.repeat(50_000)), { forkDirectory: disk(ctx, 'tmpfs') })
  expect(await codeOf(place.ws.fork())).toBe('no_space')
  await expectNothingLeft(place)
  for (let folder = 1; folder < 10; folder++) place.remove(`work/d${folder}`)
  expect((await place.fork())[1].names()).toHaveLength(4)
})

test('a merge onto a full disk changes nothing, and works once there is room', async (ctx) => {
  const files = { 'work/a': 'a\n', 'work/z': 'z\n' }
  const place = await forkable(files, { root: disk(ctx, 'tmpfs') })
  const [fork, copy] = await place.fork()
  for (const path of ['work/a', 'work/z']) copy.put(path, 'changed\n')
  copy.put('work/large', 'x'.repeat(2 << 20))
  expect(await codeOf(fork.merge())).toBe('no_space')
  expect(place.tree()).toEqual(files)
  copy.remove('work/large')
  expect((await fork.merge()).changes).toHaveLength(2)
})

posix('a file that cannot be read fails the fork, which leaves nothing', async () => {
  const home = scratch({ ...manyFiles(50), 'work/d5/locked': { content: 'x', mode: 0 }, 'forks/': '' })
  giveAway(home)
  const script = async ({ Workspace, input, codeOf }) => {
    const ws = await Workspace.open({ mounts: [{ name: 'work', path: `${input}/work` }], store: `${input}/store`, forkDirectory: `${input}/forks` })
    return [await codeOf(ws.fork()), await ws.forks()]
  }
  expect(await inChild(script, { input: home, unprivileged: true })).toEqual(['permission_denied', []])
  expect(Object.keys(tree(join(home, 'forks'))).filter((path) => path.includes('.txt'))).toEqual([])
})

test('the next open clears what a crash left of a copy, and keeps the finished forks', async () => {
  const place = await forkable(manyFiles(1500))
  await place.fork({ id: 'finished' })
  const finished = place.copies()
  await place.ws.close()
  const script = async ({ Workspace, input }) => {
    await (await Workspace.open(input)).fork({ id: 'cut', onProgress: () => process.kill(process.pid, 'SIGKILL') })
  }
  expect(await startChild(script, { input: place.config }).exited).toMatchObject(KILLED)
  expect(place.copies().length).toBeGreaterThan(finished.length)

  await place.reopen()
  // On a busy machine the copy can be complete before the first report is heard.
  if ((await forkIds(place.ws)).includes('cut')) {
    const cut = await place.ws.openFork('cut')
    expect((await cut.glob('**', { limit: Infinity })).paths).toHaveLength(1500)
    await cut.discard()
    await place.reopen()
  }
  expect(await forkIds(place.ws)).toEqual(['finished'])
  expect(place.copies()).toEqual(finished)
  fsck(place.store)
})

test('an open does not take a copy that is under way for a leftover', async () => {
  const place = await forkable(manyFiles(800))
  await place.ws.sync()
  const script = async ({ Workspace, input, say }) => {
    const ws = await Workspace.open(input)
    return (await ws.fork({ onProgress: say })).directories.work
  }
  const child = startChild(script, { input: place.config })
  while (child.process.exitCode === null) await place.reopen()
  expect(tree(await child.result())).toEqual(tree(place.at('work')))
})

test("an open leaves alone another store's forks and a person's files in the same folder", async () => {
  const forkDirectory = scratch({ 'notes/mine.txt': 'mine\n' })
  const first = await forkable({ 'work/a': 'first\n' }, { forkDirectory })
  const [, copy] = await first.fork({ id: 'turn' })
  const second = await forkable({ 'work/a': 'second\n' }, { forkDirectory })
  await (await second.ws.fork({ id: 'turn' })).discard()
  await second.reopen()
  expect(copy.get('work/a')).toBe('first\n')
  expect(fs.readFileSync(join(forkDirectory, 'notes/mine.txt'), 'utf8')).toBe('mine\n')
})

test('a folder that comes and goes all the time refuses no fork', async () => {
  const place = await forkable({ 'work/a.txt': 'a' })
  const churn = ({ fs, input, say }) => {
    for (say('started'); ; fs.rmSync(input, { recursive: true })) fs.mkdirSync(`${input}/a/b`, { recursive: true })
  }
  const child = startChild(churn, { input: place.at('work/busy') })
  await until(() => child.said.length > 0)
  for (let round = 0; round < 100; round++) {
    const [fork, copy] = await place.fork()
    expect(copy.get('work/a.txt')).toBe('a')
    await fork.discard()
  }
  child.process.kill()
  await child.exited
})
