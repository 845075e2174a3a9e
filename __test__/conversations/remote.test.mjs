// Two stores hand a workspace back and forth through a git remote.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import * as http from 'node:http'
import * as net from 'node:net'
import { basename, dirname, join, relative } from 'node:path'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { forkable, forkIds, hands } from '../forks/support.mjs'
import { collect, DRAFTS, fsck, lines, pastOf, textAt, versionIds } from '../history/support/stage.mjs'
import { posix } from '../support/platform.mjs'
import { gitIn, repository } from '../support/repository.mjs'
import { codeOf, errorOf, git, GIT_ENV, populate, scratch, until } from '../support/scratch.mjs'
import { MASK, TOKEN, traces } from './support.mjs'

const [A, B] = ['work/a', 'work/b']
const ALL = { maxBytes: 1, keepDays: 0 }

beforeEach(() => {
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null').stubEnv('GIT_CONFIG_NOSYSTEM', '1').stubEnv('no_proxy', '*')
})
afterEach(() => void vi.unstubAllEnvs())

function bare() {
  const dir = scratch()
  gitIn(dir, 'init', '-q', '--bare', '-b', 'main')
  return dir
}
const refsOf = (dir) => git(dir, 'for-each-ref')

/** Starts `server` on loopback, and gives its address. */
async function listen(server) {
  const sockets = []
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    sockets.forEach((socket) => socket.destroy())
    server.close()
  })
  return `127.0.0.1:${server.address().port}`
}

/** The address of a `git daemon` for `dir`. Each connection gets its own, once `beforeServing` is done. */
async function daemon(dir, beforeServing = () => {}) {
  const args = ['daemon', '--inetd', '--log-destination=none', '--export-all', '--enable=receive-pack', `--base-path=${dirname(dir)}`, dir]
  const serve = async (socket) => {
    await beforeServing()
    spawn('git', args, { env: GIT_ENV, stdio: [socket, socket, 'ignore'] }).on('exit', () => socket.destroy())
  }
  return `git://${await listen(net.createServer({ pauseOnConnect: true }, serve))}/${basename(dir)}`
}

/** Two machines that both have `files`, the second by a pull. */
async function pair(files = { [A]: lines() }) {
  const [here, there, remote] = [await forkable(files), await forkable({}), bare()]
  await here.ws.push(remote)
  await there.ws.pull(remote)
  const send = async (from, to) => {
    await from.ws.push(remote)
    return to.ws.pull(remote)
  }
  return { here, there, remote, send }
}

posix.for(['a bare repository', 'git daemon'])('a conversation goes back and forth through %s', async (kind) => {
  const dir = bare()
  const remote = kind === 'git daemon' ? await daemon(dir) : relative('.', dir)
  const files = { [A]: lines(), 'work/sub/tool': { content: 'x', mode: 0o755 }, 'work/link': { link: 'a' }, 'docs/d': 'd' }
  const mounts = { work: {}, docs: {} }
  const places = [await forkable(files, { mounts }), await forkable({}, { mounts })]
  const start = places[0].tree()
  let last
  for (const turn of [1, 2, 3, 4, 5]) {
    const [from, to] = turn % 2 ? places : places.toReversed()
    const run = await from.ws.startRun({ goal: `turn ${turn}`, continues: last })
    await run.write(A, from.get(A).replace(/^[a-z]+$/m, `TURN ${turn}`))
    await run.write(`docs/${turn}`, 'new')
    last = (await run.end()).id
    await from.ws.push(remote)
    const pass = await to.ws.pull(remote)
    expect([pass.conflicts, pass.changes.some(({ path }) => path === A)]).toEqual([[], true])
    expect([to.tree(), await versionIds(to.ws)]).toEqual([from.tree(), await versionIds(from.ws)])
  }
  const [first, second] = places
  expect(second.mode('work/sub/tool') & 0o100).toBe(0o100)
  const turns = await second.ws.conversation(last)
  expect(turns.map(({ goal }) => goal)).toEqual([1, 2, 3, 4, 5].map((turn) => `turn ${turn}`))
  await (await second.ws.openRuns(turns.map(({ id }) => id))).undo()
  await second.ws.push(remote)
  await first.ws.pull(remote)
  expect([first.tree(), second.tree()]).toEqual([start, start])
  await (await first.ws.openRun(turns[0].id)).redo()
  expect(first.get(A)).toBe(lines({ 1: 'TURN 1' }))
  for (const { ws } of places) await ws.close()
  for (const store of [dir, first.store, second.store]) fsck(store)
})

