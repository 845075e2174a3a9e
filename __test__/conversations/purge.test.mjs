// Removing a text or a path from all that a store holds, checked in its bytes.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { confined, policyFor, sh } from '../commands/support.mjs'
import { forkable, hands } from '../forks/support.mjs'
import { DRAFTS, filesIn, fsck, lines, pastOf, stage, synced, textAt, versionIds } from '../history/support/stage.mjs'
import { posix } from '../support/platform.mjs'
import { codeOf, errorOf, git, scratch, seeded, startChild, until } from '../support/scratch.mjs'
import { MASK, TOKEN, traces } from './support.mjs'

const [A, B] = ['work/a', 'work/b']
const text = { text: TOKEN }
const COMMANDS = { commands: policyFor('bubblewrap') }

/** While it is open, and once it has saved all that it had in memory. */
async function expectGone(place, what = TOKEN) {
  expect(traces(place.store, what)).toEqual([])
  await place.ws.close()
  expect(traces(place.store, what)).toEqual([])
  fsck(place.store)
  return place.reopen()
}

test('a text goes from versions, branches, messages, goals and facts, and old ids still resolve', async () => {
  const place = await synced({ [A]: lines() })
  const { ws } = place
  const run = await ws.startRun({ goal: `use ${TOKEN}`, agent: `agent ${TOKEN}` })
  const { version } = await run.write(A, lines({ 2: `key=${TOKEN} ${TOKEN}` }))
  await run.record('note', `found "${TOKEN}"`)
  await ws.writeBinary('work/wide', Buffer.from(`\ufeff${TOKEN}`, 'utf16le'))
  await ws.write(`work/${TOKEN}.txt`, 'named')
  await ws.checkpoint(`with ${TOKEN}`)
  await ws.createBranch('kept')
  await ws.createBranch('deleted')
  await ws.switchBranch('deleted')
  await ws.write(B, `only here ${TOKEN}`)
  await ws.switchBranch('main')
  await ws.deleteBranch('deleted')
  await ws.gc()
  for (const path of ['work/wide', `work/${TOKEN}.txt`]) await ws.delete(path)
  await ws.write(A, lines())
  const [ids, disk] = [await versionIds(ws), place.tree()]

  const purged = await ws.purge(text)
  expect(purged).toMatchObject({ facts: 3, stillOnDisk: [] })
  expect(purged.versions).toBeGreaterThan(3)
  expect(place.tree()).toEqual(disk)
  expect(traces(place.store, [...TOKEN].join('\0'))).toEqual([])
  const again = await expectGone(place)
  expect(await versionIds(again)).toHaveLength(ids.length)
  for (const id of ids) expect(await textAt(again, A, id)).toMatch(/^one\n/)
  for (const at of [version, version.slice(0, 10), 'kept']) expect(await textAt(again, A, at)).toBe(lines({ 2: `key=${MASK} ${MASK}` }))
  expect(await (await again.openRun(run.id)).summary()).toMatchObject({ goal: `use ${MASK}` })

  await again.purge({ text: 'three' })
  expect(await textAt(again, A, version)).toBe(lines({ 2: `key=${MASK} ${MASK}`, 3: '*****' }))
})

test('a folder goes with its name, and its neighbours stay', async () => {
  const place = await synced({ [A]: lines(), 'work/private-too': 'stays' })
  const run = await place.ws.startRun()
  await run.write('work/private/keys.env', TOKEN)
  await run.read('work/private/keys.env')
  await run.write(A, lines({ 1: 'ONE' }))
  expect((await place.ws.purge({ path: 'work/private' }, { dryRun: true })).stillOnDisk).toEqual(['work/private/keys.env'])
  place.remove('work/private')
  expect(await place.ws.purge({ path: 'work/private' })).toMatchObject({ versions: 2, facts: 1, stillOnDisk: [] })
  const ws = await expectGone(place)
  expect(traces(place.store, 'work/private/')).toEqual([])
  expect((await (await ws.openRun(run.id)).undo()).conflicts).toEqual([])
  expect([place.tree(), await textAt(ws, 'work/private-too', place.first)]).toEqual([{ [A]: lines(), 'work/private-too': 'stays' }, 'stays'])
})

