import { once } from 'node:events'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { inClaude, payloads } from '../support/claude.mjs'
import { project, start } from '../support/cli.mjs'
import { needs } from '../support/disks.mjs'
import { PACKAGE, populate, tree } from '../support/scratch.mjs'

const FILES = { 'a.txt': 'one\ntwo\n', 'old.txt': 'old\n', '.env': 'TOKEN=s3cret\n' }
const DENIED = { hookSpecificOutput: { permissionDecision: 'deny' } }
const TROUBLE = { systemMessage: expect.stringContaining('mountkeep may not have') }

function hooked(files = {}) {
  const made = project({ ...FILES, ...files })
  /** The reply to one event, from a process that starts outside the project. It must exit with 0. */
  async function send(input, args = [], env = {}) {
    const line = [join(PACKAGE, 'dist/cli/main.js'), 'hook', ...args]
    const { child, ended } = start(process.execPath, line, { cwd: made.root, env: { ...made.env, ...env } })
    if (input !== undefined) child.stdin.end(typeof input === 'string' ? input : JSON.stringify(input))
    const { code, stdout, stderr } = await ended
    expect(code, stderr).toBe(0)
    return JSON.parse(stdout)
  }
  const on = payloads(made.dir)
  const setUp = (...args) => made.json('hook', '--settings', ...args)
  return { ...made, send, on, setUp, readSecret: on.pre('Read', { file_path: join(made.dir, '.env') }) }
}

test("with the printed settings, Claude's own program is refused a secret, and its turn is undone", async (ctx) => {
  const { dir, env, cli, json, setUp } = hooked({ 'AGENTS.md': 'Use tabs.\n', 'CLAUDE.md': 'Be brief.\n' })
  populate(dir, { '.claude/settings.local.json': JSON.stringify(await setUp('--exclude', '.env')) })
  const before = tree(dir)
  const scripts = {
    'Use digits.': [
      ['Read', { file_path: join(dir, 'a.txt') }],
      ['Edit', { file_path: join(dir, 'a.txt'), old_string: 'two', new_string: '2' }],
      ['Bash', { command: 'rm old.txt' }],
      ['Read', { file_path: join(dir, '.env') }],
    ],
  }
  const options = { cwd: dir, env: { XDG_STATE_HOME: env.XDG_STATE_HOME } }
  const { results, heard, everything } = await inClaude(ctx, { way: 'settings', home: env.HOME, options, scripts })
  expect(results.map((result) => result.is_error === true)).toEqual([false, false, false, true])
  expect(everything).not.toContain('s3cret')
  expect(heard).toContain('Use tabs.')
  expect(tree(dir)).toEqual({ ...before, 'a.txt': 'one\n2\n', 'old.txt': undefined })
  expect((await json('runs')).runs).toMatchObject([{ agent: 'claude', goal: 'Use digits.', endedAt: expect.any(Number) }])
  expect(await cli('undo', '--yes')).toMatchObject({ code: 0 })
  expect(tree(dir)).toEqual(before)
})

test('turns are linked across processes, and the next hears of an undo', async () => {
  const { dir, cli, json, on, send, setUp } = hooked({ 'sub/AGENTS.md': 'Use tabs.\n', 'sub/b.txt': '' })
  await setUp()
  for (const input of [on.prompt(), on.pre('Bash')]) expect(await send(input)).toEqual({})
  populate(dir, { 'a.txt': 'one\n2\n' })
  for (const input of [on.failed('Bash'), on.event('Stop'), on.event('Notification')]) expect(await send(input)).toEqual({})
  await cli('undo', '--yes')
  expect((await send(on.prompt())).hookSpecificOutput.additionalContext).toContain('-2\n+two')
  const read = on.post('Read', { file_path: 'sub/b.txt' })
  expect(await send(read, ['--no-instructions'])).toEqual({})
  expect((await send(read)).hookSpecificOutput.additionalContext).toContain('Use tabs.')
  expect((await json('runs')).runs).toMatchObject([{ id: '2-s', continues: '1-s' }, { id: '1-s' }])
})

