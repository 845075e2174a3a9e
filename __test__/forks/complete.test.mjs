// A fork that is the whole project.
import { execFile } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect } from 'vitest'
import { npmRegistry } from '../commands/registries.mjs'
import { confined, latch, policyFor, sh, testUnder, visibleScratch } from '../commands/support.mjs'
import { lacks } from '../support/disks.mjs'
import { posix } from '../support/platform.mjs'
import { gitIn } from '../support/repository.mjs'
import { codeOf, giveAway, inChild, isRoot, open, PACKAGE, populate, scratch, tree, until } from '../support/scratch.mjs'
import { isOverlay, openProject, project } from './project.mjs'
import { settle } from './support.mjs'

const DEP = 'app/node_modules/dep/index.js'

describe.each([
  ['bubblewrap', true],
  ['bubblewrap', false],
  ['landlock', false],
  ['none', false],
])('under %s, with overlays %s', (sandbox, isLarge) => {
  const test = testUnder(sandbox)
  const setUp = async (options) => {
    const place = await openProject(sandbox, { isLarge, ...options })
    const fork = await place.ws.fork({ complete: true })
    expect(isOverlay(fork, 'node_modules')).toBe(isLarge)
    return { ...place, fork }
  }

  test('ignored files are there, writable and private, and none is merged', async () => {
    const { ws, fork, dir } = await setUp()
    const other = await ws.fork({ complete: true })
    const before = tree(dir)
    const script = 'cat notes.local build/out.js; mkdir node_modules/.vite-temp; for f in notes.local build/out.js node_modules/dep/index.js .venv/new; do echo changed >> $f; done'
    expect(await fork.exec(sh(script))).toMatchObject({ exitCode: 0, stdout: 'local\nbuilt\n', changes: [] })
    expect((await other.exec('cat node_modules/dep/index.js')).stdout).not.toContain('changed')
    expect((await fork.exec('cat .env node_modules/dep/.env')).stdout).toBe('')
    expect(await fork.merge()).toMatchObject({ changes: [], conflicts: [] })
    expect(tree(dir)).toEqual(before)
    await fork[Symbol.asyncDispose]()
    expect(await ws.forks()).toMatchObject([{ id: other.id }])
  })

  test('its tree is a spare for the next, which has nothing of its life', async () => {
    const { ws, dir } = await openProject(sandbox, { isLarge, settings: { spareForks: 1 } })
    await settle()
    const identity = ({ directories }) => fs.statSync(join(directories.app, '.gitignore'), { bigint: true }).birthtimeNs
    const first = await ws.fork({ complete: true })
    const born = identity(first)
    await first.exec(sh('echo changed > node_modules/dep/index.js; : > node_modules/new'))
    await first.discard()
    const next = await ws.fork({ complete: true })
    expect([identity(next), isOverlay(next, 'node_modules')]).toEqual([born, isLarge])
    const { stdout } = await next.exec('cat node_modules/dep/index.js node_modules/new')
    expect(stdout).toBe(fs.readFileSync(join(dir, 'node_modules/dep/index.js'), 'utf8'))
  })

  test('commands that run at once, and the file tools, all see the same', async () => {
    const { fork } = await setUp()
    const { wait, release } = latch()
    const job = await fork.exec(sh(`cat node_modules/dep/index.js; ${wait}; cat node_modules/dep/index.js node_modules/other`), { background: true })
    await until(async () => (await fork.jobOutput(job.id)).stdout)
    await fork.exec(sh('echo other > node_modules/other'))
    await fork.write(DEP, 'by a tool\n')
    release()
    expect((await fork.jobOutput(job.id, { waitMs: Infinity })).stdout).toBe("module.exports = 'dep'\nby a tool\nother\n")
    expect((await fork.grep('other', { path: 'app/node_modules' })).matches).toMatchObject([{ path: 'app/node_modules/other' }])
    expect(await codeOf(fork.read('app/node_modules/dep/.env'))).toBe('outside_include')
    expect(await fork.merge()).toMatchObject({ changes: [{ path: DEP }], conflicts: [] })
  })

  test('a program and a working folder can lie among the dependencies', async () => {
    const { fork, dir } = await setUp()
    const root = sandbox === 'bubblewrap' ? dir : fork.directories.app
    expect((await fork.exec('node_modules/.bin/where')).stdout).toBe(`${root}/node_modules/.bin\n`)
    expect((await fork.exec('pwd', { cwd: 'app/node_modules/dep' })).stdout).toBe(`${root}/node_modules/dep\n`)
  })

  test("git shows the fork's changes and the original's log, and cannot change the original", async () => {
    const { ws, dir } = await openProject(sandbox, { isLarge, commands: { writableGit: true } })
    populate(dir, { 'staged.txt': 'staged\n' })
    gitIn(dir, 'add', '-f', '.env')
    gitIn(dir, 'commit', '-qm', 'Second')
    gitIn(dir, 'add', 'staged.txt')
    const before = tree(join(dir, '.git'), 'hex')
    const fork = await ws.fork({ complete: true })
    await fork.edit('app/src/library.py', 'original', 'forked')
    for (const root of ['.', fork.directories.app]) {
      const git = (...args) => fork.exec(['git', '-C', root, ...args])
      expect(await git('status', '--short')).toMatchObject({ stdout: ' M src/library.py\nA  staged.txt\n', stderr: '' })
      expect((await git('diff')).stdout).toMatch(/^diff --git a\/src\/library.py[^]*\+TEXT = 'forked'\n$/)
      expect((await git('log', '--format=%s')).stdout).toBe('Second\nStart\n')
    }
    expect(await fork.exec('git -c user.name=a -c user.email=a@example.invalid commit -qam Third')).toMatchObject({ exitCode: 0 })
    expect(tree(join(dir, '.git'), 'hex')).toEqual(before)
    await fork.merge()
    await fork[Symbol.asyncDispose]()
    expect(await ws.forks()).toHaveLength(1)
  })

  test('it goes on after a reopening, and after the folder that holds it all has moved', async () => {
    const { ws, fork, top, config } = await setUp()
    await fork.exec(sh('echo kept > node_modules/kept; rm -r node_modules/dep'))
    const sharing = await ws.fork({ share: ['app/node_modules'] })
    await ws.close()
    const moved = join(visibleScratch(), 'moved')
    fs.renameSync(top, moved)
    const reopened = await open(JSON.parse(JSON.stringify(config).replaceAll(top, moved)))
    const again = await reopened.openFork(fork.id)
    expect(await again.exec(sh('cat node_modules/kept node_modules/dep/index.js; git log --format=%s'))).toMatchObject({ stdout: 'kept\nStart\n' })
    await again.write('app/new', 'new\n')
    expect((await again.merge()).changes).toEqual([{ path: 'app/new', kind: 'created' }])
    expect(fs.realpathSync(`${(await reopened.openFork(sharing.id)).directories.app}/node_modules`)).toBe(`${moved}/app/node_modules`)
  })
})

