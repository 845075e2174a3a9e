// The store holds a file's versions as git's deltas, and stays small without being asked.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { git, seeded, startChild, until } from '../support/scratch.mjs'
import { range } from '../tools/support.mjs'
import { filesIn, fsck, pastOf, synced, textAt } from './support/stage.mjs'

const A = 'work/a.txt'
const KB = 1024

function deepestChain(store) {
  const indexes = filesIn(store).filter((name) => name.endsWith('.idx')).map((name) => join(store, name))
  const lengths = git(store, 'verify-pack', '--stat-only', ...indexes).matchAll(/chain length = (\d+)/g)
  return Math.max(...[...lengths].map(([, length]) => Number(length)))
}

test('many edits of one file take little room, in short chains, and every version reads back', async () => {
  const random = seeded(1)
  const line = () => `${range(6, () => random.int(2 ** 32).toString(36)).join(' ')}\n`
  const rows = range(2000, line)
  const place = await synced({ [A]: rows.join('') })
  const versions = []
  for (let edit = 0; edit < 1200; edit++) {
    rows[random.int(rows.length)] = line()
    const content = rows.join('')
    versions.push([(await place.ws.write(A, content)).version, content])
  }
  const whole = versions.length * 50 * KB
  await until(async () => (await place.ws.status()).storeBytes < whole / 8)
  const { bytesAfter, versionsDropped } = await place.ws.gc()
  expect([bytesAfter < whole / 25, versionsDropped]).toEqual([true, 0])

  const ws = await place.reopen()
  for (const [version, content] of versions) expect((await textAt(ws, A, version)) === content, version).toBe(true)
  expect(deepestChain(place.store)).toBeLessThanOrEqual(50)
  fsck(place.store)
})

test('a workspace that only reads leaves the packs of a killed host alone, until it changes something', async () => {
  const place = await synced({ [A]: '' })
  const folder = join(place.store, 'objects/pack')
  const countPacks = () => readdirSync(folder).filter((name) => name.endsWith('.pack')).length
  // It dies once there are enough to merge. It may have been quick enough to merge them even so.
  const writer = `const ws = await Workspace.open(input.config)
    for (let n = 0; n < 16; n++) await ws.write(input.path, String(Math.random()))
    process.kill(process.pid, 'SIGKILL')`
  const left = await until(async () => {
    await place.ws.close()
    await startChild(writer, { input: { config: place.config, path: A } }).exited
    await place.reopen()
    return countPacks() > 16 && countPacks()
  })

  await place.ws.sync()
  await sleep(300)
  expect(countPacks()).toBe(left)
  let edits = 0
  await until(async () => (await place.ws.write(A, `edit ${edits++}`), countPacks() < 16))
})

test('a write in a folder of many files costs a few KB once it is packed', async () => {
  const { ws } = await synced(Object.fromEntries(range(20_000, (n) => [`work/file-${n}.txt`, `${n}`])))
  const before = (await ws.gc()).bytesAfter
  for (let n = 0; n < 40; n++) await ws.write(`work/file-${n * 400}.txt`, `changed ${n}`)
  expect(((await ws.gc()).bytesAfter - before) / 40).toBeLessThan(3 * KB)
})

test('the watcher takes in a busy file less and less often, and a tool still sees its last state first', async () => {
  const { ws, put } = await synced({ [A]: '' }, { watch: 'always', watchDebounceMs: 5 })
  const SAVES = 200
  for (let save = 1; save <= SAVES; save++) {
    put(A, `save ${save}\n`)
    await sleep(25)
  }
  await ws.write(A, 'replaced\n')
  const past = await pastOf(ws, A)
  expect(past.slice(0, 2)).toEqual(['replaced\n', `save ${SAVES}\n`])
  expect(past.length).toBeLessThan(SAVES / 8)
})

test('a busy file is taken in unasked once it is quiet', async () => {
  const { ws, put } = await synced({ [A]: '' }, { watch: 'always', watchDebounceMs: 5 })
  for (let save = 1; save <= 60; save++) {
    put(A, `save ${save}\n`)
    await sleep(25)
  }
  await expect.poll(() => textAt(ws, A, 'main')).toBe('save 60\n')
})
