// gc where the store is not as we left it: stock git's refs, damage, a full disk and runs that nobody ended.
import { randomBytes } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { disk } from '../support/disks.mjs'
import { codeOf, git, scratch, startChild, until } from '../support/scratch.mjs'
import { collect, filesIn, fsck, synced } from './support/stage.mjs'

const [A, BIG] = ['work/a.txt', 'work/big.bin']
const KB = 1024
const ALL = { maxBytes: 1, keepDays: 0 }
const AS_SOMEBODY = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid']

async function grow(files, count, size = 100 * KB) {
  const ids = []
  for (let i = 0; i < count; i++) ids.push((await files.writeBinary(BIG, randomBytes(size))).version)
  return ids
}

const packsOf = (store) => filesIn(store).filter((name) => name.endsWith('.pack')).map((name) => join(store, name))

test('whatever a ref of stock git reaches stays: through tags, and through every parent', async () => {
  const place = await synced({ [A]: 'a' })
  const ids = await grow(place.ws, 8)
  await place.ws.close()
  const stock = (...args) => git(place.store, ...AS_SOMEBODY, ...args).trim()
  stock('tag', '-a', 'inner', '-m', 'a tag', ids[1])
  stock('tag', '-a', 'outer', '-m', 'a tag of a tag', 'inner')
  stock('tag', '-d', 'inner')
  stock('tag', 'a-tree', `${ids[5]}^{tree}`)
  const side = stock('commit-tree', '-m', 'a root', `${ids[3]}^{tree}`)
  stock('update-ref', 'refs/notes/merged', stock('commit-tree', '-m', 'a merge', '-p', ids[0], '-p', side, `${ids[0]}^{tree}`))
  stock('pack-refs', '--all')

  const ws = await place.reopen()
  expect((await ws.gc(ALL)).versionsDropped).toBeGreaterThan(0)
  await ws.close()
  fsck(place.store)
  const mirror = join(scratch(), 'mirror')
  git(place.store, 'clone', '--quiet', '--mirror', '--no-local', place.store, mirror)
  for (const name of ['outer', 'outer~1', 'a-tree', 'refs/notes/merged^2']) {
    expect(git(mirror, 'cat-file', '-s', `${name}:${BIG}`).trim(), name).toBe(`${100 * KB}`)
  }
})

test('a store that stock git has packed tightly does not grow', async () => {
  const text = Array.from({ length: 600 }, () => `${randomBytes(60).toString('hex')}\n`)
  const place = await synced({ [A]: text.join('') })
  for (let edit = 0; edit < 600; edit++) await place.ws.write(A, text.fill(`${randomBytes(60).toString('hex')}\n`, edit, edit + 1).join(''))
  await place.ws.gc()
  await place.ws.close()
  git(place.store, 'repack', '-adfq', '--depth=1000', '--window=50')
  const { bytesBefore, bytesAfter } = await (await place.reopen()).gc()
  expect(bytesAfter).toBeLessThanOrEqual(bytesBefore)
  fsck(place.store)
})

test.for([1, 6])('it frees a disk that the store has filled, with changes of %i times 50 KB', async (times, ctx) => {
  const place = await synced({ [A]: 'a' }, {}, { store: join(disk(ctx, 'tmpfs', { megabytes: 12 }), 'store') })
  await until(async () => (await codeOf(grow(place.ws, 10, times * 50 * KB))) === 'no_space')
  await until(async () => (await codeOf(place.ws.write(A, `${Math.random()}`))) === 'no_space')
  const { bytesAfter, versionsDropped } = await place.ws.gc(ALL)
  expect([bytesAfter < 1000 * KB, versionsDropped > 0]).toEqual([true, true])
  await grow(place.ws, 10)
  await place.ws.close()
  fsck(place.store)
})

test.for(['an old version', 'part of the latest'])('it names a damaged pack that holds %s, and goes on', async (held) => {
  const old = randomBytes(3000 * KB)
  const place = await synced(held === 'an old version' ? { [A]: 'a' } : { 'work/old.bin': old })
  await place.ws.writeBinary('work/old.bin', old)
  await place.ws.delete('work/old.bin')
  await grow(await place.reopen(), 5)
  await place.ws.close()
  const [damaged] = packsOf(place.store).toSorted((one, other) => fs.statSync(other).size - fs.statSync(one).size)
  fs.chmodSync(damaged, 0o600)
  fs.truncateSync(damaged, 1000 * KB)

  const ws = await place.reopen()
  const warnings = collect(ws, 'warning')
  await ws.gc()
  await until(() => warnings.some(({ code, message }) => code === 'store_corrupt' && message.includes(/pack-\w+/.exec(damaged)[0])))
  expect(fs.existsSync(damaged), 'it may yet be put back from a backup').toBe(true)
  expect((await ws.gc(ALL)).versionsDropped).toBeGreaterThan(0)
  expect(await codeOf(ws.write('work/new.txt', 'new'))).toBe(held === 'an old version' ? 'ok' : 'store_corrupt')
})

test('an open run is named as holding the space, until it has been silent for keepDays', async () => {
  const place = await synced({ [A]: 'a' })
  await (await place.ws.startRun({ id: 'left-open' })).write(A, 'b')
  await grow(place.ws, 10)
  const warnings = collect(place.ws, 'warning')
  expect((await place.ws.gc(ALL)).bytesAfter).toBeGreaterThan(1000 * KB)
  await expect.poll(() => warnings[0]?.message).toMatch(/must keep: \d+ bytes for the open run "left-open"/)

  await sleep(20)
  expect((await place.ws.gc({ maxBytes: 1, keepDays: 10 / 86_400_000 })).bytesAfter).toBeLessThan(200 * KB)
})

test('so is one that a killed host left open, with the budget of the configuration', async () => {
  const place = await synced({ [A]: 'a' }, {}, { maxStoreBytes: 500 * KB, keepDays: 0 })
  const script = `const run = await (await Workspace.open(input)).startRun({ id: 'left-open' })
    await run.write('work/a.txt', 'b')
    process.kill(process.pid, 'SIGKILL')`
  await startChild(script, { input: place.config }).exited
  const warnings = collect(place.ws, 'warning')
  await grow(place.ws, 20)
  expect((await place.ws.gc()).bytesAfter).toBeGreaterThan(2000 * KB)
  await expect.poll(() => warnings.map(({ message }) => message).join()).toContain('the open run "left-open"')
  await sleep(20)
  expect((await place.ws.gc({ keepDays: 10 / 86_400_000 })).bytesAfter).toBeLessThanOrEqual(500 * KB)
})