test('a file that has been excluded since can be purged, and stays on disk', async () => {
  const place = await synced({ [A]: 'a', 'work/.env': TOKEN })
  const ws = await place.reopen({ exclude: ['.env'] })
  expect((await ws.purge({ path: 'work/.env' })).stillOnDisk).toEqual([])
  await ws.sync()
  await expectGone(place)
  expect(place.get('work/.env')).toBe(TOKEN)
})

test.for([text, { path: A }])('a file that still has it is named, left alone, and taken in again: %o', async (what) => {
  const place = await synced({ [B]: 'b' })
  place.put(A, TOKEN)
  expect((await place.ws.purge(what)).stillOnDisk).toEqual([A])
  expect(traces(place.store)).toEqual([])
  await place.ws.sync()
  expect([place.get(A), (await pastOf(place.ws, A))[0]]).toEqual([TOKEN, TOKEN])
})

test('it goes from what the store remembers of ignore rules', async () => {
  const place = await synced({ 'work/.gitignore': `${TOKEN}\n`, [`work/${TOKEN}`]: 'ignored' })
  expect((await place.ws.purge(text)).stillOnDisk).toEqual(['work/.gitignore'])
  expect(traces(place.store)).toEqual([])
})

test('every run can be undone and redone while the disk still has the text', async () => {
  const place = await synced({ [A]: lines() })
  const states = [lines(), lines({ 2: TOKEN }), lines({ 2: TOKEN, 3: 'THREE' }), lines({ 2: `${TOKEN}!`, 3: 'THREE' })]
  const runs = []
  for (const state of states.slice(1)) {
    runs.push(await place.ws.startRun())
    await runs.at(-1).write(A, state)
  }
  await place.ws.purge(text)
  await runs[2].undo()
  expect(place.get(A)).toBe(states[2])
  await runs[2].redo()
  for (const at of [2, 1, 0]) expect([(await runs[at].undo()).conflicts, place.get(A)]).toEqual([[], states[at]])
})

test('what was undone stays undone, and comes back masked', async () => {
  const place = await synced({ [A]: lines() })
  const run = await place.ws.startRun()
  await run.expectChanges('key')
  place.put(A, lines({ 2: TOKEN }))
  await place.ws.sync()
  await run.claimChanges('key')
  await run.undo()
  await place.ws.purge(text)
  const again = await (await expectGone(place)).openRun(run.id)
  expect((await again.undo()).changes).toEqual([])
  await again.redo()
  expect(place.get(A)).toBe(lines({ 2: MASK }))
  expect((await place.ws.blame(A))[1]).toMatchObject({ fromLine: 2, run: run.id })
})

test.for([text, { path: B }])('it goes from drafts: %o', async (what) => {
  const place = await synced({ [A]: 'a' }, DRAFTS)
  await place.ws.write(A, 'draft')
  await place.ws.write(B, TOKEN)
  expect((await place.ws.purge(what)).stillOnDisk).toEqual([])
  await (await expectGone(place)).materialize()
  expect(place.tree()).toEqual({ [A]: 'draft', ...(what.text && { [B]: MASK }) })
})

test("it goes from a draft's base, which gc has pinned", async () => {
  const place = await synced({ [A]: lines({ 1: TOKEN }) }, DRAFTS)
  await place.ws.write(A, lines())
  await place.ws.gc()
  expect((await place.ws.purge(text)).stillOnDisk).toEqual([A])
  expect(traces(place.store)).toEqual([])
  // The store no longer knows that this line of the disk's is the one that the draft replaced.
  expect((await place.ws.materialize()).conflicts).toMatchObject([{ path: A }])
  await place.ws.resolve(A, 'workspace')
  await place.ws.materialize()
  expect(place.get(A)).toBe(lines())
})

test("it goes from forks' histories, and an open one can still be merged", async () => {
  const place = await forkable({ [A]: lines() })
  const forks = []
  for (const line of [1, 3, 5]) {
    const [fork] = await place.fork({ goal: TOKEN })
    await fork.write(B, TOKEN)
    await fork.write(A, lines({ [line]: 'forked' }))
    forks.push(fork)
  }
  expect((await place.ws.purge(text, { dryRun: true })).stillOnDisk).toEqual([B])
  for (const fork of forks) hands(fork).remove(B)
  await forks[0].merge()
  await forks[1].discard()
  expect((await place.ws.purge(text)).stillOnDisk).toEqual([])
  const ws = await expectGone(place)
  expect((await (await ws.openFork(forks[2].id)).merge()).conflicts).toEqual([])
  expect(place.tree()).toEqual({ [A]: lines({ 1: 'forked', 5: 'forked' }) })
})

