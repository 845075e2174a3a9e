// How long a fork lasts.
import { once } from 'node:events'
import * as fs from 'node:fs'
import { join, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { KILLED } from '../support/platform.mjs'
import { codeOf, inChild, open, scratch, startChild, tree } from '../support/scratch.mjs'
import { forkIds, forkable, fsck, hands, kinds, lines } from './support.mjs'

const FILES = { 'work/a': lines(), 'work/b': 'b\n' }

test('forks lists it with its tally, and runs does not', async () => {
  const { ws } = await forkable(FILES)
  const fork = await ws.fork({ id: 'turn-1', goal: 'tidy', agent: 'helper' })
  expect((await fork.summary()).wrote).toEqual([])
  await fork.write('work/a', 'x\n')
  await fork.write('work/b', 'x\n')
  await fork.record('decision', 'keep it short')
  const wrote = [{ kind: 'modified', count: 2 }, { kind: 'decision', count: 1 }]
  expect(await ws.forks()).toMatchObject([{ id: 'turn-1', goal: 'tidy', agent: 'helper', wrote }])
  expect((await fork.facts()).facts.map(({ kind }) => kind)).toEqual(['modified', 'modified', 'decision'])
  expect((await ws.runs()).runs).toEqual([])
})

test('an id in use is exists, and an unknown one is unknown_id', async () => {
  const { ws } = await forkable(FILES)
  await ws.startRun({ id: 'run' })
  const codes = await Promise.all([0, 1, 2].map(() => codeOf(ws.fork({ id: 'fork' }))))
  expect(codes.sort()).toEqual(['exists', 'exists', 'ok'])
  expect(await codeOf(ws.fork({ id: 'run' }))).toBe('exists')
  expect(await codeOf(ws.startRun({ id: 'fork' }))).toBe('exists')
  expect(await codeOf(ws.openFork('run'))).toBe('unknown_id')
  expect(await codeOf(ws.openFork('none'))).toBe('unknown_id')
  expect((await (await ws.openFork('fork')).read('work/b')).content).toBe('b\n')
})

test.each(['../up', 'a/b', '..', 'message 名:1'])('the id %j does not choose where the copy goes', async (id) => {
  const place = await forkable(FILES)
  const [fork] = await place.fork({ id })
  expect(fs.realpathSync(fork.directories.work).startsWith(place.config.forkDirectory + sep)).toBe(true)
  expect((await place.ws.openFork(id)).directories).toEqual(fork.directories)
})

test.each(['close', 'a crash'])('unmerged work outlives %s, and the harshest gc', async (end) => {
  const place = await forkable(FILES)
  await place.ws.close()
  const script = async ({ Workspace, fs, input }) => {
    const ws = await Workspace.open(input.config)
    const fork = await ws.fork({ id: 'turn', access: { write: ['work'] } })
    await fork.edit('work/a', 'one', 'ONE')
    fs.writeFileSync(`${fork.directories.work}/outside`, 'by a program\n')
    if (input.end === 'close') await ws.close()
    else process.kill(process.pid, 'SIGKILL')
  }
  expect(await startChild(script, { input: { config: place.config, end } }).exited).toMatchObject(end === 'close' ? { code: 0 } : KILLED)

  const ws = await place.reopen()
  await ws.edit('work/a', 'five', 'FIVE')
  await ws.write('work/b', 'later\n')
  await ws.gc({ maxBytes: 1, keepDays: 0 })
  expect(await forkIds(ws)).toEqual(['turn'])
  const fork = await ws.openFork('turn')
  expect(kinds(await fork.diff())).toEqual({ 'work/a': 'modified', 'work/outside': 'created' })
  expect((await fork.merge()).conflicts).toEqual([])
  expect(place.tree()).toEqual({ 'work/a': lines({ 1: 'ONE', 5: 'FIVE' }), 'work/b': 'later\n', 'work/outside': 'by a program\n' })
  fsck(place.store)
})

test('discard removes it, unmerged work and all, and every handle answers closed', async () => {
  const place = await forkable(FILES)
  const [fork] = await place.fork()
  const twin = await place.ws.openFork(fork.id)
  await fork.write('work/a', 'unmerged\n')
  await fork.discard()
  for (const handle of [fork, twin]) {
    const calls = [handle.read('work/a'), handle.write('work/c', ''), handle.glob('**'), handle.merge(), handle.update(), handle.diff()]
    expect(await Promise.all(calls.map(codeOf))).toEqual(calls.map(() => 'closed'))
    expect(await handle.callTool('ls', {})).toMatchObject({ isError: true, code: 'closed' })
    await handle[Symbol.asyncDispose]()
  }
  expect(await codeOf(place.ws.openFork(fork.id))).toBe('unknown_id')
  expect([await forkIds(place.ws), place.copies(), place.tree()]).toEqual([[], [], FILES])
})

test("another process can merge and discard it, and this one's handle follows", async () => {
  const place = await forkable(FILES)
  const [fork] = await place.fork({ id: 'turn' })
  const elsewhere = (method) => inChild(`await (await (await Workspace.open(input)).openFork('turn')).${method}()`, { input: place.config })
  await fork.write('work/b', 'forked\n')
  await elsewhere('merge')
  expect([place.get('work/b'), await fork.diff()]).toEqual(['forked\n', []])
  await elsewhere('discard')
  expect(await codeOf(fork.write('work/b', 'late\n'))).toBe('closed')
  expect(place.copies()).toEqual([])
})

test.each([
  ['nothing was changed', false, () => {}],
  ['all was merged', false, (fork) => fork.write('work/a', 'x').then(() => fork.merge())],
  ['a change was taken back', false, (fork) => fork.write('work/a', 'x').then(() => fork.write('work/a', lines()))],
  ['there is only ignored output', false, (fork) => hands(fork).put('work/out/built', 'x')],
  ["a tool's change is unmerged", true, (fork) => fork.write('work/a', 'x')],
  ["a program's file is unmerged", true, (fork) => hands(fork).put('work/new', 'x')],
  ['a deletion is unmerged', true, (fork) => hands(fork).remove('work/b')],
  ['a file too large for history is unmerged', true, (fork) => hands(fork).put('work/large', 'x'.repeat(2000))],
  ['a program made a repository', true, (fork) => hands(fork).put('work/vendor/.git/HEAD', 'x')],
  ['a program made a file that the mount leaves out', true, (fork) => hands(fork).put('work/.env', 'x')],
  ['a program made a file named like an editor\'s leftover', true, (fork) => hands(fork).put('work/notes~', 'x')],
  ['the merge was a dry run', true, (fork) => fork.write('work/a', 'x').then(() => fork.merge({ dryRun: true }))],
])('disposal when %s: kept is %s', async (_, kept, work) => {
  const place = await forkable(FILES, { mounts: { work: { ignore: ['out/'], exclude: ['.env'], maxFileSize: 1000 } } })
  const [fork] = await place.fork()
  await work(fork)
  await fork[Symbol.asyncDispose]()
  expect(await forkIds(place.ws)).toEqual(kept ? [fork.id] : [])
  expect(fs.existsSync(fork.directories.work)).toBe(kept)
})

test('no write that another process was told of is lost to a disposal, beside an oversize file too', async () => {
  const place = await forkable({ ...FILES, 'work/large': 'x'.repeat(2000) }, { mounts: { work: { maxFileSize: 1000 } } })
  const other = await open(place.config)
  for (let round = 0; round < 20; round++) {
    const [fork, copy] = await place.fork()
    const theirs = await other.openFork(fork.id)
    const disposal = fork[Symbol.asyncDispose]()
    await sleep(round % 4)
    const code = await codeOf(theirs.write('work/late', 'late'))
    await disposal
    expect([code, copy.get('work/late')]).toEqual(code === 'ok' ? ['ok', 'late'] : ['closed', undefined])
  }
})

test('nor is one of a stream of writes, from a host of its own', async () => {
  const files = { ...FILES, 'work/large': 'x'.repeat(2000) }
  const place = await forkable(files, { mounts: { work: { maxFileSize: 1000 } } })
  const script = async ({ Workspace, input, codeOf, say }) => {
    const fork = await (await Workspace.open(input.config)).openFork(input.id)
    say('ready')
    const written = []
    for (let n = 0; n < 20; n++) if ((await codeOf(fork.write(`work/late-${n}`, 'late'))) === 'ok') written.push(n)
    return written
  }
  for (let round = 0; round < 10; round++) {
    const [fork, copy] = await place.fork()
    const writer = startChild(script, { input: { config: place.config, id: fork.id } })
    await once(writer.process.stdio[3], 'data')
    await fork[Symbol.asyncDispose]()
    for (const n of await writer.result()) expect(copy.get(`work/late-${n}`)).toBe('late')
  }
})

test('disposal keeps unmerged work in a mount that has since been removed', async () => {
  const { ws } = await forkable(FILES)
  await ws.addMount({ name: 'extra', path: scratch({ x: 'x' }), watch: 'never' })
  const fork = await ws.fork()
  await fork.write('extra/x', 'unmerged')
  await ws.removeMount('extra')
  await fork[Symbol.asyncDispose]()
  expect([await forkIds(ws), tree(fork.directories.extra)]).toEqual([[fork.id], { x: 'unmerged' }])
})

test.each(['removed', 'emptied'])('a fork whose folder was %s merges no deletions, and can be discarded', async (how) => {
  const place = await forkable(FILES)
  const [fork, copy] = await place.fork()
  copy.remove('work')
  if (how === 'emptied') fs.mkdirSync(copy.at('work'))
  expect(await codeOf(fork.merge())).toMatch(/^(ok|mount_unavailable)$/)
  expect(place.tree()).toEqual(FILES)
  await fork.discard()
  expect(await forkIds(place.ws)).toEqual([])
})

test("a copy of the store has none of the original's forks or bases, and a moved store keeps them", async () => {
  const { ws, config, fork } = await forkable({ 'work/a.txt': 'base' }, { mounts: { work: { autoMaterialize: false } } })
  const [{ id }] = await fork()
  await ws.write('work/a.txt', 'draft')
  await ws.close()
  const [copy, moved] = [join(scratch(), 'copy'), join(scratch(), 'moved')]
  const forksAndText = async (store) => {
    const opened = await open({ ...config, store })
    await opened.sync()
    return [await forkIds(opened), (await opened.read('work/a.txt')).content]
  }
  fs.cpSync(ws.store, copy, { recursive: true })
  expect(await forksAndText(copy)).toEqual([[], 'base'])
  fs.renameSync(ws.store, moved)
  await open({ ...config, store: ws.store })
  expect(await forksAndText(moved)).toEqual([[id], 'draft'])
})

test("a discarded fork's id stays taken, and the refusal says so", async () => {
  const { ws } = await forkable({})
  await (await ws.fork({ id: 'x' })).discard()
  await expect(ws.fork({ id: 'x' })).rejects.toMatchObject({ code: 'exists', message: expect.stringContaining('discarded') })
})
