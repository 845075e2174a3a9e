// Whose a change is when commands, runs and a person work side by side.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, onTestFinished } from 'vitest'
import { gitIn, repository } from '../support/repository.mjs'
import { git, open, scratch, startChild, tree, until } from '../support/scratch.mjs'
import { confined, latch, LINUX, notices, openWith, policyFor, sh, testUnder } from './support.mjs'

const change = (kind) => (name) => ({ path: `work/${name}`, kind })
const [created, modified, deleted] = ['created', 'modified', 'deleted'].map(change)
const read = (dir, name) => fs.readFileSync(join(dir, name), 'utf8')
const appeared = (dir, name) => until(() => fs.existsSync(join(dir, name)))

const WAYS = [...LINUX.map((sandbox) => [sandbox, true]), ['bubblewrap', false], ['none', false]]

describe.for(WAYS)('under %s, traced: %s', ([sandbox, trace]) => {
  const test = testUnder(sandbox)
  const setUp = (files, mount) => openWith(sandbox, files, { mount, commands: { trace } })

  test('capabilities say how a change is credited', async () => {
    const { ws } = await setUp()
    expect((await ws.capabilities()).attribution).toBe(trace ? 'traced' : 'timed')
  })

  test('a job in the background does not turn crediting off', async () => {
    const { ws, dir } = await setUp({ 'b.txt': 'b' })
    await ws.exec('sleep 600', { background: true })
    const run = await ws.startRun()
    expect((await run.exec('rm b.txt')).changes).toEqual([deleted('b.txt')])
    expect(await run.undo()).toMatchObject({ changes: [created('b.txt')] })
    expect(tree(dir)).toEqual({ 'b.txt': 'b' })
  })

  test("parallel calls of one run are that run's", async () => {
    const { ws, dir } = await setUp({ a: 'old\n' })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const slow = run.exec(sh(`: > started; ${wait}`))
    await appeared(dir, 'started')
    await run.exec('sed -i s/old/new/ a')
    release()
    await slow
    expect(await run.diff()).toMatchObject([modified('a'), created('started')])
    expect((await run.undo()).uncredited).toBeUndefined()
    expect(tree(dir)).toEqual({ a: 'old\n' })
  })

  test.for(['always', 'never'])('a new file that is ignored by the end never enters history, watch: %s', async (watch) => {
    const { ws } = await setUp({}, { watch, watchDebounceMs: 10 })
    const run = await ws.startRun()
    const { changes } = await run.exec(sh("mkdir c; echo x > c/f; sleep 0.5; echo '*' > c/.gitignore; : > kept"))
    expect(changes).toEqual([created('kept')])
    expect(await run.diff()).toMatchObject([created('kept')])
    expect(git(ws.store, 'log', '--all', '--name-only', '--format=')).not.toContain('c/f')
  })

  test("a store that is busy at a command's end only delays the credit", async () => {
    const dir = scratch({ a: 'old' })
    const commands = policyFor(sandbox, { trace })
    const ws = await open({ mounts: [{ name: 'work', path: dir, watch: 'never' }], commands, lockTimeoutMs: 100 })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`: > started; ${wait}; printf new > a`))
    await appeared(dir, 'started')
    const holder = spawn('flock', ['-o', join(ws.store, 'mountkeep-local/lock'), 'sh', '-c', 'echo held; read line'])
    onTestFinished(() => void holder.stdin.end())
    await once(holder.stdout, 'data')
    release()
    expect(await result).toMatchObject({ exitCode: 0, note: expect.stringContaining('will still count as its own') })
    holder.stdin.end()
    await once(holder, 'close')
    await run.undo()
    expect(tree(dir)).toEqual({ a: 'old' })
  })
})

