// One table of places, under both Linux back ends and as two users: a command gets the file methods' answer.

import { once } from 'node:events'
import * as fs from 'node:fs'
import { createServer } from 'node:net'
import { constants } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished } from 'vitest'
import { linux } from '../support/platform.mjs'
import { codeOf, errorOf, giveAway, inChild, isRoot, open, scratch, tree, until } from '../support/scratch.mjs'
import { anyConfined, BACK_ENDS, BEST, latch, openWith, policyFor, sh, testUnder, visibleScratch } from './support.mjs'

const AWKWARD = '--bind \'a\' "b"\nc'
const FILES = {
  'work/a.txt': 'text', 'work/out/a.txt': 'text', 'work/.git/config': 'text', 'work/deps/a.txt': 'text',
  'work/.gitignore': 'deps\n', 'work/out/l': { link: '../src/new' }, 'work/src/': '',
  'work-other/a.txt': 'text', 'docs/a.md': 'text', 'docs/a.txt': 'secret', [`${AWKWARD}/a.txt`]: 'text',
}
const SECRETS = {
  'work/.env': 'secret', 'work/deep/er/.env': 'secret', 'work/deps/.env': 'secret', 'work/private/a.txt': 'secret',
  [`work/${AWKWARD}/.env`]: 'secret',
}

// By handle: the path on disk, the workspace path, and whether the place can be [r]ead and [w]ritten.
const COMMON = [
  ['docs/a.md', 'docs/a.md', 'r'],
  ['docs/a.txt', 'docs/a.txt', ''],
  ['store/HEAD', 'work/../store/HEAD', ''],
]
const HIDDEN = Object.keys(SECRETS).map((path) => [path, path, ''])
const own = (path, access) => [path, path, access]
const PLACES = {
  workspace: [own('work/a.txt', 'rw'), own('work/deps/a.txt', 'rw'), [`${AWKWARD}/a.txt`, 'odd/a.txt', 'rw']],
  narrowed: [own('work/a.txt', 'r'), own('work/out/a.txt', 'rw'), own('work/out/l', '')],
  readOnly: [own('work/a.txt', 'r'), own('work/out/a.txt', 'r'), ['$TMPDIR/a.txt', '_scratch/a.txt', 'rw']],
  fork: [['$FORK/a.txt', 'work/a.txt', 'rw'], ['$FORK/deps/a.txt', 'work/deps/a.txt', 'r']],
}

/** A command can make a left-out file that is not there. */
const isNotAbsentFromFork = ([onDisk]) => !/^work\/(deep|--bind)/.test(onDisk)
const inFork = ([onDisk, ...rest]) => [onDisk.replace(/^docs/, '$FORK/../docs'), ...rest]

async function tryPlaces({ Workspace, input: { config, top, kind, places }, codeOf: outcome }) {
  const ws = await Workspace.open(config)
  const handle = await {
    workspace: () => ws,
    narrowed: () => ws.startRun({ access: { write: ['work/out'] } }),
    readOnly: () => ws.startRun({ access: 'read-only' }),
    fork: () => ws.fork({ share: ['work/deps'] }),
  }[kind]()
  if (kind !== 'workspace') await handle.write('_scratch/a.txt', 'text')
  const lab = handle.getMounts().at(-1).path
  const letters = (read, write) => (read ? 'r' : '') + (write ? 'w' : '')
  const answers = []
  for (const [onDisk, path] of places) {
    const real = onDisk.startsWith('$') ? onDisk.replace('$TMPDIR', lab).replace('$FORK', handle.directories?.work) : `${top}/${onDisk}`
    const can = async (script) => (await handle.exec(['sh', '-c', script, 'sh', real])).exitCode === 0
    answers.push({
      onDisk,
      command: letters(await can('cat "$1"'), await can('echo more >> "$1"')),
      methods: letters((await outcome(handle.read(path))) === 'ok', (await outcome(handle.write(path, 'new'))) === 'ok'),
    })
  }
  await ws.close()
  return answers
}

