// A shell, a terminal, open input, and output into a file.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { codeOf, errorOf, open, scratch, tree, until } from '../support/scratch.mjs'
import { anyConfined, BACK_ENDS, BEST, confined, openWith, sh, testUnder } from './support.mjs'

describe('a shell', () => {
  anyConfined('runs a string, and leaves an argv as text', async () => {
    const { ws } = await openWith(BEST, { 'x/a': '' }, { commands: { shell: true } })
    const run = await ws.startRun()
    const script = 'cd x && [[ -e a ]] && { ls; echo late >&2; } 2>&1 | tail -n 2'
    expect(await run.exec(script)).toMatchObject({ exitCode: 0, stdout: 'a\nlate\n' })
    expect((await run.exec(['echo', '$HOME', '*'])).stdout).toBe('$HOME *\n')
    expect((await run.facts()).facts[0].text).toBe(script)
    expect(run.tools().find(({ name }) => name === 'exec').description).toContain('bash')
    expect(await codeOf(run.exec(' '))).toBe('invalid_argument')
  })

  anyConfined('holds `deny` against the commands that a script spells out', async () => {
    const { ws } = await openWith(BEST, {}, { commands: { preset: 'coding', deny: [['touch', 'no']] } })
    const scripts = ['touch no', 'true && A=1 touch "no" x', 'if true; then touch no; fi', 'echo $(touch no)', 'touch now']
    expect(await Promise.all(scripts.map((it) => codeOf(ws.exec(it))))).toEqual([...Array(4).fill('command_not_allowed'), 'ok'])
  })

  anyConfined('is off unless any command is allowed, and the refusal names `sh -c` where that would work', async () => {
    const refusal = async (commands) => (await errorOf((await openWith(BEST, {}, { commands })).ws.exec('a && b'))).message
    expect(await refusal({})).toContain('sh -c')
    expect(await refusal({ preset: 'coding', shell: false })).toContain('sh -c')
    expect(await refusal({ preset: 'coding', allow: [['git']] })).not.toContain('sh -c')
    expect(await codeOf(openWith(BEST, {}, { commands: { shell: true, allow: [['git']] } }))).toBe('invalid_config')
  })
})

describe.each([...BACK_ENDS, 'none'])('under %s', (sandbox) => {
  const test = testUnder(sandbox)
  const showing = (ws, id, text) => until(async () => (await ws.jobOutput(id)).screen.includes(text))

  test('a terminal is a real one, and its screen is plain text', async () => {
    const { ws } = await openWith(sandbox)
    const script = String.raw`test -t 0 -a -t 1 -a -t 2 && stty size < /dev/tty; printf 'old\r\033[31mnew\033[0m é'`
    const result = await ws.exec(sh(script), { terminal: { columns: 90, rows: 30 } })
    expect(result).toMatchObject({ exitCode: 0, screen: '30 90\nnew é', stdout: expect.stringContaining('\x1b[31m') })
  })

  test('all of its output arrives, although the program ends at once', async () => {
    const { ws } = await openWith(sandbox)
    for (let round = 0; round < 10; round++)
      expect((await ws.exec('seq 5000', { terminal: true })).stdout).toHaveLength(28_893)
  })

  test('it takes keys, Ctrl-C and a new size', async () => {
    const { ws } = await openWith(sandbox)
    const script = `process.on('SIGINT', () => console.log('caught'))
      process.stdout.on('resize', () => console.log('columns', process.stdout.columns))
      process.stdin.on('data', (line) => console.log('got', String(line).trim())).on('end', () => process.exit(7))
      console.log('ready')`
    const { id } = await ws.exec([process.execPath, '-e', script], { terminal: true, background: true })
    await showing(ws, id, 'ready')
    await ws.jobInput(id, '\x03')
    await showing(ws, id, 'caught')
    await ws.jobResize(id, { columns: 50, rows: 20 })
    await showing(ws, id, 'columns 50')
    await ws.jobInput(id, 'last', { end: true })
    expect(await ws.jobOutput(id, { waitMs: Infinity })).toMatchObject({ exitCode: 7, screen: expect.stringContaining('got last') })
    expect(await codeOf(ws.jobInput(id, 'more'))).toBe('closed')
  })

  test('it answers a program that asks where the cursor is', async () => {
    const { ws } = await openWith(sandbox)
    const script = String.raw`stty raw -echo; printf 'ab\033[6n'; head -c 6 | tail -c 4`
    expect((await ws.exec(sh(script), { terminal: true })).screen).toBe('ab1;3R')
  })

  test('`interactive` keeps a pipe open, in the order of the calls', async () => {
    const { ws } = await openWith(sandbox)
    const { id } = await ws.exec('cat | tr a-z A-Z', { interactive: true, background: true, stdin: 'first ' })
    const numbers = [...Array(50).keys()].map((number) => `${number} `)
    await Promise.all([...numbers.map((text) => ws.jobInput(id, text)), ws.jobInput(id, Buffer.from('last'), { end: true })])
    const result = await ws.jobOutput(id, { waitMs: Infinity })
    expect(result).toMatchObject({ exitCode: 0, stdout: `FIRST ${numbers.join('')}LAST` })
    expect(result.screen).toBeUndefined()
  })

  test('`stdoutTo` writes a file that is undone like any other', async () => {
    const { ws, dir } = await openWith(sandbox, { old: 'before' })
    const run = await ws.startRun()
    const name = 'new dir/$(x) "a".txt'
    expect(await run.exec('seq 100000 | tail -n 50000', { stdoutTo: `work/${name}` })).toMatchObject({
      exitCode: 0,
      stdout: '',
      changes: [{ path: `work/${name}`, kind: 'created' }],
    })
    expect(fs.statSync(join(dir, name)).size).toBe(300_001)
    expect((await run.exec(sh('echo out; echo err >&2'), { stdoutTo: 'work/old' })).stderr).toBe('err\n')
    await run.undo()
    expect(tree(dir)).toEqual({ old: 'before' })
  })
})

