// What the MCP server takes from its client, and from a host that has the same store.
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import { project } from '../support/cli.mjs'
import { inChild, populate } from '../support/scratch.mjs'

const call = async (client, name, input) => {
  const { isError, content } = await client.callTool({ name, arguments: input })
  return { isError, text: content[0].text }
}

test("with no folder named it serves the client's roots, and follows them", async () => {
  const { root, env, connect } = project()
  populate(root, { 'one/a.txt': 'first', 'one/.env': 'secret', 'two/b.txt': 'second' })
  let roots = ['one', 'absent']
  const client = await connect(['--exclude', '.env'], { cwd: env.HOME, capabilities: { roots: { listChanged: true } } })
  client.setRequestHandler('roots/list', () => ({ roots: roots.map((name) => ({ uri: pathToFileURL(join(root, name)).href })) }))
  expect(await call(client, 'read', { path: 'one/a.txt' })).toEqual({ isError: false, text: expect.stringMatching(/first[^]*one\//) })
  expect((await call(client, 'read', { path: 'one/.env' })).isError).toBe(true)

  roots = ['two']
  await client.notification({ method: 'notifications/roots/list_changed' })
  await client.ping()
  expect((await call(client, 'read', { path: 'one/a.txt' })).isError).toBe(true)
  expect((await call(client, 'read', { path: 'two/b.txt' })).text).toContain('second')
})

test('once all roots are withdrawn, the current folder is not served in their place', async () => {
  const { dir, connect } = project({ 'a.txt': 'first' })
  const roots = [{ uri: pathToFileURL(dir).href }]
  const client = await connect([], { capabilities: { roots: { listChanged: true } } })
  client.setRequestHandler('roots/list', () => ({ roots }))
  await client.listTools()
  roots.pop()
  await client.notification({ method: 'notifications/roots/list_changed' })
  await client.ping()
  await expect(call(client, 'read', { path: 'app/a.txt' })).rejects.toThrow('withdrawn')
})

test('what a person has undone comes with the next result', async () => {
  const { connect, cli } = project({ 'a.txt': 'teh\n' })
  const client = await connect()
  await call(client, 'edit', { path: 'app/a.txt', oldString: 'teh', newString: 'the' })
  await cli('undo', '--yes')
  expect((await call(client, 'ls', {})).text).toMatch(/rejected-changes[^]*\n-the\n/)
})

test('a root that is repeated or cannot be reached does not spoil the others', async () => {
  const { dir, env, connect } = project({ 'a.txt': 'first' })
  const uri = pathToFileURL(dir).href
  const uris = [uri, `${uri}/`, `${uri}/a.txt/below`, `${uri}%2Fescaped`]
  const client = await connect([], { cwd: env.HOME, capabilities: { roots: {} } })
  client.setRequestHandler('roots/list', () => ({ roots: uris.map((it) => ({ uri: it })) }))
  expect((await call(client, 'ls', {})).text).toMatch(/^app\/ \(read-write\)\n\n/)
})

test.each([[['.'], ['two']], [[], []]])('with the folders %j and the roots %j, it serves the current folder', async (folders, roots) => {
  const { root, connect } = project({ 'a.txt': 'first' })
  populate(root, { 'two/b.txt': 'second' })
  const client = await connect(folders, { capabilities: { roots: {} } })
  client.setRequestHandler('roots/list', () => ({ roots: roots.map((name) => ({ uri: pathToFileURL(join(root, name)).href })) }))
  expect((await call(client, 'ls', {})).text).toMatch(/^app\/ \(read-write\)($|\n\n)/)
})

test('listing the tools starts no run', async () => {
  const { connect, json } = project()
  await (await connect()).listTools()
  expect(await json('runs')).toEqual({ runs: [] })
})

test('--protect lets a file be read and not changed', async () => {
  const client = await project({ 'a.lock': 'locked' }).connect(['--protect', '*.lock'])
  expect((await call(client, 'read', { path: 'app/a.lock' })).isError).toBe(false)
  expect((await call(client, 'write', { path: 'app/a.lock', content: '' })).isError).toBe(true)
})

test('an instruction file comes once, with the first result that touches its folder', async () => {
  const client = await project({ 'a.txt': 'a', 'sub/b.txt': 'b', 'sub/AGENTS.md': 'Use tabs.' }).connect()
  const texts = []
  for (const path of ['a.txt', 'sub/b.txt', 'sub/b.txt']) texts.push((await call(client, 'read', { path: `app/${path}` })).text)
  expect(texts.map((text) => text.includes('Use tabs.'))).toEqual([false, true, false])
})

test("a host's name, rules and settings hold for the server, and outlive it", async () => {
  const { root, dir, env, connect, json } = project({ '.env': 'secret', 'a.txt': 'a', 'b.txt': 'b' })
  const config = { mounts: [{ name: 'work', path: dir, exclude: ['.env'] }], forkDirectory: join(root, 'forks') }
  const store = await inChild('const ws = await Workspace.open(input); await ws.close(); return ws.store', { input: config, env })
  const client = await connect(['--exclude', 'b.txt'])
  const refused = await Promise.all(['a.txt', '.env', 'b.txt'].map((name) => call(client, 'read', { path: `work/${name}` })))
  expect(refused.map(({ isError }) => isError)).toEqual([false, true, true])
  await client.close()

  expect(await json('mounts')).toMatchObject([{ name: 'work' }])
  const later = "const ws = await Workspace.open(input); return [await codeOf(ws.read('work/b.txt')), (await ws.fork()).directories.work]"
  expect(await inChild(later, { input: { store }, env })).toEqual(['ok', expect.stringContaining(config.forkDirectory)])
})

test("an earlier server's flags do not outlive it", async () => {
  const { connect } = project({ 'a.txt': 'a' })
  await (await connect(['--read-only'])).close()
  expect((await call(await connect(), 'write', { path: 'app/new.txt', content: '' })).isError).toBe(false)
})