describe.each(BACK_ENDS)('under %s', (sandbox) => {
  const test = testUnder(sandbox)
  // For what only Linux has, such as /proc and /dev/shm.
  const onLinux = sandbox === 'seatbelt' ? linux : test

  for (const unprivileged of isRoot ? [false, true] : [true]) {
    test.for(Object.keys(PLACES))(`%s, as ${unprivileged ? 'an ordinary user' : 'root'}`, async (kind) => {
      // Landlock cannot hide a file inside a writable folder. That refusal has a test of its own.
      const hasSecrets = sandbox !== 'landlock' || kind !== 'workspace'
      const top = visibleScratch({ ...FILES, ...(hasSecrets && SECRETS) })
      if (unprivileged) giveAway(top)
      const mounts = [
        { name: 'work', path: join(top, 'work'), exclude: ['.env', 'private/'] },
        { name: 'docs', path: join(top, 'docs'), include: ['*.md'], mode: 'read-only' },
        { name: 'odd', path: join(top, AWKWARD) },
      ]
      const config = { mounts, store: join(top, 'store'), commands: policyFor(sandbox) }
      const all = [...PLACES[kind], ...COMMON, ...(hasSecrets ? HIDDEN : [])]
      const places = kind === 'fork' ? all.filter(isNotAbsentFromFork).map(inFork) : all
      const answers = await inChild(tryPlaces, { input: { config, top, kind, places }, unprivileged })
      expect(answers).toEqual(places.map(([onDisk, , access]) => ({ onDisk, command: access, methods: access })))
    })
  }

  onLinux('outside the mounts, only what the policy names can be written, or with a list read', async () => {
    const top = visibleScratch({ 'work/': '', 'work-other/a': 'a', 'cache/': '', 'manual/a': 'a' })
    const mounts = [{ name: 'work', path: join(top, 'work') }]
    const hiddenInTmp = join(scratch({ a: 'a' }), 'a')
    const scripts = [
      'cat ../work-other/a', 'cat ../manual/a', `cat ${hiddenInTmp}`, 'echo > ../work-other/a', 'echo > ../manual/a',
      'echo > ../cache/a', 'echo > /dev/null', 'f=$(mktemp -p /dev/shm) && rm $f', `echo > ${hiddenInTmp}`,
    ]
    const allowed = async (handle) => {
      const results = await Promise.all(scripts.map((script) => handle.exec(sh(script))))
      return results.map(({ exitCode }) => Number(exitCode === 0)).join('')
    }
    const writable = [join(top, 'cache')]
    const ws = await open({ mounts, commands: policyFor(sandbox, { writable }) })
    const listed = await open({ mounts, commands: policyFor(sandbox, { writable, readable: [join(top, 'manual')] }) })
    expect(await allowed(ws)).toBe('110001110')
    expect(await allowed(listed)).toBe('010001110')
    expect(await allowed(await ws.startRun({ access: 'read-only' }))).toBe('110000110')
    expect(await codeOf(ws.exec(['true'], { cwd: 'work/../work-other' }))).toBe('traversal')
  })

  test('a folder outside the mounts is read-only unless the policy grants it', async () => {
    const top = visibleScratch({ 'cache/': '', 'other/a': 'a' })
    const { ws } = await openWith(sandbox, {}, { commands: { writable: [join(top, 'cache')] } })
    expect((await ws.exec(sh('cd "$1"; cat other/a; printf b > other/a; printf c > cache/c', top))).stdout).toBe('a')
    expect(tree(top)).toEqual({ 'cache/c': 'c', 'other/a': 'a' })
  })

  test('a .git can be read, and changed only if that is allowed or a listed gap', async () => {
    const files = { '.git/config': 'text', 'nested/.git/config': 'text' }
    const { ws, dir } = await openWith(sandbox, files)
    const isGap = (await ws.capabilities()).notes.some((note) => note.includes('can change a .git in a writable mount'))
    expect(isGap).toBe(sandbox === 'landlock')
    expect((await ws.exec('cat .git/config')).stdout).toBe('text')
    fs.mkdirSync(join(dir, 'later'))
    await ws.sync()
    fs.mkdirSync(join(dir, 'later/.git'))
    const unwatched = await open({ mounts: [{ name: 'work', path: dir, watch: 'never' }], commands: policyFor(sandbox) })
    for (const handle of [ws, unwatched]) {
      for (const git of ['.git', 'nested/.git', 'later/.git']) {
        expect((await handle.exec(sh('echo > "$1/config"', git))).exitCode === 0, git).toBe(isGap)
      }
    }
    const allowing = await openWith(sandbox, files, { commands: { writableGit: true } })
    expect((await allowing.ws.exec(sh('echo > .git/config'))).exitCode).toBe(0)
  })

  test('forks and labs are private, and a fork cannot write its original', async () => {
    const top = visibleScratch({ 'work/a.txt': 'text' })
    const mounts = [{ name: 'work', path: join(top, 'work') }]
    const ws = await open({ mounts, store: join(top, 'store'), commands: policyFor(sandbox) })
    const [fork, other, run] = [await ws.fork(), await ws.fork(), await ws.startRun()]
    await run.write('_scratch/a.txt', 'text')
    const lab = run.getMounts().at(-1).path
    for (const handle of [ws, fork]) {
      for (const script of ['cat "$1/a.txt"', 'ls "$1"', 'echo > "$1/a.txt"']) {
        for (const place of [other.directories.work, lab]) {
          expect((await handle.exec(sh(script, place))).exitCode, `${script} ${place}`).not.toBe(0)
        }
      }
    }
    await fork.exec(sh('echo > "$1/a.txt"; echo > "$1/new"', mounts[0].path))
    expect(tree(mounts[0].path)).toEqual({ 'a.txt': 'text' })
  })

  test('the store can be neither linked, renamed nor removed', async () => {
    const top = visibleScratch({ 'work/a': 'text' })
    const ws = await open({ mounts: [{ name: 'work', path: join(top, 'work') }], store: join(top, 'store'), commands: policyFor(sandbox) })
    for (const script of ['ln ../store/HEAD x', 'mv ../store ../moved', 'mv ../store/HEAD x', 'rm ../store/HEAD']) {
      expect((await ws.exec(sh(script))).exitCode, script).not.toBe(0)
    }
    expect([tree(join(top, 'work')), fs.existsSync(join(ws.store, 'HEAD'))]).toEqual([{ a: 'text' }, true])
  })

  test('the sandbox leaves no files in a mount, even while a command runs', async () => {
    const files = { a: 'text', 'sub/.git/config': 'text', ...(sandbox !== 'landlock' && { 'sub/.env': 'secret' }) }
    const [{ ws, dir }, { wait, release }] = [await openWith(sandbox, files, { mount: { exclude: ['.env', '/absent/'] } }), latch()]
    const { id } = await ws.exec(sh(`echo started; ${wait}`), { background: true })
    await until(async () => (await ws.jobOutput(id)).stdout)
    expect(tree(dir)).toEqual(files)
    release()
    await ws.jobOutput(id, { waitMs: Infinity })
    expect(tree(dir)).toEqual(files)
  })

  onLinux('XDG_RUNTIME_DIR is out of sight, wherever it is', async () => {
    const top = visibleScratch({ 'work/': '', 'runtime/a': 'text', 'other/a': 'text' })
    const input = { mounts: [{ name: 'work', path: join(top, 'work') }], store: join(scratch(), 'store'), commands: policyFor(sandbox) }
    const script = `const ws = await Workspace.open(input)
      return [(await ws.exec('cat ../other/a')).stdout, (await ws.exec('cat ../runtime/a')).stdout]`
    expect(await inChild(script, { input, env: { XDG_RUNTIME_DIR: join(top, 'runtime') } })).toEqual(['text', ''])
  })

  onLinux('it has no privilege, even as root, and sees no disk as a device', async () => {
    const { ws } = await openWith(sandbox)
    expect((await ws.exec("grep -E '^Cap(Eff|Prm)' /proc/self/status")).stdout).toMatch(/^(\w+:\s0+\n){2}$/)
    expect((await ws.exec('find /dev -maxdepth 1 -type b')).stdout).toBe('')
  })

  onLinux('its environment reaches the program, and not what confines it', async () => {
    const { ws } = await openWith(sandbox)
    const { stderr } = await ws.exec(['true'], { env: { LD_PRELOAD: '/no-such-library.so' } })
    expect(stderr.match(/no-such-library/g)).toHaveLength(1)
  })

  onLinux("shared memory is private, or the host's as a listed gap", async () => {
    const { ws } = await openWith(sandbox)
    const shared = fs.mkdtempSync('/dev/shm/mountkeep-test-')
    onTestFinished(() => fs.rmSync(shared, { recursive: true }))
    const isGap = (await ws.capabilities()).notes.some((note) => note.includes('/dev/shm'))
    expect([isGap, (await ws.exec(['test', '-d', shared])).exitCode === 0]).toEqual([sandbox === 'landlock', sandbox === 'landlock'])
  })

  test('commandAccess narrows commands alone, and its folder is made if need be', async () => {
    const { ws, dir } = await openWith(sandbox)
    const run = await ws.startRun({ commandAccess: { write: ['work/out'] } })
    await run.exec(sh('printf a > out/a; printf b > b'))
    await run.write('work/c', 'c')
    expect(tree(dir)).toEqual({ 'out/a': 'a', c: 'c' })
  })

  test('a redirected mount is granted at neither place', async () => {
    const top = visibleScratch({ 'work/': '', 'old/a': 'text', 'new/a': 'text', link: { link: 'old' } })
    const mounts = [{ name: 'work', path: join(top, 'work') }, { name: 'moved', path: join(top, 'link') }]
    const ws = await open({ mounts, commands: policyFor(sandbox) })
    fs.rmSync(join(top, 'link'))
    fs.symlinkSync('new', join(top, 'link'))
    expect((await ws.exec(sh('echo > ../old/a; echo > ../new/a; cat ../old/a'))).stdout).toBe('')
    expect([tree(join(top, 'old')), tree(join(top, 'new'))]).toEqual([{ a: 'text' }, { a: 'text' }])
    expect(await codeOf(ws.exec(['true'], { cwd: 'moved' }))).toBe('mount_unavailable')
  })

  async function serve(address) {
    const server = createServer((socket) => socket.end()).listen(address)
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    return server.address()
  }
  const connects = async (handle, address) =>
    (await handle.exec([process.execPath, '-e', `net.connect(${JSON.stringify(address)}).resume()`])).exitCode === 0

  test('there is no network unless it is granted', async () => {
    const { port } = await serve({ host: '127.0.0.1', port: 0 })
    for (const network of [false, true]) {
      const { ws } = await openWith(sandbox, {}, { commands: { network } })
      expect(await connects(ws, { host: '127.0.0.1', port })).toBe(network)
    }
  })

  test("the host's Unix sockets are out of reach or a listed gap, and one in TMPDIR works", async () => {
    const { ws } = await openWith(sandbox)
    const notes = (await ws.capabilities()).notes.join('\n')
    const isOpen = notes.includes('any Unix socket')
    expect(await connects(ws, await serve(join(scratch(), 's')))).toBe(isOpen)
    expect(await connects(ws, await serve(join(visibleScratch(), 's')))).toBe(isOpen || notes.includes('that it can see'))
    const script = `const path = os.tmpdir() + '/s'
      const server = net.createServer((socket) => socket.end('hello')).listen(path, () =>
        net.connect(path).on('end', () => server.close()).pipe(process.stdout))`
    expect(await ws.exec([process.execPath, '-e', script])).toMatchObject({ exitCode: 0, stdout: 'hello' })
  })

  test('the host cannot be signalled, nor its environment read', async () => {
    const { ws } = await openWith(sandbox)
    const isGap = (await ws.capabilities()).notes.some((note) => note.includes('can signal the host'))
    expect((await ws.exec(sh(`kill -0 ${process.pid}`))).exitCode === 0).toBe(isGap)
    expect(await ws.exec(['cat', `/proc/${process.pid}/environ`])).toMatchObject({ exitCode: 1, stdout: '' })
    // The way on macOS, which has no /proc. 1 and 49 are CTL_KERN and KERN_PROCARGS2.
    const ask = `import ctypes as c; b = c.create_string_buffer(1 << 20); n = c.c_size_t(len(b))
c.CDLL(None).sysctl((c.c_int * 3)(1, 49, ${process.pid}), 3, b, c.byref(n), None, 0); print(b'PATH=' in b.raw)`
    if (sandbox === 'seatbelt') expect((await ws.exec(['python3', '-c', ask])).stdout).toBe('False\n')
  })
})