test('a first pull into an earlier copy of the project brings it up to date, and keeps what is its own', async () => {
  const files = { [A]: 'one', [B]: 'b', 'work/gone': 'gone', 'work/old': 'old', 'work/changed-there': 'c' }
  const here = await forkable(files)
  const there = await forkable({ ...files, 'work/changed-there': 'theirs', 'work/own': 'own' })
  const remote = bare()
  await here.ws.write(A, 'two')
  await here.ws.move('work/old', 'work/new')
  for (const path of ['work/gone', 'work/changed-there']) await here.ws.delete(path)
  await here.ws.push(remote)
  expect((await there.ws.pull(remote)).conflicts).toEqual([])
  expect(there.tree()).toEqual({ ...here.tree(), 'work/changed-there': 'theirs', 'work/own': 'own' })
  await there.ws.push(remote)
  await here.ws.pull(remote)
  expect(here.tree()).toEqual(there.tree())
})

test('an unmerged fork arrives, goes on, is merged there, and is then gone here', async () => {
  const { here, there, send } = await pair({ [A]: lines(), [B]: 'b' })
  const [fork, copy] = await here.fork({ goal: 'try' })
  copy.put(A, lines({ 1: 'forked' }))
  await here.ws.write(A, lines({ 5: 'main' }))
  await send(here, there)
  const arrived = await there.ws.openFork(fork.id)
  expect([hands(arrived).get(A), hands(arrived).get(B), there.get(A)]).toEqual([lines({ 1: 'forked' }), 'b', lines({ 5: 'main' })])
  await arrived.write(B, 'more')
  await send(there, here)
  expect(copy.get(B)).toBe('more')
  expect((await arrived.merge()).conflicts).toEqual([])
  await arrived.discard()
  await send(there, here)
  expect([here.tree(), await forkIds(here.ws), here.copies()]).toEqual([{ [A]: lines({ 1: 'forked', 5: 'main' }), [B]: 'more' }, [], []])
})

test('branches follow: new ones, deleted ones, and which is current', async () => {
  const { here, there, send } = await pair()
  await here.ws.createBranch('side')
  await here.ws.createBranch('brief')
  await here.ws.switchBranch('side')
  await here.ws.write(B, 'side')
  await send(here, there)
  expect([await there.ws.branches(), there.get(B)]).toEqual([await here.ws.branches(), 'side'])
  await there.ws.deleteBranch('brief')
  await send(there, here)
  await there.ws.switchBranch('main')
  await send(there, here)
  expect([await here.ws.branches(), here.get(B)]).toEqual([await there.ws.branches(), undefined])
})

const MOVES = {
  'a write': (ws) => ws.write(B, 'mine'),
  'a run': (ws) => ws.startRun(),
  'a branch': (ws) => ws.createBranch('mine'),
}
test.for(Object.keys(MOVES))('when both have moved on, one by %s, it is a conflict and nothing changes', async (move) => {
  const { here, there, remote } = await pair()
  await here.ws.write(A, 'theirs')
  await here.ws.push(remote)
  await MOVES[move](there.ws)
  const state = async () => [refsOf(remote), there.tree(), await there.ws.branches(), await there.ws.runs()]
  const before = await state()
  expect([await codeOf(there.ws.push(remote)), await codeOf(there.ws.pull(remote))]).toEqual(['conflict', 'conflict'])
  expect(await state()).toEqual(before)
})

posix('a push that another overtakes changes nothing', async () => {
  const { here, there, remote } = await pair()
  await here.ws.write(A, 'late')
  await here.ws.createBranch('late')
  await there.ws.write(A, 'first')
  // The first connection asks what the remote has, and the second sends.
  let connections = 0
  const slow = await daemon(remote, () => ++connections === 2 && there.ws.push(remote))
  expect(await codeOf(here.ws.push(slow))).toBe('conflict')
  expect([git(remote, 'show', `main:${A}`), refsOf(remote).includes('late')]).toEqual(['first', false])
})

posix('a remote that refuses one ref takes none', async () => {
  const { here, remote } = await pair()
  const before = refsOf(remote)
  populate(remote, { 'refs/heads/main.lock': '' })
  await (await here.ws.startRun()).write(A, 'new')
  expect([await codeOf(here.ws.push(remote)), refsOf(remote)]).toEqual(['io', before])
  fs.rmSync(join(remote, 'refs/heads/main.lock'))
  await here.ws.push(remote)
})

test('with nothing new, neither a push nor a pull counts as moving on, even after gc', async () => {
  const { here, there, remote, send } = await pair()
  await (await here.ws.startRun()).write(B, 'b')
  await send(here, there)
  const before = refsOf(remote)
  await there.ws.write(A, 'ahead')
  await here.ws.gc()
  expect([(await send(here, there)).changes, there.get(A), refsOf(remote)]).toEqual([[], 'ahead', before])
  await send(there, here)
  expect(here.get(A)).toBe('ahead')
})