describe.for(LINUX)('traced under %s', (sandbox) => {
  const test = testUnder(sandbox)

  test("a person's checkout during a command is not the run's", async () => {
    const dir = repository({ a: 'main\n' })
    gitIn(dir, 'checkout', '-q', '-b', 'other')
    fs.writeFileSync(join(dir, 'a'), 'other\n')
    fs.writeFileSync(join(dir, 'theirs'), 'new\n')
    gitIn(dir, 'add', '-A')
    gitIn(dir, 'commit', '-q', '-m', 'other')
    gitIn(dir, 'checkout', '-q', 'main')
    const ws = await open({ mounts: [{ name: 'work', path: dir }], commands: policyFor(sandbox) })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`: > mine; ${wait}`))
    await appeared(dir, 'mine')
    gitIn(dir, 'checkout', '-q', 'other')
    release()
    expect((await result).changes).toEqual([created('mine')])
    const undone = await run.undo()
    expect(undone.changes).toEqual([deleted('mine')])
    expect(undone.uncredited).toBeUndefined()
    expect([read(dir, 'a'), read(dir, 'theirs')]).toEqual(['other\n', 'new\n'])
  })

  test("a person's save just before the command's own stays theirs", async () => {
    const { ws, dir } = await openWith(sandbox, { a: '1\n2\n3\n4\n5\n' }, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`: > started; ${wait}; sed -i s/5/agent/ a`))
    await appeared(dir, 'started')
    fs.writeFileSync(join(dir, 'a'), 'person\n2\n3\n4\n5\n')
    release()
    await result
    await run.undo()
    expect(tree(dir)).toEqual({ a: 'person\n2\n3\n4\n5\n' })
  })

  test("a person's save after the command's own, while it still runs, stays theirs", async () => {
    const { ws, dir } = await openWith(sandbox, { a: '1\n2\n3\n4\n5\n' }, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`sed -i s/5/agent/ a; ${wait}`))
    await until(async () => (await ws.log({ limit: 1 })).versions[0]?.source === 'command')
    fs.writeFileSync(join(dir, 'a'), 'person\n2\n3\n4\nagent\n')
    release()
    expect((await result).changes).toEqual([modified('a')])
    await run.undo()
    expect(tree(dir)).toEqual({ a: 'person\n2\n3\n4\n5\n' })
  })

  test("a file that the command removed is taken in while it still runs, so a person's new one is theirs", async () => {
    const { ws, dir } = await openWith(sandbox, { a: 'old' }, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`rm a; ${wait}`))
    await until(async () => (await ws.log({ limit: 1 })).versions[0]?.source === 'command')
    fs.writeFileSync(join(dir, 'a'), 'person')
    release()
    expect((await result).changes).toEqual([deleted('a')])
  })

  test("a person's save stays theirs while the command computes and calls nothing", async () => {
    const { ws, dir } = await openWith(sandbox, { a: '1\n2\n3\n4\n5\n' }, { mount: { watch: 'never' } })
    const run = await ws.startRun()
    await run.exec(sh('echo agent >> a; while :; do :; done'), { background: true })
    await until(async () => (await ws.log({ limit: 1 })).versions[0]?.source === 'command')
    fs.writeFileSync(join(dir, 'a'), 'person\n2\n3\n4\n5\nagent\n')
    await run.end()
    await run.undo()
    expect(tree(dir)).toEqual({ a: 'person\n2\n3\n4\n5\n' })
  })

  test('a save too soon after its own to tell them apart is left, and named', async () => {
    const { ws, dir } = await openWith(sandbox, {}, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`echo agent > new; ${wait}`))
    await until(() => notices(ws.store).includes('Sealed'))
    fs.appendFileSync(join(dir, 'new'), 'person\n')
    release()
    await result
    expect(await run.undo()).toMatchObject({ changes: [], uncredited: [created('new')] })
    expect(tree(dir)).toEqual({ new: 'agent\nperson\n' })
  })

  test.for(['at once', 'after a sync'])("an editor's save over a file that the command holds open is left, and named, %s", async (when) => {
    const { ws, dir } = await openWith(sandbox, { a: 'old\n' }, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`exec 3>> a; echo agent >&3; ${wait}`))
    const notices = join(ws.store, 'mountkeep-local/commands')
    await until(() => fs.existsSync(notices) && Object.values(tree(notices)).join().includes('Open'))
    fs.writeFileSync(join(dir, 'a.new'), 'old\nagent\nperson\n')
    fs.renameSync(join(dir, 'a.new'), join(dir, 'a'))
    if (when === 'after a sync') await ws.sync()
    release()
    await result
    expect(await run.undo()).toMatchObject({ changes: [], uncredited: [modified('a')] })
    expect(tree(dir)).toEqual({ a: 'old\nagent\nperson\n' })
  })

  test("an editor's save over an open file stays the person's when the command then edits the new file", async () => {
    const { ws, dir } = await openWith(sandbox, { a: '1\n2\n3\n4\n5\n' }, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const run = await ws.startRun()
    const result = run.exec(sh(`exec 3>> a; until [ -e go ]; do sleep 0.001; done; echo agent >> a; ${wait}`))
    const notices = join(ws.store, 'mountkeep-local/commands')
    await until(() => fs.existsSync(notices) && Object.values(tree(notices)).join().includes('Open'))
    // The looks at an open file grow rare, so the command is the first to meet the save.
    await setTimeout(500)
    fs.writeFileSync(join(dir, 'a.new'), 'person\n2\n3\n4\n5\n')
    fs.renameSync(join(dir, 'a.new'), join(dir, 'a'))
    fs.writeFileSync(join(dir, 'go'), '')
    release()
    await result
    await run.undo()
    expect(read(dir, 'a')).toBe('person\n2\n3\n4\n5\n')
  })

  test("a job's changes are its run's, beside another run's command", async () => {
    const { ws, dir } = await openWith(sandbox, { a: 'a', b: 'b' })
    const { wait, release } = latch()
    const [first, second] = [await ws.startRun(), await ws.startRun()]
    await first.exec(sh(`${wait}; printf job > a; : > by-job; sleep 600`), { background: true })
    const result = second.exec(sh(': > started; until [ -e by-job ]; do sleep 0.01; done; rm b'))
    await appeared(dir, 'started')
    release()
    expect((await result).changes).toEqual([deleted('b'), created('started')])
    expect(await first.diff()).toMatchObject([modified('a'), created('by-job')])
    await first.undo()
    expect(tree(dir)).toEqual({ a: 'a', started: '' })
    await second.undo()
    expect(tree(dir)).toEqual({ a: 'a', b: 'b' })
  })

  const python = (code) => ['python3', '-c', `import mmap, os\n${code}`]
  const CALLS = {
    'a rename': sh('mv a b'),
    'a rename of a folder': sh('mv d e'),
    'a folder brought in from outside': sh('mkdir "$TMPDIR/n"; : > "$TMPDIR/n/f"; mv "$TMPDIR/n" n'),
    'a new folder': sh('mkdir -p n/empty; : > n/f'),
    'a hard link': sh('ln a b'),
    'a symbolic link': sh('ln -s a b'),
    'a mode': sh('chmod +x a'),
    'a write through a link': sh('echo x > to-d/f'),
    'a write through ..': sh('cd d; echo x > ../a'),
    'a removal by a folder handle': sh('rm -r d'),
    'a truncation by name': python("os.truncate('a', 1)"),
    'a write through a mapping': python("f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0:1] = b'x'; m.flush()"),
    'a write through /dev/fd': sh('exec 3< a; echo x > /dev/fd/3'),
    'a write by a child that inherits the file': sh('(sleep 0.1; echo x; sleep 0.1; echo y) >> a'),
    "Node's asynchronous write": [process.execPath, '-e', "require('fs/promises').writeFile('a', 'x')"],
  }
  test.for(Object.keys(CALLS))('%s is seen and undone', async (name) => {
    const files = { a: 'text', 'd/f': 'text', 'd/g/h': 'text', 'to-d': { link: 'd' } }
    const { ws, dir } = await openWith(sandbox, files)
    const run = await ws.startRun()
    const result = await run.exec(CALLS[name])
    expect(result).toMatchObject({ exitCode: 0, stderr: '' })
    expect(result.note).toBeUndefined()
    expect(result.changes).not.toEqual([])
    expect((await run.undo()).uncredited).toBeUndefined()
    expect(tree(dir)).toEqual(files)
    expect(fs.statSync(join(dir, 'a')).mode & 0o111).toBe(0)
  })

  test('a command goes on while its host stands still, and says what was missed', async () => {
    const { ws, dir, config } = await openWith(sandbox, {}, { mount: { watch: 'never' } })
    const { wait, release } = latch()
    const input = { config: { ...config, store: ws.store }, command: sh(`: > started; ${wait}; : > unheard`) }
    const host = startChild(
      `const run = await (await Workspace.open(input.config)).startRun()
       return { result: await run.exec(input.command), undone: await run.undo() }`,
      { input },
    )
    await appeared(dir, 'started')
    host.process.kill('SIGSTOP')
    await until(() => fs.readFileSync(`/proc/${host.process.pid}/stat`, 'utf8').includes(') T '))
    release()
    await appeared(dir, 'unheard')
    host.process.kill('SIGCONT')
    const { result, undone } = await host.result()
    expect(result).toMatchObject({ exitCode: 0, note: expect.stringContaining('could not be traced') })
    expect(undone.uncredited).toContainEqual(created('unheard'))
  })

  // A removal that is not sealed is dated by its folder, so the person's file must not be there then.
  test.for([
    ['at once', 'other/theirs'],
    ['once all is sealed', 'theirs'],
  ])("what a dead host's command did is still its run's, if it died %s", async ([when, theirs]) => {
    const { ws, dir, config } = await openWith(sandbox, { a: 'a', 'other/kept': '' }, { mount: { watch: 'never' } })
    const input = { config: { ...config, store: ws.store }, command: sh('rm a; : > b; sleep 600') }
    const host = startChild(`await (await (await Workspace.open(input.config)).startRun({ id: 'r' })).exec(input.command)`, { input })
    await appeared(dir, 'b')
    await until(() => when === 'at once' || /"work\/b",\{"Sealed"/.test(notices(ws.store)))
    host.process.kill('SIGKILL')
    await host.exited
    fs.writeFileSync(join(dir, theirs), '')
    await (await ws.openRun('r')).undo()
    expect(tree(dir)).toEqual({ a: 'a', 'other/kept': '', [theirs]: '' })
  })

  test("a host's command that makes a file where it was ignored until then has it among its changes", async () => {
    const { ws } = await openWith(sandbox, { '.gitignore': '*.log\n' })
    expect((await ws.exec(sh(': > .gitignore; : > a.log'))).changes).toEqual([modified('.gitignore'), created('a.log')])
  })

  test('signals that arrive all the time fail no call', async () => {
    const { ws } = await openWith(sandbox)
    const script = 'i=0; while [ $i -lt 300 ]; do i=$((i+1)); true & true & : > "f$i" || exit 1; done; wait'
    expect(await ws.exec(sh(script))).toMatchObject({ exitCode: 0, stderr: '', changes: { length: 300 } })
  })
})