anyConfined('a left-out file can be neither moved, linked nor removed, by its folder either', async () => {
  const outside = visibleScratch({ env: 'secret' })
  const files = { 'a/b/.env': 'secret', 'c/.env': { link: join(outside, 'env') } }
  const { ws, dir } = await openWith(BEST, files, { mount: { exclude: ['/a/b/.env', '/c/.env', '*.key'] } })
  for (const script of ['mv a/b/.env x', 'ln a/b/.env x', 'rm a/b/.env', 'mv a/b a/x', 'mv a x', 'cat c/.env']) {
    expect((await ws.exec(sh(script))).exitCode, script).not.toBe(0)
  }
  expect(tree(dir)).toEqual(files)
  expect(await ws.exec(sh('echo new > a/new.key'))).toMatchObject({ exitCode: 0, changes: [] })
  expect((await ws.exec('cat a/new.key')).stdout).toBe('')
})

anyConfined('a command cannot move a .git by renaming the folder above it', async () => {
  const { ws, dir } = await openWith(BEST, { 'sub/.git/config': 'config', 'sub/a': 'a' })
  await ws.exec('mv sub moved')
  expect(tree(dir)['sub/.git/config']).toBe('config')
})

anyConfined('a store and a read-only mount inside a writable mount keep their rules', async () => {
  const dir = scratch({ 'vendor/lib/a': 'text' })
  const mounts = [{ name: 'work', path: dir }, { name: 'lib', path: join(dir, 'vendor/lib'), mode: 'read-only' }]
  const ws = await open({ mounts, store: join(dir, 'state/store'), commands: { allow: 'any' } })
  for (const script of ['cat state/store/HEAD', 'echo > state/store/x', 'mv state x', 'rm vendor/lib/a', 'mv vendor x']) {
    expect((await ws.exec(sh(script))).exitCode, script).not.toBe(0)
  }
  expect((await ws.exec(sh('echo > vendor/new; echo > $TMPDIR/a; cat vendor/lib/a'))).stderr).toBe('')
})

