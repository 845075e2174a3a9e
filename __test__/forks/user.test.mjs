// A fork for a worker under another user id.
import { spawnSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { BACK_ENDS, policyFor, sh, testUnder } from '../commands/support.mjs'
import { lacks } from '../support/disks.mjs'
import { posix, testNeeding } from '../support/platform.mjs'
import { codeOf, giveAway, inChild, isRoot, open, scratch } from '../support/scratch.mjs'
import { project } from './project.mjs'

const asRoot = testNeeding('root', isRoot)
const user = { uid: 40001, gid: 40001 }

async function setUp(settings) {
  const { top, dir } = project({ isLarge: true, files: { 'private.txt': { content: 'private\n', mode: 0o600 }, 'open.txt': { content: '', mode: 0o666 } } })
  fs.chmodSync(top, 0o755)
  giveAway(dir)
  const ws = await open({ mounts: [{ name: 'app', path: dir, exclude: ['.env'] }], store: join(top, 'store'), ...settings })
  return { top, dir, ws }
}

const ownerOf = (path) => fs.lstatSync(path).uid

asRoot('that user reaches this fork, writes only where `access` allows, and nobody else gets in', async () => {
  const { ws } = await setUp()
  const fork = await ws.fork({ user, access: { write: ['app/src', 'app/new/out'] } })
  const others = [await ws.fork(), await ws.fork({ user: { ...user, uid: 40002 } })]
  await fork.write('app/src/deep/by-tool.py', '')
  await ws.write('app/private.txt', 'updated\n')
  await fork.update()
  const can = (script, who = user) => spawnSync('sh', ['-c', script], { ...who, cwd: '/', env: { PATH: '/usr/bin:/bin', F: fork.directories.app } }).status === 0

  const allowed = ['cat $F/private.txt', 'echo > $F/src/library.py', 'echo > $F/new/out/a', 'echo > $F/src/deep/by-tool.py', 'echo > $F/src/deep/a']
  const refused = ['echo > $F/top', 'echo > $F/open.txt', 'chmod 777 $F', 'chmod 777 $F/..', 'ls $F/../..', `ls ${ws.store}`, ...others.map(({ directories }) => `ls ${directories.app}`)]
  expect([allowed.filter((script) => !can(script)), refused.filter((script) => can(script))]).toEqual([[], []])
  expect(can('ls $F', { ...user, uid: 40002 })).toBe(false)
  expect((await fork.diff()).map(({ path }) => path)).toEqual(['app/new/out/a', 'app/src/deep/a', 'app/src/deep/by-tool.py', 'app/src/library.py'])
})

asRoot("what is merged back gets the mount's ownership", async () => {
  const { ws, dir } = await setUp()
  const fork = await ws.fork({ user })
  spawnSync('sh', ['-c', 'mkdir new; echo a > new/a; echo b > src/library.py'], { ...user, cwd: fork.directories.app })
  expect((await fork.merge()).changes).toHaveLength(2)
  expect(['new', 'new/a', 'src/library.py'].map((path) => ownerOf(join(dir, path)))).toEqual(Array(3).fill(ownerOf(dir)))
})

describe.each([...BACK_ENDS, 'none'])('under %s', (sandbox) => {
  testUnder(sandbox)('its commands run as that user, with all that a command has', async ({ skip }) => {
    if (!isRoot) lacks({ skip }, 'root')
    const { ws } = await setUp({ commands: policyFor(sandbox, { preset: 'coding' }) })
    const fork = await ws.fork({ user, complete: true })
    await fork.write('_scratch/by-tool', '')
    const writes = ['made', 'node_modules/dep/index.js', '$TMPDIR/by-tool', '$HOME/a', '${npm_config_cache:-$HOME}/a', '/dev/stderr']
    const script = `id -u; id -G; ${writes.map((path) => `: > ${path}`).join(' && ')} && git log --format=%s`
    expect(await fork.exec(sh(script))).toMatchObject({ stdout: '40001\n40001\nStart\n', stderr: '', changes: [{ path: 'app/made' }] })
    expect(ownerOf(join(fork.directories.app, 'made'))).toBe(user.uid)
    expect((await fork.exec('id -u', { terminal: true })).screen).toBe('40001')
  })
})

testUnder('bubblewrap')("it is shown at the original's path even where that is closed to the user", async ({ skip }) => {
  if (!isRoot) lacks({ skip }, 'root')
  const forkDirectory = scratch()
  const { ws, top, dir } = await setUp({ commands: policyFor('bubblewrap'), forkDirectory })
  fs.chmodSync(top, 0o700)
  const fork = await ws.fork({ user })
  expect(await fork.exec(sh('cat "$1/private.txt"; : > /tmp/a', dir))).toMatchObject({ exitCode: 0, stdout: 'private\n' })
})

asRoot('an id that the kernel takes to mean "leave it as it is" is refused', async () => {
  const { ws } = await setUp()
  for (const id of ['uid', 'gid']) expect(await codeOf(ws.fork({ user: { ...user, [id]: 2 ** 32 - 1 } }))).toBe('invalid_argument')
})

asRoot('its repository is given only to a user who may write the whole mount', async () => {
  const { ws } = await setUp()
  const forks = [await ws.fork({ user, complete: true }), await ws.fork({ user, complete: true, access: { write: ['app/src'] } })]
  expect(forks.map((fork) => ownerOf(join(fork.directories.app, '.git')))).toEqual([user.uid, 0])
})

asRoot('a folder for forks that the user cannot reach is refused', async () => {
  const { ws, top } = await setUp()
  fs.chmodSync(top, 0o700)
  expect([await codeOf(ws.fork({ user })), await ws.forks()]).toEqual(['permission_denied', []])
})

posix('without the privilege it is permission_denied, and nothing is made', async () => {
  const top = scratch({ 'app/a': '' })
  fs.chmodSync(top, 0o755)
  giveAway(top)
  const script = async ({ Workspace, input, codeOf }) => {
    const ws = await Workspace.open({ mounts: [{ name: 'app', path: `${input}/app` }], store: `${input}/store` })
    return codeOf(ws.fork({ user: { uid: 40001, gid: 40001 } }))
  }
  expect([await inChild(script, { input: top, unprivileged: true }), fs.readdirSync(top)]).toEqual(['permission_denied', ['app', 'store']])
})
