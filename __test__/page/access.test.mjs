// The page lets nobody else in, and sends nothing that a mount leaves out.
import { readdirSync, readFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { createHandler } from 'mountkeep/ui'
import { expect, test } from 'vitest'
import { project, projectWithRun, start } from '../support/cli.mjs'
import { posix, sandboxed } from '../support/platform.mjs'
import { open, PACKAGE, populate, scratch, until } from '../support/scratch.mjs'
import { button, confirm, demo, serve, visit } from './support.mjs'

function send({ port, token }, name, { input = { limit: 10 }, method = 'POST', ...headers } = {}) {
  return new Promise((resolve, reject) => {
    const options = { host: '127.0.0.1', port, method, path: `/${name}`, headers: { authorization: `Bearer ${token}`, ...headers } }
    request(options, async (response) => resolve({ status: response.statusCode, headers: response.headers, body: await text(response) }))
      .on('error', reject)
      .end(method === 'POST' ? JSON.stringify(input) : undefined)
  })
}

test('a call needs the token, a loopback name and its own origin', async () => {
  const server = await demo()
  const status = async (...args) => (await send(server, ...args)).status
  expect(await status('overview', { origin: `http://127.0.0.1:${server.port}` })).toBe(200)
  for (const authorization of ['', 'Bearer ', `Bearer ${(await serve(server.ws)).token}`]) expect(await status('overview', { authorization })).toBe(401)
  for (const host of ['example.invalid', 'localhost.example.invalid', 'not-localhost']) expect(await status('overview', { host })).toBe(403)
  for (const origin of ['null', 'http://127.0.0.1:1', 'http://example.invalid']) expect(await status('overview', { origin })).toBe(403)
  expect([await status('constructor'), await status('overview', { method: 'GET' }), await status('../package.json', { method: 'GET' })]).toEqual([404, 404, 404])
  expect(await status('page.js')).toBe(404)
  const proxied = await serve(server.ws, { hosts: ['example.invalid'] })
  for (const [host, expected] of [['example.invalid', 200], ['other.invalid', 403]]) expect((await send(proxied, 'overview', { host })).status).toBe(expected)

  const page = await send(server, '', { method: 'GET', authorization: '' })
  expect(page.headers['content-security-policy'].split('; ')).toEqual(["default-src 'none'", "script-src 'self'", "style-src 'self'", "connect-src 'self'",
    'img-src data:', "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"])
  expect(page.headers).toMatchObject({ 'cross-origin-opener-policy': 'same-origin', 'cross-origin-resource-policy': 'same-origin',
    'x-content-type-options': 'nosniff', 'referrer-policy': 'same-origin', 'cache-control': 'no-store' })
  expect(page.body).not.toContain(server.token)
})

test('a call needs to come from this machine, whatever name it gives', async () => {
  const handler = createHandler((await demo()).ws)
  const statusFrom = (remoteAddress) => new Promise((resolve) => {
    handler({ method: 'GET', url: '/', headers: { host: 'localhost' }, socket: { remoteAddress } }, { writeHead: (status) => ({ end: () => resolve(status) }) })
  })
  const addresses = ['127.0.0.1', '::1', '::ffff:127.0.0.1', '192.0.2.1', '192.0.127.1', '2001:db8::1', undefined]
  expect(await Promise.all(addresses.map(statusFrom))).toEqual([200, 200, 200, 403, 403, 403, 403])
})

test('a wrong token is explained, and a right one leaves the address bar and outlives a reload', async (ctx) => {
  const { url } = await demo()
  const page = await visit(ctx, url.replace(/#.*/, '#wrong'))
  await page.getByText('no valid token').waitFor()
  await page.goto(url)
  await button(page, 'Reject all').waitFor()
  expect(page.url()).not.toContain('#')
  await page.reload()
  await button(page, 'Reject all').waitFor()
})

test('what a mount leaves out is in no answer, though a run wrote it before the rule', async () => {
  const [dir, store] = [scratch({ 'private/inner/a': '', 'open/a': '' }), join(scratch(), 'store')]
  const before = await open({ store, mounts: [{ name: 'work', path: dir }] })
  const run = await before.startRun()
  await run.write('work/private/hidden-name', 'hidden-text\n')
  await before.close()
  const server = await serve(await open({ store, mounts: [{ name: 'work', path: dir, exclude: ['priv*'] }] }))
  const [subject, path] = [{ runs: [run.id] }, 'work/private/hidden-name']
  const calls = [['overview', { limit: 10 }], ['changedFiles', subject], ['facts', run], ['preview', { kind: 'undo', ...subject }],
    ['browse', { path: dir }], ['browse', { path: join(dir, 'private') }], ['fileReview', { subject, path }], ['sides', { path }]]
  for (const [name, input] of calls) {
    const { body } = await send(server, name, { input })
    expect(body, name).not.toMatch(JSON.stringify(input).includes('private') ? /hidden-text|inner/ : /hidden|private/)
  }
})

posix("the command serves beside a host, and shows that host's later turns", async (ctx) => {
  const { launch, host, read } = await projectWithRun()
  const { child, output, ended } = launch(['ui', '--no-open'])
  const page = await visit(ctx, await until(() => /^http:\/\/127\.0\.0\.1:\S+/.exec(output.stdout)?.[0]))
  await button(page, /Use digits/).waitFor()
  await host("await (await ws.startRun({ goal: 'Later' })).write('app/new.txt', 'later\\n')")
  await button(page, /Later/).click()
  await button(page, 'Reject turn').click()
  await confirm(page)
  expect(read('new.txt')).toBe('new\n')
  child.kill('SIGINT')
  expect((await ended).code).toBe(0)
})

test('a port that is taken is refused', async () => {
  const [{ cli }, { port }] = [await projectWithRun(), await demo()]
  expect(await cli('ui', '--no-open', '--port', `${port}`)).toMatchObject({ code: 1, stderr: expect.stringContaining('Name another') })
})

sandboxed("the browser is opened with no token in an argument, and a command with the host's network cannot read it", async () => {
  const { root, dir, env } = project({ 'a.txt': 'a' })
  const store = join(root, 'store')
  const ws = await open({ store, mounts: [{ name: 'app', path: dir }], commands: { allow: 'any', shell: true, network: true } })
  const opener = { content: '#!/bin/sh\nprintf %s "$1" > "$0.said"\n', mode: 0o755 }
  populate(root, { 'bin/xdg-open': opener, 'bin/open': opener })
  const args = [join(PACKAGE, 'dist/cli/main.js'), 'ui', '--store', store]
  const { child, output, ended } = start(process.execPath, args, { env: { ...env, PATH: join(root, 'bin') } })
  const said = await until(() => readdirSync(join(root, 'bin')).find((name) => name.endsWith('.said')))
  const doorway = await until(() => readFileSync(join(root, 'bin', said), 'utf8'))
  const [address, token] = (await until(() => output.stdout)).trim().split('#')
  expect(readFileSync(doorway, 'utf8')).toContain(token)

  const { stdout } = await ws.exec(`cat '${doorway}' /proc/${child.pid}/cmdline /proc/${child.pid}/environ; curl -s --noproxy '*' ${address}`)
  expect(stdout).toContain('page.js')
  expect(stdout + doorway).not.toContain(token)
  child.kill('SIGTERM')
  await ended
  expect(readdirSync(store).filter((name) => name.endsWith('.html'))).toEqual([])
})

posix('the demo prints an address that answers, and leaves nothing behind', async () => {
  const temporary = scratch()
  const { child, output, ended } = start(process.execPath, ['examples/page.mjs'], { cwd: PACKAGE, env: { ...process.env, TMPDIR: temporary } })
  const [, port, token] = await until(() => /:(\d+)\/review\/#(\S+)/.exec(output.stdout))
  expect((await send({ port, token }, 'review/overview')).body).toContain('Add discounts')
  child.kill('SIGINT')
  expect([(await ended).code, readdirSync(temporary)]).toEqual([0, []])
})