describe('an overlay', () => {
  const setUp = async (options) => {
    const place = await openProject('bubblewrap', { isLarge: true })
    return { ...place, fork: await place.ws.fork({ complete: true, ...options }) }
  }

  confined('is made for an ordinary user too, beside a shared loopback', async () => {
    const { top, dir } = project({ isLarge: true })
    giveAway(top)
    const script = async ({ Workspace, fs, input }) => {
      const ws = await Workspace.open(input)
      const fork = await ws.fork({ complete: true })
      const { stdout, stderr } = await fork.exec('echo more >> node_modules/dep/index.js; rm -r node_modules/pad; mkdir node_modules/pad; ls node_modules/pad; git log --format=%s')
      const seen = [stdout, stderr, (await fork.read('app/node_modules/dep/index.js')).content, fs.readdirSync(`${fork.directories.app}/node_modules`)]
      await fork.discard()
      await ws.close()
      return [...seen, fs.readdirSync(`${input.store}-forks`)]
    }
    const input = { mounts: [{ name: 'app', path: dir }], store: join(top, 'store'), commands: { allow: 'any', preset: 'coding' } }
    expect(await inChild(script, { input, env: { HOME: top }, unprivileged: true })).toEqual(['Start\n', '', "module.exports = 'dep'\nmore\n", [], []])
  })

  confined('is one and the same for another process', async () => {
    const { fork, config } = await setUp()
    expect(await codeOf(fork.read('app/node_modules/theirs'))).toBe('not_found')
    await fork.exec(sh('echo ours > node_modules/ours'))
    const script = async ({ Workspace, input }) => {
      const fork = await (await Workspace.open(input.config)).openFork(input.id)
      return (await fork.exec(['sh', '-c', 'cat node_modules/ours; echo theirs > node_modules/theirs'])).stdout
    }
    expect(await inChild(script, { input: { config, id: fork.id } })).toBe('ours\n')
    expect((await fork.read('app/node_modules/theirs')).content).toBe('theirs\n')
  })

  confined("is held to the fork's access", async () => {
    const { fork } = await setUp({ access: { write: ['app/node_modules/dep/cache'] } })
    const script = 'for f in node_modules/a node_modules/dep/a node_modules/dep/cache/a .venv/a; do echo > $f && echo $f; done'
    expect((await fork.exec(sh(script))).stdout).toBe('node_modules/dep/cache/a\n')
  })

  confined('tells when packages change in the original, but not caches', async () => {
    const { fork, dir } = await setUp()
    populate(dir, { 'node_modules/.vite/cache': '', '.venv/lib/python3/site-packages/__pycache__/a': '' })
    expect((await fork.exec('true')).note).toBeUndefined()
    populate(dir, { '.venv/lib/python3/site-packages/new-1.0.dist-info/': '' })
    expect((await fork.exec('true')).note).toMatch(/^Packages in the original's "app\/\.venv" have changed/)
  })

  confined("never makes the original's later change the fork's own", async () => {
    const { ws, dir } = await openProject('bubblewrap', { isLarge: true })
    await ws.write(DEP, 'patched\n')
    const fork = await ws.fork({ complete: true })
    expect(isOverlay(fork, 'node_modules')).toBe(true)
    fs.writeFileSync(join(dir, 'node_modules/dep/index.js'), 'later\n')
    expect([await fork.diff(), (await fork.read(DEP)).content]).toEqual([[], 'patched\n'])
  })

  confined('hides a left-out file that the original gets later', async () => {
    const { fork, dir } = await setUp()
    await fork.exec(sh('echo > node_modules/pad/new; sleep 0.1'))
    await fork.exec('true')
    populate(dir, { 'node_modules/pad/.env': 'secret\n' })
    expect((await fork.exec('cat node_modules/pad/.env')).stdout).toBe('')
  })

  confined('cannot be removed, and the note says so', async () => {
    const { fork } = await setUp()
    expect((await fork.exec('rm -rf .venv')).note).toContain('can be emptied')
  })

  confined('is not used for a folder that is carried, nor for the output of a build', async () => {
    const { ws, dir } = await openProject('bubblewrap', { isLarge: true })
    fs.cpSync(join(dir, 'node_modules/pad'), join(dir, 'build/pad'), { recursive: true })
    const fork = await ws.fork({ complete: true, carry: ['app/node_modules'] })
    expect(['node_modules', 'build', '.venv'].map((folder) => isOverlay(fork, folder))).toEqual([false, false, true])
  })

  confined("is not used for another user's folder, which could not be changed through it", async ({ skip }) => {
    if (!isRoot) lacks({ skip }, 'root')
    const { ws, dir } = await openProject('bubblewrap', { isLarge: true })
    giveAway(join(dir, 'node_modules'))
    const fork = await ws.fork({ complete: true })
    expect(['node_modules', '.venv'].map((folder) => isOverlay(fork, folder))).toEqual([false, true])
  })

  confined('is not used where it would miss a draft, or show another mount', async () => {
    const { dir } = project({ isLarge: true })
    const mounts = [{ name: 'app', path: dir, autoMaterialize: false }, { name: 'python', path: join(dir, '.venv/lib') }]
    const ws = await open({ mounts, commands: policyFor('bubblewrap') })
    await ws.write(DEP, 'a draft\n')
    const fork = await ws.fork({ complete: true })
    expect(['node_modules', '.venv'].map((folder) => isOverlay(fork, folder))).toEqual([false, false])
    expect((await fork.exec('cat node_modules/dep/index.js', { cwd: 'app' })).stdout).toBe('a draft\n')
  })

  confined.for(['landlock', 'none'])('refuses commands under %s, which would not see it', async (sandbox) => {
    const { ws, fork, config } = await setUp()
    await ws.close()
    const reopened = await (await open({ ...config, commands: policyFor(sandbox) })).openFork(fork.id)
    expect(await codeOf(reopened.exec('true'))).toBe('sandbox_unavailable')
    expect((await reopened.read(DEP)).content).toContain('dep')
  })
})

describe('git', () => {
  const statusIn = async (path) => {
    const ws = await open({ mounts: [{ name: 'app', path }], commands: policyFor('bubblewrap') })
    const fork = await ws.fork({ complete: true })
    await fork.write('app/new.txt', '')
    return [fork, await fork.exec(sh('git status --short --branch && git log --format=%s'))]
  }

  confined('works in a worktree, and in a mount that is a sub-folder', async () => {
    const { top, dir } = project()
    gitIn(dir, 'worktree', 'add', '-q', '-b', 'side', join(top, 'side'))
    expect((await statusIn(join(top, 'side')))[1]).toMatchObject({ stdout: '## side\n?? new.txt\nStart\n' })
    expect((await statusIn(join(dir, 'src')))[1]).toMatchObject({ stdout: '## main\n?? new.txt\nStart\n' })
  })

  confined("works in a submodule, on the fork's files", async () => {
    const { dir } = project()
    gitIn(dir, 'submodule', 'add', '-q', project().dir, 'inner')
    gitIn(dir, 'commit', '-qm', 'Second')
    const [fork] = await statusIn(dir)
    await fork.write('app/inner/src/library.py', '')
    expect((await fork.exec(sh('git status --short; git -C inner status --short'))).stdout).toBe(' m inner\n?? new.txt\n M src/library.py\n')
  })

  posix("finds the original's objects by a path with a line break", async () => {
    const { top, dir } = project()
    const path = join(top, 'two\nlines')
    fs.renameSync(dir, path)
    const fork = await (await open({ mounts: [{ name: 'app', path }] })).fork({ complete: true })
    expect(gitIn(fork.directories.app, 'log', '--format=%s')).toContain('Start')
  })

  confined('is read-only unless the policy says otherwise', async () => {
    const [fork] = await statusIn(project().dir)
    expect((await fork.exec('git add new.txt')).note).toContain('writableGit')
  })

  confined('does not follow a planted `.git` to another repository', async () => {
    const { dir } = project()
    const other = join(scratch(), 'other')
    fs.renameSync(join(project().dir, '.git'), other)
    populate(dir, { 'planted/.git': `gitdir: ${other}\n`, 'common/.git/HEAD': 'ref: refs/heads/main\n', 'common/.git/commondir': `${other}\n` })
    const [fork] = await statusIn(dir)
    expect(['planted', 'common'].map((folder) => tree(join(fork.directories.app, folder)))).toEqual([{}, {}])
    expect((await fork.exec(['ls', `${other}/objects`])).exitCode).not.toBe(0)
  })
})

posix('an ignored file or folder that cannot be read is reported, and the fork is made', async () => {
  const top = scratch({ 'app/.gitignore': 'data/\n', 'app/data/a': 'a', 'app/data/locked': { content: '', mode: 0 }, 'app/data/db/b': '' })
  fs.chmodSync(join(top, 'app/data/db'), 0)
  giveAway(top)
  const script = async ({ Workspace, input }) => {
    const ws = await Workspace.open({ mounts: [{ name: 'app', path: `${input}/app` }], store: `${input}/store` })
    const fork = await ws.fork({ complete: true })
    return [fork.incomplete, (await fork.read('app/data/a')).content]
  }
  const incomplete = ['app/data/db', 'app/data/locked'].map((path) => ({ path, code: 'permission_denied' }))
  expect(await inChild(script, { input: top, unprivileged: true })).toEqual([incomplete, 'a'])
})

confined("vitest runs with a config file in a pnpm workspace, on the fork's packages", async () => {
  const home = visibleScratch({
    '.npmrc': `registry=${(await npmRegistry()).url}/\nupdate-notifier=false\n`,
    'app/.gitignore': 'node_modules/\n',
    'app/package.json': '{ "type": "module", "dependencies": { "sum": "workspace:*" } }',
    'app/pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
    'app/packages/sum/package.json': '{ "name": "sum", "version": "1.0.0", "type": "module", "main": "index.js" }',
    'app/packages/sum/index.js': 'export const sum = (a, b) => a + b\n',
    'app/vitest.config.js': 'export default { test: { globals: true } }\n',
    'app/sum.test.js': "import { sum } from 'sum'\ntest('adds', () => expect(sum(1, 2)).toBe(3))\n",
  })
  const dir = join(home, 'app')
  const install = [join(PACKAGE, 'node_modules/pnpm/bin/pnpm.cjs'), 'add', '-D', '-w', 'vitest', 'vite']
  await promisify(execFile)(process.execPath, install, { cwd: dir, env: { PATH: process.env.PATH, HOME: home } })
  const ws = await open({ mounts: [{ name: 'app', path: dir }], commands: policyFor('bubblewrap') })
  const fork = await ws.fork({ complete: true })
  const vitest = () => fork.exec([process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--no-color'])

  expect(await vitest()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('1 passed'), changes: [] })
  await fork.edit('app/packages/sum/index.js', 'a + b', 'a - b')
  expect(await vitest()).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('1 failed') })
})
