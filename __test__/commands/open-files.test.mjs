// A file that a traced command has open for writing, and that somebody else writes into meanwhile.

import { once } from 'node:events'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, onTestFinished } from 'vitest'
import { giveAway, inChild, scratch, startChild, tree, until } from '../support/scratch.mjs'
import { confined, latch, ledgers, LINUX, openWith, policyFor, sh, testUnder } from './support.mjs'

const RULES = { '.gitignore': '*.log\n' }
const read = (dir, name) => fs.readFileSync(join(dir, name), 'utf8')
const setUp = (files, sandbox = 'bubblewrap') => openWith(sandbox, { ...RULES, ...files }, { mount: { watch: 'never' } })

let marks = 0

/** Starts `script` and keeps its shell waiting. Resolves once `name` has its line and the trace has seen it open. */
async function holding(run, { ws, dir, name, script, after = ':', options }) {
  const { wait, release } = latch()
  // The look that lists this file has also met every earlier one.
  const mark = `ready-${marks++}.log`
  const result = run.exec(sh(`${script}; sleep 0.1; : > /dev/null; : > ${mark}; ${wait}; ${after}`), options)
  await until(() => ledgers(ws.store).includes(mark) && read(dir, name).includes('agent'))
  fs.rmSync(join(dir, mark))
  return () => (release(), result)
}

describe.for(LINUX)('under %s', (sandbox) => {
  const HOLDS = {
    'an old file': ['exec 3>> a; echo agent >&3', { a: 'old\n' }],
    'a new file': ['exec 3>> a; echo agent >&3', {}],
    'a new file that it opens twice': [': > a; exec 3>> a; echo agent >&3', {}],
    'a new file that it makes twice': [': > a; rm a; exec 3>> a; echo agent >&3', {}],
    'a file that it renames': ['exec 3>> t; echo agent >&3; mv t a', {}],
    'a file that it has written often': ['for n in 1 2 3 4 5 6 7 8; do echo $n >> a; done; exec 3>> a; echo agent >&3', { a: '' }],
    'a file that it truncates': ['exec 3>> a; python3 -c "import os; os.ftruncate(3, 0)"; echo agent >&3', { a: 'old\n' }],
  }
  testUnder(sandbox).for(Object.keys(HOLDS))("a person's line in %s stays, and the file is named", async (what) => {
    const [script, files] = HOLDS[what]
    const { ws, dir } = await setUp(files, sandbox)
    const run = await ws.startRun()
    const finish = await holding(run, { ws, dir, name: 'a', script })
    fs.appendFileSync(join(dir, 'a'), 'person\n')
    expect(await finish()).toMatchObject({ changes: [], note: expect.stringContaining('Somebody else may have changed "work/a"') })
    const left = read(dir, 'a')
    const { changes, uncredited, incomplete } = await run.undo()
    const kind = files.a === undefined ? 'created' : 'modified'
    expect({ changes, uncredited, incomplete }).toEqual({ changes: [], uncredited: [{ path: 'work/a', kind }] })
    expect(read(dir, 'a')).toBe(left)
  })

  testUnder(sandbox).for(Object.keys(HOLDS))('%s is undone if a person only reads it', async (what) => {
    const [script, files] = HOLDS[what]
    const { ws, dir } = await setUp(files, sandbox)
    const run = await ws.startRun()
    const finish = await holding(run, { ws, dir, name: 'a', script, after: 'echo more >> a; (echo child >&3; echo again >> a) & wait' })
    expect((await finish()).note).toBeUndefined()
    expect((await run.undo()).uncredited).toBeUndefined()
    expect(tree(dir)).toEqual({ ...RULES, ...files })
  })
})

const APPEND = { name: 'a', script: 'exec 3>> a; echo agent >&3' }

confined("a person's line stays if the run is undone while its job still holds the file", async () => {
  const { ws, dir } = await setUp({ a: 'old\n' })
  const run = await ws.startRun()
  await holding(run, { ws, dir, ...APPEND, options: { background: true } })
  // The looks at an open file grow rare, so none comes between the save and the undo.
  await setTimeout(500)
  await fs.promises.appendFile(join(dir, 'a'), 'person\n')
  await setTimeout(50)
  expect(await run.undo()).toMatchObject({ changes: [], uncredited: [{ path: 'work/a' }] })
  expect(read(dir, 'a')).toBe('old\nagent\nperson\n')
  expect((await ws.log({ limit: 1 })).versions[0].source).toBe('disk')
})