anyConfined('a mount whose root was moved into another is hidden there', async () => {
  const top = scratch({ 'work/': '', 'other/a': 'text' })
  const mounts = ['work', 'other'].map((name) => ({ name, path: join(top, name) }))
  const ws = await open({ mounts, commands: { allow: 'any' } })
  fs.renameSync(join(top, 'other'), join(top, 'work/moved'))
  expect(await codeOf(ws.read('work/moved/a'))).not.toBe('ok')
  expect(await ws.exec('cat moved/a')).toMatchObject({ exitCode: 1, stdout: '' })
})

testUnder('landlock')('Landlock refuses a scope that it cannot hold, serves its fork, and warns once', async () => {
  const { ws, dir } = await openWith('landlock', { '.env': 'secret' }, { mount: { exclude: ['.env'] } })
  const warnings = []
  ws.on('warning', ({ message }) => warnings.push(message))
  const error = await errorOf(ws.exec('touch ran'))
  expect(error.code).toBe('sandbox_unavailable')
  expect(error.message).toMatch(/bubblewrap.*fork.*'none'/)
  expect(tree(dir)).toEqual({ '.env': 'secret' })
  const fork = await ws.fork()
  for (const name of ['a', 'b']) expect(await fork.exec(['touch', name])).toMatchObject({ exitCode: 0, sandbox: 'landlock' })
  await until(() => warnings.length)
  expect(warnings).toEqual([expect.stringContaining('.git')])
})

