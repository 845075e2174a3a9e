// Modes that history does not hold, which a traced command changes.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect } from 'vitest'
import { giveAway, inChild, scratch, tree } from '../support/scratch.mjs'
import { confined, LINUX, openWith, policyFor, sh, testUnder } from './support.mjs'

const PROJECT = {
  '.gitignore': 'data/\n*.log\n',
  'src/a.txt': 'a',
  'data/key': { content: 'precious', mode: 0o600 },
  'data/deep/tool': { content: 'run', mode: 0o750 },
  'data/link': { link: 'key' },
}
const modeOf = (dir, name) => (fs.lstatSync(join(dir, name)).mode & 0o7777).toString(8)
const modes = (dir) => Object.fromEntries(['.', ...fs.readdirSync(dir, { recursive: true })].map((name) => [name, modeOf(dir, name)]))
const state = (dir) => [tree(dir), modes(dir)]

async function setUp(sandbox = 'bubblewrap', files = PROJECT) {
  const { ws, dir } = await openWith(sandbox, files)
  fs.chmodSync(join(dir, 'data/deep'), 0o2750)
  // So that the folders are plainly older than the run.
  await setTimeout(30)
  return { ws, dir, run: await ws.startRun() }
}

describe.for(LINUX)('under %s', (sandbox) => {
  testUnder(sandbox).for([
    'chmod 666 data/key',
    'chmod 666 data/link',
    'chmod 640 data/key; chmod 666 data/key',
    'chmod -R 777 .',
    'chmod 700 src',
    // It sets modes through access lists.
    'mkdir -m 700 "$TMPDIR/d"; cp -a "$TMPDIR/d/." data',
    'chmod g+s data/key; mv -T data src 2> /dev/null; true',
    'chmod u+s data/deep/tool src/a.txt',
    'chmod 666 data/key; rm data/key',
    'chmod 666 data/key; echo x > data/key',
    'chmod 666 data/key; mv data/key gone.log',
    'echo x > data/key; chmod 666 data/key',
    'rm data/key; echo x > data/key; sleep 0.1; chmod 600 data/key; chmod 666 data/key',
    'chmod 777 data/deep; rm -r data/deep',
    'rm -r data/deep',
    'rm -r data/deep/',
    'rm -r data/deep; mkdir data/deep',
    'rm -r data/deep; sleep 0.1; mkdir data/deep; chmod 777 data/deep',
    'mkdir -p data/new/deep; mv data old.log; mv old.log/new data; rm -r old.log',
  ])('`%s` is undone', async (script) => {
    const { dir, run } = await setUp(sandbox)
    const before = state(dir)
    expect(await run.exec(sh(script))).toMatchObject({ exitCode: 0, stderr: '' })
    expect(state(dir)).not.toEqual(before)
    expect((await run.undo()).incomplete).toBeUndefined()
    expect(state(dir)).toEqual(before)
  })
})

confined('a setuid bit that a later run removed with its file goes with every undo of both', async () => {
  const { ws, dir, run } = await setUp()
  const before = state(dir)
  await run.exec('chmod u+s data/key')
  const later = await ws.startRun()
  await later.exec(sh('rm data/key; echo x > data/key'))
  const both = await ws.openRuns([run.id, later.id])
  for (const turn of ['undo', 'redo', 'undo']) await both[turn]()
  expect(state(dir)).toEqual(before)
})

confined.for([
  ['src/a.txt', "os.setxattr('src/a.txt', 'user.origin', b'agent')"],
  ['data/key', "os.setxattr(os.open('data/key', os.O_RDONLY), 'user.origin', b'agent')"],
  ['data', "os.setxattr('data', 'user.origin', b'agent')"],
])('an attribute of %s stays, and is named', async ([name, code]) => {
  const { run } = await setUp()
  expect(await run.exec(['python3', '-c', `import os; ${code}`])).toMatchObject({ exitCode: 0, stderr: '' })
  expect((await run.undo()).incomplete).toEqual([{ path: `work/${name}`, code: 'changed' }])
})