describe('without a trace', () => {
  const setUp = (files) => openWith('bubblewrap', files, { commands: { trace: false } })

  confined('commands of two runs that can write different folders do not cloud each other', async () => {
    const { ws, dir } = await setUp({ 'x/kept': '', 'y/kept': '' })
    const { wait, release } = latch()
    const [x, y] = await Promise.all(['x', 'y'].map((name) => ws.startRun({ access: { write: [`work/${name}`] } })))
    const slow = x.exec(sh(`: > x/1; ${wait}; : > x/2`))
    await appeared(dir, 'x/1')
    expect((await y.exec('touch y/1')).changes).toEqual([created('y/1')])
    release()
    expect((await slow).changes).toEqual([created('x/1'), created('x/2')])
  })

  confined("what two runs' commands can both have made is left, and each undo names it", async () => {
    const { ws, dir } = await setUp()
    const { wait, release } = latch()
    const [first, second] = [await ws.startRun(), await ws.startRun()]
    const slow = first.exec(sh(`: > alone; ${wait}`))
    await appeared(dir, 'alone')
    expect(await second.exec('touch both')).toMatchObject({ changes: [], note: expect.stringContaining("Another run's") })
    release()
    expect((await slow).changes).toEqual([created('alone')])
    for (const run of [first, second]) expect((await run.undo()).uncredited).toEqual([created('both')])
    expect(tree(dir)).toEqual({ both: '' })
  })

  confined("what changes beside a run's job alone is left, and named", async () => {
    const { ws, dir } = await setUp()
    const run = await ws.startRun()
    await run.exec(sh(': > late; sleep 600'), { background: true })
    await appeared(dir, 'late')
    expect(await run.undo()).toMatchObject({ changes: [], uncredited: [created('late')] })
  })
})
