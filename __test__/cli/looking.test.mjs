import { execFileSync } from 'node:child_process'
import { readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { git, GIT_ENV, populate, tree } from '../support/scratch.mjs'
import { project, projectWithRun } from '../support/cli.mjs'

describe('finding the workspace', () => {
  test('from a subfolder, through a link, and by --store from anywhere', async () => {
    const { root, dir, cliIn, host } = await projectWithRun()
    symlinkSync(dir, join(root, 'link'))
    const store = await host('return ws.store')
    for (const [cwd, ...flags] of [[join(dir, 'src')], [join(root, 'link')], [root, '--store', store]]) {
      expect((await cliIn(cwd, 'status', ...flags)).stdout).toContain(store)
    }
  })

  test('the innermost mount wins', async () => {
    const { dir, cliIn, host } = await projectWithRun()
    const inner = await host('return ws.store', { name: 'inner', path: join(dir, 'src') })
    expect((await cliIn(join(dir, 'src'), 'status')).stdout).toContain(inner)
    expect((await cliIn(dir, 'status')).stdout).not.toContain(inner)
  })

  test('with none, it says how to get one and creates nothing', async () => {
    const { root, cli } = project()
    expect(await cli('status')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/No workspace holds[^]*--store/),
    })
    expect(await cli('status', '--store', 'typo')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no store at "typo"'),
    })
    expect(tree(root)).toEqual({ 'app/': '', 'home/': '' })
  })
})

test('looking adds no version, although the mount is watched and the disk has changed', async () => {
  const { dir, cli, host } = await projectWithRun()
  const store = await host('return ws.store')
  populate(dir, { 'mine.txt': 'mine\n' })
  const before = git(store, 'for-each-ref')
  for (const command of ['status', 'log', 'runs', 'forks', 'mounts', 'diff']) expect((await cli(command)).code).toBe(0)
  expect(git(store, 'for-each-ref')).toBe(before)
})

test("--json is the method's own result", async () => {
  const { json, host } = await projectWithRun()
  const expected = await host(`
    const run = await ws.openRun('turn-1')
    return [await ws.runs(), await ws.log(), ws.getMounts(), await ws.forks(), await run.diff(), await run.facts(), await ws.capabilities()]`)
  const printed = []
  for (const args of [['runs'], ['log'], ['mounts'], ['forks'], ['diff'], ['runs', 'turn-1'], ['doctor']])
    printed.push(await json(...args))
  expect(printed).toEqual(expected)
})

test('a run shows its tally wherever it appears', async () => {
  const { cli } = await projectWithRun()
  for (const args of [['status'], ['runs'], ['runs', 'turn'], ['log'], ['diff'], ['undo', '--dry-run']]) {
    const { stdout, stderr } = await cli(...args)
    expect(stdout + stderr, args.join(' ')).toMatch(/turn-1.*1 created, 1 modified/)
  }
})

test('a list that was cut says so', async () => {
  const { cli, json } = await projectWithRun()
  expect((await cli('log', '-n', '1')).stderr).toContain('--limit all')
  expect((await json('log', '-n', '1')).versions).toHaveLength(1)
  expect((await cli('log', '-n', 'all')).stderr).toBe('')
})

test('a piped diff is a patch that git applies, CRLF included', async () => {
  const { root, cli, host } = project({ 'dos.txt': 'a\r\nb\r\n' })
  await host(`await (await ws.startRun()).edit('app/dos.txt', 'b', 'c')`)
  execFileSync('git', ['apply', '--reverse'], {
    cwd: root,
    env: GIT_ENV,
    input: (await cli('diff')).stdout,
    stdio: 'pipe',
  })
  expect(tree(join(root, 'app'))).toEqual({ 'dos.txt': 'a\r\nb\r\n' })
})

test('diff takes a run or versions, and narrows to a path', async () => {
  const { cli, json } = await projectWithRun()
  const [, edited, first] = (await json('log')).versions.map(({ id }) => id.slice(0, 12))
  const paths = async (...args) => (await json('diff', ...args)).map(({ path }) => path)
  expect(await paths(first)).toEqual(['app/new.txt', 'app/src/a.txt'])
  expect(await paths(first, edited)).toEqual(['app/src/a.txt'])
  expect(await paths('turn-1', '--path', 'src')).toEqual(['app/src/a.txt'])
  expect((await cli('diff', '--stat')).stdout).toContain('2 files, +2 -1')
  expect((await cli('diff', 'new.txt')).stderr).toContain('mountkeep diff --path new.txt')
})

describe('typed paths', () => {
  const messages = async ({ cliIn }, cwd, path) =>
    JSON.parse((await cliIn(cwd, 'log', path, '--run', 'turn-1', '--json')).stdout).versions.map(
      ({ message }) => message,
    )

  test('are relative, absolute or workspace paths, of files that may be gone', async () => {
    const made = await projectWithRun()
    const src = join(made.dir, 'src')
    rmSync(join(src, 'a.txt'))
    for (const path of ['a.txt', '.', '../src/a.txt', 'app/src/a.txt', join(src, 'a.txt')]) {
      expect(await messages(made, src, path), path).toEqual(['edit app/src/a.txt'])
    }
  })

  test('reach a folder that has the name of its mount', async () => {
    const made = project()
    await made.host(`await (await ws.startRun({ id: 'turn-1' })).write('app/app/x.txt', 'x')`)
    for (const path of ['app/x.txt', 'app/app/x.txt'])
      expect(await messages(made, made.dir, path), path).toEqual(['write app/app/x.txt'])
  })

  test('are refused outside every mount', async () => {
    const { cli } = await projectWithRun()
    expect(await cli('log', '../home')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("none of this workspace's mounts"),
    })
  })
})

describe('usage', () => {
  test.each([
    'stauts',
    'undo --bogus',
    'undo --prefer mine',
    'restore',
    'log -n 0',
    'forks mrege x',
    'mounts move app 0',
    'gc --max-size lots',
    'gc --keep-days 1',
    'mcp . --config c.json',
    'mcp --deny rm',
    'mcp --store missing',
  ])('"%s" exits with 2', async (line) => {
    expect(await project().cli(...line.split(' '))).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/\w/),
    })
  })

  test('every command has help with examples', async () => {
    const { cli } = project()
    const { code, stdout } = await cli('--help')
    const commands = [...stdout.split('Commands:')[1].matchAll(/^ {2}(?!help|mountkeep)(\w+)/gm)].map(
      ([, name]) => name,
    )
    expect({ code, count: commands.length }).toEqual({ code: 0, count: 21 })
    for (const name of commands) expect((await cli(name, '--help')).stdout).toContain(`Examples:\n  mountkeep ${name}`)
  })

  test('doctor needs no workspace and makes none', async () => {
    const { root, cli } = project()
    expect(await cli('doctor')).toMatchObject({ code: 0, stdout: expect.stringMatching(/File tools.*\nCommands/) })
    expect(readdirSync(root).sort()).toEqual(['app', 'home'])
  })

  test('a reader that leaves early is no failure', async () => {
    const { child, ended } = (await projectWithRun()).launch(['log'])
    child.stdout.destroy()
    expect(await ended).toMatchObject({ code: 0, stderr: '' })
  })
})
