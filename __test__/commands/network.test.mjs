// The shared loopback and the proxy. Every connection here goes to a loopback server that the test has made.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { codeOf, errorOf, tree, until } from '../support/scratch.mjs'
import { serve, serverOf } from './servers.mjs'
import { confined as test, latch, openWith, sh, testUnder } from './support.mjs'

const curl = (...args) => ['curl', '-sS', '--max-time', '30', ...args]
const fetched = async (handle, ...args) => (await handle.exec(curl(...args))).stdout

async function startServer(handle, ...args) {
  const { id } = await handle.exec(serverOf(...args), { background: true })
  await until(async () => (await handle.jobOutput(id)).stdout)
  return id
}

describe('a shared loopback', () => {
  const setUp = (files) => openWith('bubblewrap', files, { commands: { loopback: 'shared' } })

  test("belongs to one conversation or fork, and is not the host's", async () => {
    const { ws } = await setUp()
    const host = await serve()
    const run = await ws.startRun()
    const forks = [await ws.fork(), await ws.fork()]
    for (const [index, handle] of [run, ...forks].entries()) await startServer(handle, `server ${index}`)
    const next = await ws.startRun({ continues: (await ws.startRun({ continues: run.id })).id })
    const handles = [run, next, ...forks, await ws.startRun(), ws]
    const answers = await Promise.all(handles.map((handle) => fetched(handle, 'localhost:3000')))
    expect(answers).toEqual(['server 0', 'server 0', 'server 1', 'server 2', '', ''])
    expect(await fetched(run, host.url)).toBe('')
    expect(host.requests).toEqual([])
  })

  test('stays while it has a server, however many others come and go', async () => {
    const { ws } = await setUp()
    const run = await ws.startRun()
    await startServer(run, 'kept')
    for (let count = 0; count < 12; count++) await (await ws.startRun()).exec('true')
    expect(await fetched(run, 'localhost:3000')).toBe('kept')
  })

  test('is not the default, and the note names it', async () => {
    const { ws } = await openWith('bubblewrap')
    await startServer(ws, 'private')
    expect((await ws.exec(curl('localhost:3000'))).note).toContain("`commands.loopback: 'shared'`")
    expect(await codeOf(ws.forwardPort(3000))).toBe('invalid_argument')
  })

  test.for(['127.0.0.1', '::1'])('`forwardPort` opens a server on %s to the host, until it is closed', async (address) => {
    const { ws } = await setUp()
    const run = await ws.startRun()
    const { port, close } = await run.forwardPort(3000)
    await startServer(run, 'inside', 3000, address)
    // Or the next fetch could reuse this connection, which closing the port ends.
    expect(await (await fetch(`http://127.0.0.1:${port}`, { headers: { connection: 'close' } })).text()).toBe('inside')
    expect(await codeOf(run.forwardPort(3000, { hostPort: port }))).toBe('exists')
    await close()
    const again = await run.forwardPort(3000, { hostPort: port })
    await close()
    expect(await (await fetch(`http://127.0.0.1:${again.port}`)).text()).toBe('inside')
    await ws.close()
    await again.close()
  })

  test('a kept job passes to the next turn, with its scratch folder and its later changes', async () => {
    const { ws, dir } = await setUp({ '.gitignore': '*.log', 'a.log': 'precious' })
    const { wait, release } = latch()
    const first = await ws.startRun()
    const server = await startServer(first, 'kept')
    const script = `: > early; echo own > $TMPDIR/a; echo ready; ${wait}; cp $TMPDIR/a late; rm a.log`
    const { id } = await first.exec(sh(script), { background: true })
    await until(async () => (await first.jobOutput(id)).stdout)
    const scratch = first.getMounts().at(-1).path
    await first.end({ keepJobs: true })
    await first.end()

    const second = await ws.startRun({ continues: first.id })
    expect(await second.jobs()).toMatchObject([{ id: server, state: 'running' }, { id }])
    expect(await fetched(second, 'localhost:3000')).toBe('kept')
    expect(second.describe()).toContain(`Job ${server} is still running`)
    release()
    expect((await second.jobOutput(id, { waitMs: Infinity })).exitCode).toBe(0)
    await second.end()
    expect((await ws.jobOutput(server)).state).toBe('stopped')
    expect(fs.existsSync(scratch)).toBe(false)
    expect(fs.readFileSync(join(dir, 'late'), 'utf8')).toBe('own\n')
    await second.undo()
    expect(tree(dir)).toEqual({ '.gitignore': '*.log', 'a.log': 'precious', early: '' })
  })
})