const python = (code, ...args) => ['-c', `import os, sys\n${code}`, ...args]
/** An access list that lets user 1 write, and the file's group do nothing. */
const LIST = '0200000001000700ffffffff020006000100000004000000ffffffff10000600ffffffff20000000ffffffff'
const grant = (path) => execFileSync('python3', python(`os.setxattr(sys.argv[1], 'system.posix_acl_access', bytes.fromhex('${LIST}'))`, path))
const attributes = (path) => execFileSync('python3', python('print([os.getxattr(sys.argv[1], name) for name in os.listxattr(sys.argv[1])])', path))

confined.for(['src/a.txt', 'src', 'data/key'])('%s comes back with its access list', async (name) => {
  const { dir, run } = await setUp()
  grant(join(dir, name))
  const before = attributes(join(dir, name))
  await run.exec(['rm', '-r', name])
  expect((await run.undo()).incomplete).toBeUndefined()
  expect(attributes(join(dir, name))).toEqual(before)
})

confined('an access list that a copy of a mode has wiped is named', async () => {
  const { dir, run } = await setUp()
  grant(join(dir, 'data'))
  await run.exec(sh('mkdir -m 700 "$TMPDIR/d"; cp -a "$TMPDIR/d/." data'))
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data', code: 'changed' }])
})

confined('attributes that are set as they were, or on a file of the run, are not named', async () => {
  const { run } = await setUp()
  const script = `chown -R "$(id -u)" .; mkdir new; : > new/f; python3 -c "import os; os.setxattr('new', 'user.a', b'b')"`
  expect(await run.exec(sh(script))).toMatchObject({ exitCode: 0, stderr: '' })
  expect((await run.undo()).incomplete).toBeUndefined()
})

confined('a redo sets the modes again, and another undo takes them back', async () => {
  const { dir, run } = await setUp()
  const before = state(dir)
  await run.exec(sh('chmod 666 data/key; chmod 700 src; chmod 777 data/deep/tool; echo x > data/deep/tool; mkdir -m 700 empty; : > new; chmod u+s new'))
  const after = state(dir)
  for (const [turn, expected] of [['undo', before], ['redo', after], ['undo', before]]) {
    expect((await run[turn]()).incomplete).toBeUndefined()
    expect(state(dir)).toEqual(expected)
  }
})

confined.for(['rm src/a.txt data/key', 'sed -i s/./x/ src/a.txt data/key', 'echo x | tee src/a.txt data/key'])(
  'a setuid file has its bit again after `%s`',
  async (script) => {
    const { dir, run } = await setUp()
    for (const name of ['src/a.txt', 'data/key']) fs.chmodSync(join(dir, name), 0o4755)
    const before = state(dir)
    await run.exec(sh(script))
    expect((await run.undo()).incomplete).toBeUndefined()
    expect(state(dir)).toEqual(before)
  },
)

confined("a folder's mode that a person has set since is left, and named", async () => {
  const { dir, run } = await setUp()
  await run.exec('chmod 777 src')
  fs.chmodSync(join(dir, 'src'), 0o700)
  expect([(await run.undo()).incomplete, modeOf(dir, 'src')]).toEqual([[{ path: 'work/src', code: 'changed' }], '700'])
})

confined('a folder above what `only` names comes back with its mode', async () => {
  const { dir, run } = await setUp()
  await run.exec('rm -r data')
  await run.undo({ only: ['work/data/deep/tool'] })
  expect([tree(join(dir, 'data')), modeOf(dir, 'data/deep')]).toEqual([{ 'deep/tool': 'run' }, '2750'])
})

confined.for(['rm -r made', 'echo x > made/more.log'])('a folder that a file tool made is gone again after `%s`', async (script) => {
  const { dir, run } = await setUp()
  const before = state(dir)
  await setTimeout(30)
  await run.write('work/made/file', 'by a tool')
  await run.exec(sh(script))
  await run.undo()
  expect(state(dir)).toEqual(before)
})

confined('a mode that a person has set since is left, and named', async () => {
  const { dir, run } = await setUp()
  await run.exec('chmod 666 data/key')
  fs.chmodSync(join(dir, 'data/key'), 0o400)
  const incomplete = [{ path: 'work/data/key', code: 'changed' }]
  expect([await run.undo({ dryRun: true }), await run.undo()]).toMatchObject([{ incomplete }, { incomplete }])
  expect(modeOf(dir, 'data/key')).toBe('400')
})