confined('it goes from command lines and saved output', async () => {
  const place = await stage({ [A]: 'a' }, COMMANDS)
  const run = await place.ws.startRun()
  await run.exec(sh(`echo b > b; true ${TOKEN}`))
  await run.exec(sh(`seq 400000; echo ${TOKEN}; seq 400000; echo ${TOKEN}`))
  const { id: job } = await run.exec(sh(`echo ${TOKEN}`), { background: true })
  await until(async () => JSON.stringify(await run.jobOutput(job)).includes(`${TOKEN}\\n`))
  expect((await place.ws.purge(text)).facts).toBeGreaterThan(1)
  const kept = JSON.stringify([await run.facts(), await run.jobs(), await run.jobOutput(job), await place.ws.log()])
  expect([kept.includes(TOKEN), kept.includes(MASK)]).toEqual([false, true])
  await (await (await expectGone(place)).openRun(run.id)).undo()
  expect(place.tree()).toEqual({ [A]: 'a' })
})

// The last is a word of the trash's own ledger.
confined.for([text, { path: 'work/data/key' }, { text: 'Kept' }])('it goes from the trash, and the rest comes back: %o', async (what) => {
  const secret = what.text ?? TOKEN
  const files = { 'work/.gitignore': 'data/\n', 'work/data/key': `key ${secret}`, 'work/data/other': 'other' }
  const place = await stage({ ...files, ...(what === text && { [`work/data/${TOKEN}`]: 'named' }) }, COMMANDS)
  const twin = join(scratch(), 'twin')
  const run = await place.ws.startRun()
  await run.exec(sh('rm -r data'))
  // A kept file may have another name, outside the store.
  const kept = filesIn(place.store).map((name) => join(place.store, name))
  fs.linkSync(kept.find((file) => fs.readFileSync(file, 'utf8') === `key ${secret}`), twin)
  await place.ws.purge(what)
  await (await (await expectGone(place)).openRun(run.id)).undo()
  const key = what.text && `key ${'*'.repeat(secret.length)}`
  expect([place.get('work/data/key'), place.get('work/data/other'), fs.readFileSync(twin, 'utf8')]).toEqual([key, 'other', `key ${secret}`])
})

test('a dry run counts the same, and neither it nor an aborted call changes anything', async () => {
  const place = await synced({ [A]: TOKEN })
  await place.ws.write(A, 'clean')
  const ids = await versionIds(place.ws)
  const counted = await place.ws.purge(text, { dryRun: true })
  expect(await codeOf(place.ws.purge(text, { signal: AbortSignal.abort() }))).toBe('aborted')
  expect([await versionIds(place.ws), await textAt(place.ws, A, place.first)]).toEqual([ids, TOKEN])
  expect(await place.ws.purge(text)).toEqual(counted)
  const after = await versionIds(place.ws)
  expect([await place.ws.purge(text), await versionIds(place.ws)]).toEqual([{ versions: 0, facts: 0, stillOnDisk: [] }, after])
})

test('it works after gc has dropped versions', async () => {
  const place = await synced({ [A]: 'first' })
  await place.ws.write(A, TOKEN)
  expect((await place.ws.gc({ maxBytes: 1, keepDays: 0 })).versionsDropped).toBeGreaterThan(0)
  await place.ws.write(A, 'clean')
  await place.ws.purge(text)
  expect(await pastOf(await expectGone(place), A)).toEqual(['clean', MASK])
})