test("it finds the workspace after Claude's cd, and reads ~ as Claude does", async () => {
  const { root, dir, on, send, setUp, readSecret } = hooked()
  await setUp('--exclude', '/.env')
  expect(await send({ ...readSecret, cwd: root }, [], { CLAUDE_PROJECT_DIR: dir })).toMatchObject(DENIED)
  expect(await send(on.pre('Read', { file_path: '~/../app/.env' }))).toMatchObject(DENIED)
})

test('set-up takes the first snapshot, and its settings carry the flags', async () => {
  const { root, dir, cliIn, json, send, readSecret } = hooked()
  const store = join(root, 'my store')
  const { stdout } = await cliIn(root, 'hook', dir, '--settings', '--exclude=.env', '--store=my store', '--wait=30', '--no-instructions')
  const [hook] = JSON.parse(stdout).hooks.PreToolUse[0].hooks
  expect(hook.command).toContain(` hook --store '${store}' --wait 30 --no-instructions`)
  expect(hook.timeout).toBeGreaterThan(30)
  expect((await json('status', '--store', store)).mounts).toMatchObject([{ fileCount: 2 }])
  expect(await send(readSecret, ['--store', store])).toMatchObject(DENIED)
})

test('a terminal gets the settings unasked, and the home folder is taken only by name', async (ctx) => {
  const { env, cliIn, terminal } = hooked()
  expect(await cliIn(env.HOME, 'hook', '--settings')).toMatchObject({ code: 2, stdout: '' })
  needs(ctx, 'script')
  expect(await terminal(['hook']).ended).toMatchObject({ code: 0, screen: expect.stringContaining('"PreToolUse"') })
})

test("a host's rules are never replaced", async () => {
  const { dir, cli, host, on, send, setUp, readSecret } = hooked()
  await host('await ws.sync()', { exclude: ['.env'] })
  await setUp(dir)
  expect((await cli('hook', '--settings', '--exclude', '.env')).code).toBe(0)
  const refused = await cli('hook', '--settings', '--exclude', 'a.txt')
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('keeps its folders and rules') })
  expect((await send(on.prompt(), [dir, '--exclude', 'a.txt'])).systemMessage).toContain('do not count')
  expect(await send(readSecret)).toMatchObject(DENIED)
})

test('a bad payload blocks nothing', async () => {
  const { on, send, setUp } = hooked()
  await setUp()
  for (const input of ['', '{"s3cret', 'null', '[]', { ...on.prompt(), session_id: 7 }, on.event('PreToolUse')]) {
    expect(await send(input)).toEqual(TROUBLE)
  }
  // Standard input that never ends.
  expect(await send(undefined, ['--wait', '1'])).toEqual(TROUBLE)
})

test('a mistyped command never exits with the 2 that would block Claude', async () => {
  const { cli } = hooked()
  for (const args of [['--exlude'], ['--wait', 'soon'], ['a', 'b']]) expect((await cli('hook', ...args)).code).toBe(1)
  expect((await cli('hook', '--settings', '--exlude')).code).toBe(2)
})

test('with no workspace it says so once for each prompt, and makes none', async () => {
  const { env, on, send } = hooked()
  expect((await send(on.prompt())).systemMessage).toContain('no workspace')
  expect(await send(on.pre('Bash'))).toEqual({})
  expect(existsSync(env.XDG_STATE_HOME)).toBe(false)
})

test('a busy or damaged store blocks nothing', async (ctx) => {
  needs(ctx, 'flock')
  const { host, on, send } = hooked()
  const store = await host('return ws.store')
  const { child, ended } = start('flock', ['-o', join(store, 'mountkeep-local/lock'), 'sh', '-c', 'echo held; read line'])
  await once(child.stdout, 'data')
  const started = Date.now()
  expect((await send(on.pre('Bash'), ['--wait', '1'])).systemMessage).toContain('No answer in 1 s')
  expect(Date.now() - started).toBeLessThan(15_000)
  child.stdin.end()
  await ended
  expect(await send(on.pre('Bash'))).toEqual({})
  writeFileSync(join(store, 'mountkeep-format'), '999\n')
  expect(await send(on.pre('Bash'), ['--store', store])).toEqual(TROUBLE)
})