describe.each(['private', 'shared'])('the proxy, with a %s loopback', (loopback) => {
  const setUp = (network) => openWith('bubblewrap', {}, { commands: { network, loopback } })

  test('passes HTTP and CONNECT to an allowed host, and nothing else', async () => {
    const [allowed, other] = [await serve(), await serve()]
    const { ws } = await setUp({ allow: [allowed.host] })
    expect(await fetched(ws, '-H', 'Host: other.test', `${allowed.url}/a?b`)).toBe('from the host')
    expect(await fetched(ws, '--proxytunnel', allowed.url)).toBe('from the host')
    expect(allowed.requests[0]).toMatchObject({ url: '/a?b', headers: { host: allowed.host } })

    for (const way of [[], ['--proxytunnel']])
      expect((await ws.exec(curl(...way, other.url))).blockedHosts).toEqual([other.host])
    expect(await fetched(ws, '--noproxy', '*', allowed.url)).toBe('')
    expect([allowed.requests.length, other.requests.length]).toEqual([2, 0])
  })

  test('a refusal reaches the model, and the host can repeat the command with `allowHosts`', async () => {
    const server = await serve()
    const { ws } = await setUp({ allow: [] })
    const command = curl('--noproxy', '', '--fail', server.url)
    const { text, data } = await ws.callTool('exec', { command })
    expect(text).toContain(`blocked connections to: ${server.host}`)
    expect(await ws.exec(command, { allowHosts: data.blockedHosts })).toMatchObject({ exitCode: 0, stdout: 'from the host' })
    expect(server.requests[0].headers).not.toHaveProperty('proxy-authorization')
    expect((await ws.exec(command)).exitCode).not.toBe(0)
  })
})

test('`deny` outranks `allow` and `allowHosts`', async () => {
  const server = await serve()
  const { ws } = await openWith('bubblewrap', {}, { commands: { network: { allow: ['127.0.0.1'], deny: [server.host] } } })
  const result = await ws.exec(curl(server.url), { allowHosts: [server.host] })
  expect(result).toMatchObject({ blockedHosts: [server.host], note: expect.stringContaining('network.deny') })
  expect(server.requests).toEqual([])
})

test('an allowed name that leads to the loopback is refused, unless a rule spells the address', async () => {
  const server = await serve()
  const { ws } = await openWith('bubblewrap', {}, { commands: { network: { allow: ['localhost'] } } })
  const command = curl('--noproxy', '', `localhost:${server.port}`)
  expect(await ws.exec(command)).toMatchObject({ blockedHosts: [`localhost:${server.port}`], note: expect.stringContaining('private address') })
  expect(server.requests).toEqual([])
  expect((await ws.exec(command, { allowHosts: [server.host] })).stdout).toBe('from the host')
})

test("a neighbour cannot use what one command was granted, and still reaches the conversation's servers", async () => {
  const server = await serve()
  const { ws } = await openWith('bubblewrap', {}, { commands: { preset: 'coding' } })
  const { id } = await ws.exec('echo "${http_proxy##*@}"; sleep 600', { background: true, allowHosts: [server.host] })
  const proxy = (await until(async () => (await ws.jobOutput(id)).stdout)).trim()
  expect(await fetched(ws, '--noproxy', '', '-x', proxy, '-o', '/dev/null', '-w', '%{http_code}', server.url)).toBe('407')
  expect(server.requests).toEqual([])
  await startServer(ws, 'inside')
  expect((await ws.exec(curl('127.0.0.1:3000'), { allowHosts: [server.host] })).stdout).toBe('inside')
})

test('a wait for its own server is not ended by the proxy, nor reported as blocked', async () => {
  const { ws } = await openWith('bubblewrap', {}, { commands: { preset: 'coding', network: { allow: [(await serve()).host] } } })
  const { id } = await ws.exec('until curl -s 127.0.0.1:3000; do echo waiting >&2; sleep 0.02; done; curl -s 0.0.0.0:3000', { background: true })
  await until(async () => (await ws.jobOutput(id)).stderr)
  await startServer(ws, 'up')
  const result = await ws.jobOutput(id, { waitMs: Infinity })
  expect([result.stdout, result.blockedHosts]).toEqual(['upup', undefined])
})

test('the usual variables name the proxy', async () => {
  const { ws } = await openWith('bubblewrap', {}, { commands: { network: { allow: [] } } })
  const { stdout } = await ws.exec(sh('echo $HTTPS_PROXY $http_proxy $NO_PROXY $NODE_USE_ENV_PROXY'))
  expect(stdout).toMatch(/^(http:\/\/127\.0\.0\.1:\d+) \1 localhost,0\.0\.0\.0,127\.0\.0\.1,::1 1\n$/)
})

testUnder('landlock')('a back end that cannot hold what was asked for runs nothing, but does without what the preset adds', async () => {
  const outcome = async (sandbox, commands, options) => codeOf((await openWith(sandbox, {}, { commands })).ws.exec('true', options))
  for (const sandbox of ['landlock', 'none']) {
    expect(await outcome(sandbox, { network: { allow: ['example.test'] } })).toBe('sandbox_unavailable')
    expect(await outcome(sandbox, { preset: 'coding' })).toBe('ok')
  }
  expect(await outcome('landlock', { loopback: 'shared' })).toBe('sandbox_unavailable')
  expect(await outcome('landlock', { preset: 'coding' }, { allowHosts: ['example.test'] })).toBe('sandbox_unavailable')
})

test.for([{ network: ['a.test'] }, { network: {} }, { network: { allow: ['*'] } }, { loopback: 'host' }, { preset: 'writing' }, { hide: 'a' }])(
  'the policy %j is refused',
  async (commands) => {
    const error = await errorOf(openWith('bubblewrap', {}, { commands }))
    expect(error).toMatchObject({ code: 'invalid_config', message: expect.stringContaining(Object.keys(commands)[0]) })
  },
)