confined("a mode that a person set between two of the run's is the one that comes back", async () => {
  const { dir, run } = await setUp()
  await run.exec('chmod 666 data/key')
  fs.chmodSync(join(dir, 'data/key'), 0o400)
  await run.exec('chmod 644 data/key')
  await run.undo()
  expect(modeOf(dir, 'data/key')).toBe('400')
})

confined('the mode of a file that a link has replaced is not set through the link', async () => {
  const { dir, run } = await setUp()
  const outside = scratch({ file: { content: 'x', mode: 0o666 } })
  await run.exec('chmod 666 data/key')
  fs.rmSync(join(dir, 'data/key'))
  fs.symlinkSync(join(outside, 'file'), join(dir, 'data/key'))
  expect((await run.undo()).incomplete).toBeUndefined()
  expect(modeOf(outside, 'file')).toBe('666')
})

confined('a dry run, `only`, `commands: false` and a conflict leave the modes', async () => {
  const { dir, run } = await setUp()
  await run.exec(sh('chmod 666 data/key; chmod 555 data/deep; echo agent > src/a.txt'))
  const after = modes(dir)
  fs.writeFileSync(join(dir, 'src/a.txt'), 'person')
  await run.undo({ dryRun: true, prefer: 'current' })
  await run.undo({ commands: false })
  expect((await run.undo()).conflicts).toHaveLength(1)
  expect(modes(dir)).toEqual(after)
  await run.undo({ only: ['work/data/key'] })
  expect(modes(dir)).toEqual({ ...after, 'data/key': '600' })
})

confined.for([
  ['chmod 640 data/key', 'chmod 666 data/key'],
  ['chmod 640 data/key', 'rm data/key'],
  ['rm data/key; echo x > data/key', 'chmod 666 data/key'],
])('`%s` and then `%s` are rewound together', async (scripts) => {
  const { ws, dir } = await setUp()
  const before = state(dir)
  const ids = []
  for (const script of scripts) {
    const run = await ws.startRun()
    await run.exec(sh(script))
    ids.push(run.id)
  }
  expect((await (await ws.openRuns(ids)).undo()).incomplete).toBeUndefined()
  expect(state(dir)).toEqual(before)
})

confined('a run that only set a mode can be undone after its end', async () => {
  const { ws, dir, run } = await setUp()
  await run.exec('chmod 666 data/key')
  await run.end()
  await (await ws.openRun(run.id)).undo()
  expect(modeOf(dir, 'data/key')).toBe('600')
})

confined.for([
  'rm data/key; chmod -R a-w .',
  'chmod a-w src; echo x > src/a.txt; cp -r src data/copy',
  'chmod 0 data/key data/deep/tool data/deep data',
  'mkdir -p data/module/x; : > data/module/x/f; chmod -R a-w data/module',
])('an ordinary user can undo `%s`', async (script) => {
  const [dir, home] = [scratch(PROJECT), scratch()]
  giveAway(dir, home)
  const before = state(dir)
  const config = { mounts: [{ name: 'work', path: dir }], store: `${home}/store`, commands: policyFor('bubblewrap') }
  const work = async ({ Workspace, input }) => {
    const ws = await Workspace.open(input.config)
    const run = await ws.startRun()
    const { exitCode } = await run.exec(input.command)
    const { incomplete = [] } = await run.undo()
    await ws.close()
    return [exitCode, incomplete]
  }
  expect(await inChild(work, { input: { config, command: sh(script) }, unprivileged: true })).toEqual([0, []])
  expect(state(dir)).toEqual(before)
})

confined('a folder that is hidden for its mode is not said to be left out', async () => {
  const [dir, home] = [scratch({ 'dist/out': '' }), scratch()]
  giveAway(dir, home)
  const mounts = [{ name: 'work', path: dir, exclude: ['.env'] }]
  const work = async ({ Workspace, input }) => {
    const ws = await Workspace.open(input)
    await ws.exec('chmod 0 dist')
    const { note } = await ws.exec('chmod 755 dist')
    await ws.close()
    return note
  }
  const note = await inChild(work, { input: { mounts, store: `${home}/store`, commands: policyFor('bubblewrap') }, unprivileged: true })
  fs.chmodSync(join(dir, 'dist'), 0o755)
  expect(note).toContain('"work/dist" cannot be listed')
})