test('a second remote gets the same state, so either can be pulled from', async () => {
  const { here, there, remote, send } = await pair()
  const mirror = bare()
  await here.ws.push(mirror)
  expect(refsOf(mirror)).toBe(refsOf(remote))
  await there.ws.write(A, 'next')
  await send(there, here)
  expect([(await here.ws.pull(mirror)).changes, here.get(A)]).toEqual([[], 'next'])
})

posix('a push that arrived, though it was aborted, does not keep this side from pulling later', async () => {
  const { here, there, remote, send } = await pair()
  const [arrived, released] = ['arrived', 'released'].map((name) => join(remote, name))
  const content = `#!/bin/sh\ntouch ${arrived}\nwhile [ -e ${arrived} ] && [ ! -e ${released} ]; do sleep 0.02; done\n`
  populate(remote, { 'hooks/post-receive': { content, mode: 0o755 } })
  await (await here.ws.startRun()).write(A, 'sent')
  const controller = new AbortController()
  const pushing = codeOf(here.ws.push(remote, { signal: controller.signal }))
  await until(() => fs.existsSync(arrived))
  controller.abort()
  expect(await pushing).toBe('aborted')
  fs.writeFileSync(released, '')
  await there.ws.pull(remote)
  await there.ws.write(A, 'answered')
  await send(there, here)
  expect(here.get(A)).toBe('answered')
})

test("a person's edit on this disk is merged three ways, or is a conflict that loses nothing", async () => {
  const { here, there, send } = await pair({ [A]: lines(), [B]: lines(), 'work/gone': 'x' })
  await here.ws.write(A, lines({ 1: 'theirs' }))
  await here.ws.write(B, lines({ 1: 'theirs' }))
  await here.ws.delete('work/gone')
  there.put(A, lines({ 5: 'mine' }))
  there.put(B, lines({ 1: 'mine' }))
  there.put('work/own', 'own')
  await there.ws.sync()
  const { conflicts } = await send(here, there)
  expect(conflicts.map(({ path }) => path)).toEqual([B])
  expect(there.tree()).toEqual({ [A]: lines({ 1: 'theirs', 5: 'mine' }), [B]: lines({ 1: 'mine' }), 'work/own': 'own' })
  expect((await send(here, there)).conflicts.map(({ path }) => path)).toEqual([B])
  await there.ws.resolve(B, 'disk')
  await send(there, here)
  expect(here.tree()).toEqual(there.tree())
})

test("a first pull into folders that have files keeps them, and writes no file that a mount doesn't allow", async () => {
  const mounts = { work: {}, locked: {}, absent: {} }
  const here = await forkable({ [A]: 'same', [B]: 'theirs', 'work/.env': 'x', 'locked/c': 'c', 'absent/d': 'd' }, { mounts })
  const there = await forkable({ [A]: 'same', [B]: 'mine' }, { mounts: { work: { exclude: ['.env'] }, locked: { mode: 'read-only' } } })
  const remote = bare()
  await here.ws.push(remote)
  expect((await there.ws.pull(remote)).conflicts.map(({ path }) => path)).toEqual([B])
  expect(there.tree()).toEqual({ [A]: 'same', [B]: 'mine' })
  await there.ws.resolve(B, 'workspace')
  await there.ws.push(remote)
  await here.ws.pull(remote)
  expect(here.tree()).toEqual({ [A]: 'same', [B]: 'theirs', 'work/.env': 'x', 'locked/c': 'c', 'absent/d': 'd' })
})

test('a pull names the mounts that have no folder here, and is refused if that is all of them', async () => {
  const here = await forkable({ [A]: 'a', 'docs/b': 'b' }, { mounts: { work: {}, docs: {} } })
  const [some, none, remote] = [await forkable({}), await forkable({}, { mounts: { other: {} } }), bare()]
  await here.ws.push(remote)
  expect(await errorOf(none.ws.pull(remote))).toMatchObject({ code: 'unknown_mount', message: expect.stringContaining('"work"') })
  const warnings = collect(some.ws, 'warning')
  await some.ws.pull(remote)
  await until(() => warnings.some(({ message }) => message.includes('"docs"')))
})

test('a mount that keeps drafts gets the changes as drafts', async () => {
  const { here, there, send } = await pair()
  await there.reopen(DRAFTS)
  await here.ws.write(A, 'new')
  await send(here, there)
  expect([there.get(A), await textAt(there.ws, A)]).toEqual([lines(), 'new'])
  await there.ws.materialize()
  expect(there.get(A)).toBe('new')
})