confined.for(['before', 'after'])("a program that opens the file %s the command, and keeps it open, loses no line", async (when) => {
  const { ws, dir } = await setUp({ a: 'old\n' })
  const run = await ws.startRun()
  const earlier = when === 'before' && fs.openSync(join(dir, 'a'), 'a')
  const finish = await holding(run, { ws, dir, ...APPEND })
  const file = earlier || fs.openSync(join(dir, 'a'), 'a')
  onTestFinished(() => fs.closeSync(file))
  fs.writeSync(file, 'person\n')
  // Nothing tells of the program yet, so this credits its line to the run.
  await ws.sync()
  await finish()
  expect(await run.diff()).toEqual([])
  expect(await run.undo()).toMatchObject({ changes: [], uncredited: [{ path: 'work/a', kind: 'modified' }] })
  expect(read(dir, 'a')).toBe('old\nagent\nperson\n')
})

confined("a tool's change to the file is still undone", async () => {
  const { ws, dir } = await setUp({ a: '1\n2\n3\n4\n' })
  const run = await ws.startRun()
  await run.write('work/a', 'tool\n2\n3\n4\n')
  const finish = await holding(run, { ws, dir, ...APPEND })
  fs.appendFileSync(join(dir, 'a'), 'person\n')
  await finish()
  await run.undo()
  expect(read(dir, 'a')).toBe('1\n2\n3\n4\nagent\nperson\n')
})

const LOG = { name: 'a.log', script: 'exec 3>> a.log; echo agent >&3' }

confined.for([{ 'a.log': 'old\n' }, {}])("an ignored file with a person's line stays, and is named: %o", async (files) => {
  const { ws, dir } = await setUp(files)
  const run = await ws.startRun()
  const finish = await holding(run, { ws, dir, ...LOG })
  fs.appendFileSync(join(dir, 'a.log'), 'person\n')
  await finish()
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/a.log', code: 'changed' }])
  expect(read(dir, 'a.log')).toBe(`${files['a.log'] ?? ''}agent\nperson\n`)
})

confined.for([':', 'echo more >> a.log'])("an editor's save over an ignored file stays, before `%s`", async (after) => {
  const { ws, dir } = await setUp({ 'a.log': 'old\n' })
  const run = await ws.startRun()
  const finish = await holding(run, { ws, dir, ...LOG, after })
  fs.writeFileSync(join(dir, 'b.log'), 'person\n')
  fs.renameSync(join(dir, 'b.log'), join(dir, 'a.log'))
  await finish()
  await run.undo()
  expect(read(dir, 'a.log')).toContain('person\n')
})

confined("a later command of the run does not make a person's line the run's", async () => {
  const { ws, dir } = await setUp({ 'a.log': 'old\n' })
  const run = await ws.startRun()
  const finishFirst = await holding(run, { ws, dir, ...LOG })
  fs.appendFileSync(join(dir, 'a.log'), 'person\n')
  const finishSecond = await holding(run, { ws, dir, ...LOG })
  await finishFirst()
  await finishSecond()
  await run.undo()
  expect(read(dir, 'a.log')).toContain('person\n')
})

confined.for([APPEND, LOG])("another command of the run is nobody else: $name", async (hold) => {
  const { ws, dir } = await setUp({ [hold.name]: 'old\n' })
  const run = await ws.startRun()
  const finish = await holding(run, { ws, dir, ...hold })
  expect((await run.exec(sh(`echo second >> ${hold.name}`))).note).toBeUndefined()
  expect((await finish()).note).toBeUndefined()
  await run.undo()
  expect(read(dir, hold.name)).toBe('old\n')
})

confined("an ignored file with another run's line stays, and is named", async () => {
  const { ws, dir } = await setUp({ 'a.log': 'old\n' })
  const [first, second] = [await ws.startRun(), await ws.startRun()]
  const finish = await holding(first, { ws, dir, ...LOG })
  await second.exec(sh('echo second >> a.log'))
  await finish()
  expect((await first.undo()).incomplete).toEqual([{ path: 'work/a.log', code: 'changed' }])
  expect(read(dir, 'a.log')).toBe('old\nagent\nsecond\n')
})

confined.for([APPEND, LOG])("a person's mode stays: $name", async (hold) => {
  const { ws, dir } = await setUp({ [hold.name]: 'old\n' })
  const run = await ws.startRun()
  const finish = await holding(run, { ws, dir, ...hold })
  fs.chmodSync(join(dir, hold.name), 0o755)
  await finish()
  await run.undo()
  expect(fs.statSync(join(dir, hold.name)).mode & 0o777).toBe(0o755)
})

confined.for(['kept open', 'only read'])('an undo beside the job looks for whoever else has the file: %s', async (how) => {
  const { ws, dir } = await setUp({ a: 'old\n' })
  const run = await ws.startRun()
  await holding(run, { ws, dir, ...APPEND, options: { background: true } })
  const file = fs.openSync(join(dir, 'a'), how === 'kept open' ? 'a' : 'r')
  onTestFinished(() => fs.closeSync(file))
  if (how === 'kept open') fs.writeSync(file, 'person\n')
  await run.undo()
  expect(read(dir, 'a')).toBe(how === 'kept open' ? 'old\nagent\nperson\n' : 'old\n')
})

