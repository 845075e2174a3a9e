// What history makes of a command's changes.

import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { open, startChild, tree, until } from '../support/scratch.mjs'
import { confined as test, latch, openWith, sh } from './support.mjs'

const created = (...names) => names.map((name) => ({ path: `work/${name}`, kind: 'created' }))
const written = (dir, name) => until(() => tree(dir)[name])

test.for(['always', 'never'])('its changes are reported, counted and undone, with watch: %s', async (watch) => {
  const { ws, dir } = await openWith('bubblewrap', { a: 'a', b: 'b' }, { mount: { watch } })
  const run = await ws.startRun()
  writeFileSync(join(dir, 'earlier'), 'a person')
  // Each file changes in one step, so a pass that falls in the middle finds none half written.
  const { changes } = await run.exec(sh('printf new >> a; rm b; mkdir d; : > d/c'))
  expect(changes).toEqual([{ path: 'work/a', kind: 'modified' }, { path: 'work/b', kind: 'deleted' }, ...created('d/c')])
  expect((await run.summary()).wrote).toEqual(['command', 'created', 'deleted', 'modified'].map((kind) => ({ kind, count: 1 })))
  expect((await run.facts()).facts[0]).toMatchObject({ kind: 'command', text: expect.stringMatching(/^sh -c 'printf/) })
  expect((await ws.log({ limit: 1 })).versions).toMatchObject([{ source: 'command', run: run.id }])
  expect((await run.undo({ commands: false })).changes).toEqual([])
  await run.undo()
  expect(tree(dir)).toMatchObject({ a: 'a', b: 'b', earlier: 'a person' })
  expect(tree(dir)['d/c']).toBeUndefined()
})

const PASSES = {
  // It leaves a running command's new files for later, so it is given one of a person's to take in.
  'the watcher': async (ws, config) => {
    const saved = join(config.mounts[0].path, 'saved')
    writeFileSync(saved, '')
    await until(async () => (await ws.log({ path: 'work/saved' })).versions.length)
    rmSync(saved)
  },
  'a sync': (ws) => ws.sync(),
  'another run': (ws) => ws.startRun(),
  'another workspace on the store': async (ws, config) => (await open({ ...config, store: ws.store })).sync(),
}
test.for(Object.keys(PASSES))('a pass by %s while it runs takes nothing from it', async (name) => {
  const mount = { watch: name === 'the watcher' ? 'always' : 'never', watchDebounceMs: 10 }
  const [{ ws, dir, config }, { wait, release }] = [await openWith('bubblewrap', {}, { mount }), latch()]
  const run = await ws.startRun()
  const result = run.exec(sh(`printf 1 > early; ${wait}; printf 2 > late`))
  await written(dir, 'early')
  await PASSES[name](ws, config)
  await ws.write('work/by-tool', 'text')
  release()
  expect((await result).changes).toEqual(created('early', 'late'))
  await run.undo()
  expect(tree(dir)).toEqual({ 'by-tool': 'text' })
})

test("a change where it cannot write is the disk's", async () => {
  const [{ ws, dir }, { wait, release }] = [await openWith('bubblewrap', { 'out/kept': 'text' }), latch()]
  const run = await ws.startRun({ access: { write: ['work/out'] } })
  const result = run.exec(sh(`printf 1 > out/a; ${wait}`))
  await written(dir, 'out/a')
  writeFileSync(join(dir, 'saved'), 'a person')
  release()
  expect((await result).changes).toEqual(created('out/a'))
  await run.undo()
  expect(tree(dir)).toEqual({ 'out/kept': 'text', saved: 'a person' })
})

test("its changes stay its own while another writing command lives", async () => {
  const [{ ws, dir }, first, second] = [await openWith('bubblewrap'), latch(), latch()]
  const [run, reader] = [await ws.startRun(), await ws.startRun({ access: 'read-only' })]
  await reader.exec('sleep 600', { background: true })
  const result = run.exec(sh(`printf 1 > alone; ${first.wait}; printf 2 > during; ${second.wait}; printf 3 > after`))
  await written(dir, 'alone')
  const job = await ws.exec('sleep 600', { background: true })
  first.release()
  await written(dir, 'during')
  expect((await ws.jobStop(job.id)).changes).toEqual([])
  second.release()
  expect((await result).changes).toEqual(created('after', 'alone', 'during'))
  await run.undo()
  expect(tree(dir)).toEqual({})
})

test("what a job changes after it is detached is its run's", async () => {
  const [{ ws, dir }, { wait, release }] = [await openWith('bubblewrap', {}, { mount: { watch: 'never' } }), latch()]
  const run = await ws.startRun()
  const { id } = await run.exec(sh(`${wait}; printf 1 > late`), { detachAfterMs: 1 })
  release()
  expect(await run.jobOutput(id, { waitMs: Infinity })).toMatchObject({ state: 'exited', changes: created('late') })
  expect((await ws.log({ limit: 1 })).versions).toMatchObject([{ source: 'command' }])
  await run.undo()
  expect(tree(dir)).toEqual({})
})

test("a dead host's command is not taken for a living one", async () => {
  const { ws, dir, config } = await openWith('bubblewrap')
  const input = { config: { ...config, store: ws.store }, command: sh('printf 1 > started; sleep 600') }
  const host = startChild('await (await Workspace.open(input.config)).exec(input.command)', { input })
  await written(dir, 'started')
  host.process.kill('SIGKILL')
  await host.exited
  expect((await ws.exec('touch mine')).changes).toEqual(created('mine'))
})

test("a writing command of another workspace on the store takes nothing from it", async () => {
  const { ws, dir, config } = await openWith('bubblewrap')
  await (await open({ ...config, store: ws.store })).exec('sleep 600', { background: true })
  const run = await ws.startRun()
  expect((await run.exec('touch a')).changes).toEqual(created('a'))
  await run.undo()
  expect(tree(dir)).toEqual({})
})

test("a run's diff holds what its commands did, also one that failed or timed out", async () => {
  const { ws, dir } = await openWith('bubblewrap', { kept: 'text' })
  const run = await ws.startRun()
  expect(await run.exec(sh('touch a; exit 1'))).toMatchObject({ exitCode: 1, changes: created('a') })
  let timeoutMs = 50
  await until(async () => (await run.exec(sh('touch b; sleep 600'), { timeoutMs: (timeoutMs *= 2) })).changes.length)
  expect(await run.diff()).toMatchObject(created('a', 'b'))
  await run.undo()
  expect(tree(dir)).toEqual({ kept: 'text' })
})

test('what an aborted command changed can be undone', async () => {
  const [{ ws, dir }, controller] = [await openWith('bubblewrap', { kept: 'text' }), new AbortController()]
  const run = await ws.startRun()
  const result = run.exec(sh('printf 1 > half; sleep 600'), { signal: controller.signal })
  await written(dir, 'half')
  controller.abort()
  await expect(result).rejects.toMatchObject({ code: 'aborted' })
  await run.undo()
  expect(tree(dir)).toEqual({ kept: 'text' })
})

test('a command sees no draft, says so, and its change to a drafted file can be undone alone', async () => {
  const { ws } = await openWith('bubblewrap', { a: '1\n2\n3\n4\n5\n' }, { mount: { autoMaterialize: false } })
  await ws.edit('work/a', '1', 'draft')
  const run = await ws.startRun()
  const result = await run.exec(sh('head -n 1 a; echo 6 >> a; touch b'))
  expect(result).toMatchObject({ stdout: '1\n', note: expect.stringContaining('drafts') })
  expect(result.changes).toEqual([{ path: 'work/a', kind: 'modified' }, ...created('b')])
  await run.undo()
  expect((await ws.read('work/a')).content).toBe('draft\n2\n3\n4\n5\n')
  expect((await ws.glob('**')).paths).toEqual(['work/a'])
})

test("in a fork the count is exact, a job's changes too", async () => {
  const { ws, dir } = await openWith('bubblewrap')
  const fork = await ws.fork()
  expect((await fork.exec('touch a')).changes).toEqual(created('a'))
  const { id } = await fork.exec('touch b', { background: true })
  writeFileSync(join(dir, 'saved'), '')
  expect((await fork.jobOutput(id, { waitMs: Infinity })).changes).toEqual(created('b'))
  expect((await fork.summary()).wrote).toEqual([{ kind: 'command', count: 2 }, { kind: 'created', count: 2 }])
  await fork.merge()
  expect(tree(dir)).toEqual({ a: '', b: '', saved: '' })
})

test('files that a command only stops ignoring are not its changes', async () => {
  const { ws } = await openWith('bubblewrap', { '.gitignore': 'data/\n', 'data/kept': 'text' })
  const run = await ws.startRun()
  const { changes } = await run.exec(sh('rm .gitignore'))
  expect(changes).toEqual([{ path: 'work/.gitignore', kind: 'deleted' }])
  expect((await run.summary()).wrote).toEqual(['command', 'deleted'].map((kind) => ({ kind, count: 1 })))
})