test.for(['pushed', 'not pushed'])('it goes on after gc has dropped versions that were %s', async (kind) => {
  const { here, there, remote, send } = await pair({ [A]: '0' })
  for (const content of ['1', '2', '3']) await here.ws.write(A, content)
  if (kind === 'pushed') await send(here, there)
  expect((await here.ws.gc(ALL)).versionsDropped).toBeGreaterThan(0)
  const run = await here.ws.startRun()
  const { version } = await run.write(A, '4')
  await send(here, there)
  expect(await pastOf(there.ws, A)).toEqual(kind === 'pushed' ? ['4', '3', '2', '1', '0'] : ['4', '3'])
  for (const { ws } of [here, there]) expect(await textAt(ws, A, version)).toBe('4')
  await (await there.ws.openRun(run.id)).undo()
  await send(there, here)
  expect(here.get(A)).toBe('3')
  const fresh = await forkable({})
  await fresh.ws.pull(remote)
  expect(fresh.tree()).toEqual({ [A]: '3' })
  for (const { ws } of [here, there]) await ws.close()
  for (const store of [remote, here.store, there.store]) fsck(store)
})

test('a purge reaches the other store, and the remote once that has pruned', async () => {
  const { here, there, remote, send } = await pair({ [A]: lines({ 1: TOKEN }) })
  const run = await here.ws.startRun({ goal: TOKEN })
  const { version } = await run.write(B, 'b')
  await send(here, there)
  await here.ws.write(A, lines())
  await here.ws.purge({ text: TOKEN })
  expect((await here.ws.pull(remote)).changes).toEqual([])
  there.put('work/own', 'own')
  expect((await send(here, there)).conflicts).toEqual([])
  expect([there.get(A), await textAt(there.ws, A, version)]).toEqual([lines(), lines({ 1: MASK })])
  git(remote, 'gc', '--quiet', '--prune=now')
  expect([here.store, there.store, remote].map((store) => traces(store))).toEqual([[], [], []])
  await (await there.ws.openRun(run.id)).undo()
  await send(there, here)
  expect(here.tree()).toEqual({ [A]: lines(), 'work/own': 'own' })
})

test("an empty repository, a project's and another workspace's are left alone", async () => {
  const { here, remote } = await pair()
  const project = join(repository({ x: 'x' }), '.git')
  const other = bare()
  await (await forkable({ [B]: 'b' })).ws.push(other)
  const before = [project, other].map(refsOf)
  const codes = []
  for (const it of [project, other]) codes.push(await codeOf(here.ws.push(it)), await codeOf(here.ws.pull(it)))
  expect(codes).toEqual(['conflict', 'not_found', 'conflict', 'conflict'])
  expect([await codeOf(here.ws.pull(bare())), await codeOf(here.ws.pull(join(remote, 'none')))]).toEqual(['not_found', 'io'])
  expect([[project, other].map(refsOf), here.tree()]).toEqual([before, { [A]: lines() }])
})

posix("a remote's name is never an option or a program", async () => {
  const { ws } = await forkable({ [A]: 'a' })
  const dir = scratch({ settings: '[protocol "ext"]\n\tallow = always\n' })
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(dir, 'settings'))
  const sign = join(dir, 'ran')
  for (const method of ['push', 'pull']) {
    for (const remote of [`--upload-pack=touch ${sign}`, '-o', '', `${dir}/a\nb`]) expect(await codeOf(ws[method](remote))).toBe('invalid_argument')
    expect(await codeOf(ws[method](`ext::touch ${sign}`))).toBe('io')
  }
  expect(fs.existsSync(sign)).toBe(false)
})

test('a password in an address is in no error, and not in the store', async () => {
  const { ws, store } = await forkable({ [A]: 'a' })
  const refuse = (request, response) => response.writeHead(403, { 'content-type': 'text/plain' }).end(`no http://me:a/${TOKEN}@${request.headers.host}/`)
  const address = await listen(http.createServer(refuse))
  for (const method of ['push', 'pull']) {
    const error = await errorOf(ws[method](`http://me:${TOKEN}@${address}/repository`))
    expect(error.message).toMatch(/403/)
    expect(error.stack + JSON.stringify(error)).not.toContain(TOKEN)
  }
  expect(traces(store)).toEqual([])
})

test.for(['push', 'pull'])('a %s that waits for a silent server holds nothing up, and can be aborted', async (method) => {
  const { ws } = await forkable({ [A]: 'a' })
  const server = net.createServer()
  const remote = `git://${await listen(server)}/repository`
  const controller = new AbortController()
  const waiting = codeOf(ws[method](remote, { signal: controller.signal }))
  const [socket] = await once(server, 'connection')
  await ws.write(A, 'meanwhile')
  controller.abort()
  expect(await waiting).toBe('aborted')
  await once(socket.resume(), 'close')
  const again = codeOf(ws[method](remote))
  await once(server, 'connection')
  await ws.close()
  expect(['closed', 'aborted']).toContain(await again)
})