confined('an ignored file that a job made and still holds goes with the undo, and is not kept from another command', async () => {
  const { ws, dir } = await setUp()
  const run = await ws.startRun()
  await holding(run, { ws, dir, ...LOG, script: `exec 4> b.log; ${LOG.script}`, options: { background: true } })
  expect((await run.exec('rm b.log')).displaced).toBeUndefined()
  await run.undo()
  expect(tree(dir)).toEqual(RULES)
})

confined.for(['echo agent > a.log', 'echo agent > a.log; rm a.log'])("a person's line between `%s` and the command's next write stays", async (script) => {
  const { ws, dir } = await setUp({ a: 'agent' })
  const run = await ws.startRun()
  const finish = await holding(run, { ws, dir, name: 'a', script, after: 'echo more > a.log' })
  fs.appendFileSync(join(dir, 'a.log'), 'person\n')
  await finish()
  await run.undo()
  expect(read(dir, 'a.log')).toContain('person\n')
})

confined.for([
  "sh -c 'echo a; sleep 0.1; echo b > /dev/stderr; sleep 0.1' > $1 2>&1",
  'exec 3>> $1; sleep 0.1; chmod +x $1; sleep 0.1',
  `echo a > $1; sleep 0.1; python3 -c "import os; os.utime('$1', (1, 1))"`,
  `seq 300 | xargs -P8 -I{} sh -c "echo {} >> $1"`,
])('`%s` meets nobody else', async (script) => {
  const files = { a: 'old', 'a.log': 'old' }
  const { ws, dir } = await setUp(files)
  const run = await ws.startRun()
  for (const name of ['a', 'a.log', 'new', 'new.log']) expect((await run.exec(sh(script, name))).note).toBeUndefined()
  await run.undo()
  expect(tree(dir)).toEqual({ ...RULES, ...files })
})

confined('workers that all write the same files are nobody else', async () => {
  const { ws, dir } = await setUp({ old: '' })
  const run = await ws.startRun()
  const worker = 'for n in $(seq 200); do echo $n >> old; echo $n >> new-$((n / 4)); done'
  expect((await run.exec(sh(`for w in 1 2 3 4; do (${worker}) & done; wait`))).note).toBeUndefined()
  await run.undo()
  expect(tree(dir)).toEqual({ ...RULES, old: '' })
})

confined("a person's close counts although the host stands still until the command's own", async () => {
  const { ws, dir, config } = await setUp({ a: 'old\n' })
  const { wait, release } = latch()
  const script = `exec 4> closed.log; ${APPEND.script}; ${wait}; exec 3>&-; echo closed >&4`
  const input = { config: { ...config, store: ws.store }, command: sh(script) }
  const host = startChild(
    `const run = await (await Workspace.open(input.config)).startRun()
     await run.exec(input.command)
     return run.undo()`,
    { input },
  )
  await until(() => read(dir, 'a').includes('agent'))
  host.process.kill('SIGSTOP')
  await until(() => fs.readFileSync(`/proc/${host.process.pid}/stat`, 'utf8').includes(') T '))
  fs.appendFileSync(join(dir, 'a'), 'person\n')
  release()
  await until(() => read(dir, 'closed.log') !== '')
  host.process.kill('SIGCONT')
  expect(await host.result()).toMatchObject({ uncredited: [{ path: 'work/a' }] })
})

confined('a file that cannot be watched is in the note', async () => {
  const [dir, home] = [scratch(RULES), scratch()]
  giveAway(dir, home)
  const config = { mounts: [{ name: 'work', path: dir }], store: `${home}/store`, commands: policyFor('bubblewrap') }
  const { wait, release } = latch()
  // inotify watches only what its user may read.
  const input = { config, command: sh(`umask 577; exec 3> a.log; ${wait}`) }
  const result = inChild(`return (await (await Workspace.open(input.config)).startRun()).exec(input.command)`, { input, unprivileged: true })
  await until(() => ledgers(config.store).includes('a.log'))
  release()
  expect((await result).note).toContain('"work/a.log" open, and inotify could not watch')
})

confined("a person's quick save just after the command's own stays", async () => {
  const { ws, dir } = await setUp({ a: '' })
  const run = await ws.startRun()
  const { wait, release } = latch()
  const watcher = fs.watch(join(dir, 'a'))
  // It computes on, so the trace takes some time to learn that its call is over.
  const result = run.exec(sh(`echo agent >> a; n=0; while [ $n -lt 20000 ]; do n=$((n+1)); done; ${wait}`))
  await once(watcher, 'change')
  watcher.close()
  fs.appendFileSync(join(dir, 'a'), 'person\n')
  release()
  await result
  await run.undo()
  expect(read(dir, 'a')).toContain('person\n')
})