testUnder('landlock')('Landlock serves a fresh fork of any scope', async () => {
  const dir = scratch({ '.env': 'secret', '.gitignore': 'deps\n', 'deps/.env': 'secret', 'deps/a': 'text', 'vendor/a': 'text' })
  const mounts = [{ name: 'work', path: dir, exclude: ['.env'] }, { name: 'vendor', path: join(dir, 'vendor'), mode: 'read-only' }]
  const ws = await open({ mounts, store: join(dir, 'store'), commands: policyFor('landlock') })
  for (const options of [{ share: ['work/deps'] }, { carry: ['work/deps'] }]) {
    const result = await (await ws.fork(options)).exec(sh('cat deps/a deps/.env; touch made'))
    expect(result).toMatchObject({ stdout: 'text', changes: [{ path: 'work/made' }] })
  }
})

testUnder('landlock')('where bubblewrap does not work, a command runs under Landlock or not at all', async () => {
  const failing = { content: '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n', mode: 0o755 }
  const env = { PATH: `${scratch({ bwrap: failing })}:${process.env.PATH}` }
  const script = async ({ Workspace, input }) => {
    const ws = await Workspace.open(input)
    return [await ws.exec(['true']).then((result) => result.sandbox, (error) => error.code), await ws.capabilities()]
  }
  const config = (sandbox) =>
    ({ mounts: [{ name: 'work', path: scratch() }], store: join(scratch(), 'store'), commands: { allow: 'any', sandbox } })
  const [used, { sandboxes, notes }] = await inChild(script, { input: config(), env })
  expect([used, sandboxes]).toEqual(['landlock', ['landlock']])
  expect(notes.join()).toContain('No permissions')
  for (const sandbox of [['bubblewrap'], ['seatbelt']]) {
    expect((await inChild(script, { input: config(sandbox), env }))[0]).toBe('sandbox_unavailable')
  }
})

testUnder('landlock')('under Landlock a command cannot use keyrings', async () => {
  const { ws } = await openWith('landlock')
  // Asks for the id of its own thread's keyring, which it does not have.
  const script = `import ctypes; c = ctypes.CDLL(None, use_errno=True); c.syscall(${process.arch === 'x64' ? 250 : 219}, 0, -1, 0); print(ctypes.get_errno())`
  expect((await ws.exec(['/usr/bin/python3', '-c', script])).stdout).toBe(`${constants.errno.EPERM}\n`)
})