confined('`stdoutTo` takes any size, and what it overwrites outside history comes back', async () => {
  const files = { '.gitignore': '*.log', 'a.log': 'before' }
  const { ws, dir } = await openWith('bubblewrap', files)
  const run = await ws.startRun()
  await run.exec('head -c 100000000 /dev/zero', { stdoutTo: 'work/big' })
  expect(fs.statSync(join(dir, 'big')).size).toBe(100_000_000)
  expect((await run.exec('echo x', { stdoutTo: 'work/a.log' })).displaced).toEqual({ kept: 1, lost: 0 })
  await run.undo()
  expect(tree(dir)).toEqual(files)
})

anyConfined('bad options are refused, and nothing runs', async () => {
  const files = { '.env': 'secret', 'out/kept': '', 'out/link': { link: '../.env' }, 'out/hook': '' }
  const dir = scratch(files)
  const ws = await open({ mounts: [{ name: 'work', path: dir, exclude: ['.env'], protect: ['hook'] }], commands: { allow: 'any' } })
  const run = await ws.startRun({ commandAccess: { write: ['work/out'] } })
  const refusals = [
    [{ stdoutTo: 'work/.env' }, 'outside_include'],
    [{ stdoutTo: 'work/a' }, 'read_only'],
    [{ stdoutTo: 'work/out/hook' }, 'read_only'],
    [{ stdoutTo: 'work/out' }, 'directory'],
    [{ stdoutTo: 'work/out/link' }, 'symlink'],
    [{ stdoutTo: 'work/.git/config' }, 'reserved'],
    [{ terminal: { columns: 0, rows: 5 } }, 'invalid_argument'],
    [{ terminal: 'yes' }, 'invalid_argument'],
    [{ allowHosts: ['https://example.test'] }, 'invalid_argument'],
  ]
  for (const [options, code] of refusals) expect(await codeOf(run.exec('touch out/ran', options)), JSON.stringify(options)).toBe(code)
  expect(await codeOf(run.exec('true | touch out/ran', { terminal: true }))).toBe('invalid_argument')
  expect(tree(dir)).toEqual(files)

  const plain = await run.exec('sleep 600', { background: true })
  const deaf = await run.exec('sleep 600', { background: true, interactive: true })
  expect(await codeOf(run.jobInput(plain.id, 'a'))).toBe('invalid_argument')
  expect(await codeOf(run.jobResize(deaf.id, { columns: 9, rows: 9 }))).toBe('invalid_argument')
  expect(await codeOf((await ws.startRun()).jobInput(deaf.id, 'a'))).toBe('unknown_id')
  await run.jobInput(deaf.id, Buffer.alloc(10 << 20))
  expect(await codeOf(run.jobInput(deaf.id, Buffer.alloc(10 << 20)))).toBe('too_large')
})

describe('for a model', () => {
  anyConfined('colours are stripped from the text, and stay in the data', async () => {
    const { ws } = await openWith(BEST)
    const { text, data } = await ws.callTool('exec', { command: ['printf', String.raw`\033[32mok\033[39m\t\033]8;;x\007✓`] })
    expect(text).toBe('Exit code 0.\nstdout:\nok\t✓')
    expect(data.stdout).toContain('\x1b[32m')
  })

  anyConfined('`job_input` types, and returns the screen', async () => {
    const { ws } = await openWith(BEST)
    const { data: { id } } = await ws.callTool('exec', { command: sh('printf "Name? "; read a; echo "Hi $a"; sleep 600'), terminal: true })
    expect((await ws.callTool('job_input', { id, text: 'never\n' }, { dryRun: true })).text).toContain('Dry run')
    expect((await ws.callTool('job_input', { id, keys: ['F13'] })).text).toContain('The keys are')
    await ws.callTool('job_input', { id, text: 'Adx', keys: ['Backspace', 'enter'] })
    await until(async () => /screen:\nName\? Ad *\nHi Ad\n/.test((await ws.callTool('job_input', { id, waitMs: 10 })).text))
    expect((await ws.callTool('job_input', { id, keys: ['Ctrl-C'], waitMs: 60_000 })).data.state).toBe('exited')
  })

  anyConfined('a list of allowed commands offers no terminal', async () => {
    const { ws } = await openWith(BEST, {}, { commands: { allow: [['cat']] } })
    expect((await ws.callTool('exec', { command: 'cat', terminal: true })).code).toBe('command_not_allowed')
    expect((await ws.callTool('job_input', { id: 'a' })).code).toBe('command_not_allowed')
  })
})