test('what cannot be purged is refused, without repeating it', async () => {
  const place = await synced({ [A]: TOKEN }, { exclude: ['in-settings'] })
  await place.ws.startRun({ id: 'run-in-an-id' })
  await place.ws.createBranch('in-a-branch')
  await place.ws.addMount({ name: 'added', path: scratch(), exclude: ['in-a-mount'] })
  const refused = [{ text: 'q7z' }, { text: 'in-an-id' }, { text: 'in-a-branch' }, { text: 'in-a-mount' }, { text: TOKEN, path: A }, { txt: TOKEN }, { text: [TOKEN] }, TOKEN]
  for (const what of refused) {
    const error = await errorOf(place.ws.purge(what))
    expect([what, error.code]).toEqual([what, 'invalid_argument'])
    expect(error.stack + JSON.stringify(error)).not.toMatch(/q7z|in-a|tok_/)
  }
  for (const name of ['kept', TOKEN]) {
    git(place.store, 'tag', name, place.first)
    const error = await errorOf(place.ws.purge(text))
    expect([error.code, error.message.includes(TOKEN)]).toEqual(['invalid_argument', false])
    git(place.store, 'tag', '-d', name)
  }
  expect(await textAt(place.ws, A, place.first)).toBe(TOKEN)
})

test('another process that has the store open goes on, and sees the text no more', async () => {
  const place = await synced({ [A]: TOKEN, [`work/${TOKEN}`]: 'named' })
  const stop = join(scratch(), 'stop')
  const script = `
    const ws = await Workspace.open(input.config)
    const old = async () => (await ws.readBinary('work/a', { at: input.first })).toString()
    const run = await ws.startRun()
    await ws.sync()
    say(await old())
    let count = 0
    do await run.write('work/count', String(++count))
    while (!fs.existsSync(input.stop))
    const after = await old()
    const { conflicts } = await run.undo()
    await ws.close()
    return { after, conflicts }`
  const child = startChild(script, { input: { config: place.config, first: place.first, stop } })
  await until(() => child.said.length > 0)
  await place.ws.write(A, 'clean')
  await place.ws.delete(`work/${TOKEN}`)
  await place.ws.purge(text)
  fs.writeFileSync(stop, '')
  expect([child.said, await child.result()]).toEqual([[TOKEN], { after: MASK, conflicts: [] }])
  await expectGone(place)
  expect(place.tree()).toEqual({ [A]: 'clean' })
})

test('a workspace that has only read since does not give the text back', async () => {
  const place = await synced({ [A]: TOKEN, [`work/${TOKEN}`]: 'named' })
  // Only files that are no longer new get into the saved cache of hashes.
  await sleep(100)
  const other = await stage({}, { root: place.root, store: place.store })
  await other.ws.sync()
  expect(await textAt(other.ws, A, place.first)).toBe(TOKEN)
  await place.ws.write(A, 'clean')
  await place.ws.delete(`work/${TOKEN}`)
  await place.ws.purge(text)
  expect(await textAt(other.ws, A, place.first)).toBe(MASK)
  await other.ws.close()
  await expectGone(place)
})

posix('killed at any moment it is all or nothing, and the next to open the store finishes it', async () => {
  const random = seeded(18)
  const script = `
    const ws = await Workspace.open(input)
    say('ready')
    const began = performance.now()
    await ws.purge({ text: '${TOKEN}' })
    say(performance.now() - began)
    await new Promise((resolve) => setTimeout(resolve, 60_000))`
  let took
  for (let round = 0; round < 14; round++) {
    const place = await synced({ [A]: 'first' })
    const run = await place.ws.startRun({ goal: TOKEN })
    const ids = []
    for (let i = 0; i < 10; i++) ids.push((await run.write(A, `${i} ${TOKEN}`)).version)
    await run.write(A, 'clean')
    await place.ws.close()
    const child = startChild(script, { input: place.config })
    while (child.said.length < (took ? 1 : 2) && child.process.exitCode === null) await sleep(1)
    if (took) await sleep(random() * took)
    took ??= child.said[1]
    child.process.kill('SIGKILL')
    await child.exited

    const ws = await place.reopen()
    const { goal } = await (await ws.openRun(run.id)).summary()
    expect([TOKEN, MASK]).toContain(goal)
    for (const [i, id] of ids.entries()) expect(await textAt(ws, A, id)).toBe(`${i} ${goal}`)
    if (goal === TOKEN) await ws.purge(text)
    await (await (await expectGone(place)).openRun(run.id)).undo()
    expect(place.get(A)).toBe('first')
    await place.ws.close()
  }
})
