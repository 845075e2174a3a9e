// The package as a host meets it: loading, errors, lifetime, and types that tell the truth.

import { spawnSync } from 'node:child_process'
import { getEventListeners } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Workspace, WorkspaceError } from 'mountkeep'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { gitIn } from './support/repository.mjs'

const PACKAGE = fileURLToPath(new URL('..', import.meta.url))
const TSC = join(PACKAGE, 'node_modules/typescript/bin/tsc')
const GIF = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64')
const SUCCESS = { status: 0, output: '' }

/** A host's project that has mountkeep installed, and the configuration of a workspace in it. */
function makeHost() {
  const root = mkdtempSync(join(tmpdir(), 'mountkeep-host-'))
  onTestFinished(() => rmSync(root, { recursive: true, force: true }))
  for (const folder of ['node_modules', 'work', 'drafts', 'extra']) mkdirSync(join(root, folder))
  symlinkSync(PACKAGE, join(root, 'node_modules/mountkeep'), 'junction')
  writeFileSync(join(root, 'work/a.txt'), 'one\ntwo\nthree\n')

  const config = { store: join(root, 'store'), mounts: [{ name: 'work', path: join(root, 'work') }] }
  const write = (file, text) => writeFileSync(join(root, file), text)
  const node = (...args) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8', timeout: 60_000 })
    return { status, output: (stdout + stderr).trim() }
  }
  return {
    root,
    config,
    write,
    node,
    async open(mounts = config.mounts, commands = undefined) {
      const workspace = await Workspace.open({ ...config, mounts, commands })
      onTestFinished(() => workspace.close())
      return workspace
    },
    /** Runs a script that finds the configuration in `config`. */
    run(file, source) {
      write(file, `const config = ${JSON.stringify(config)}\n${source}`)
      return node('--expose-gc', file)
    },
    compile(file, source) {
      write(file, source)
      const typeRoots = [join(PACKAGE, 'node_modules/@types')]
      const compilerOptions = { strict: true, module: 'node16', target: 'es2022', lib: ['es2022'], typeRoots }
      write('tsconfig.json', JSON.stringify({ compilerOptions, files: [file] }))
      return node(TSC)
    },
  }
}

describe('loading', () => {
  test('ESM and CommonJS get the same classes', () => {
    const result = makeHost().run('host.cjs', `
      const assert = require('node:assert/strict')
      const required = require('mountkeep')
      import('mountkeep').then(async (imported) => {
        assert.deepEqual(Object.keys(imported), ['Workspace', 'WorkspaceError'])
        for (const name of Object.keys(required)) assert.equal(imported[name], required[name])
        const workspace = await required.Workspace.open(config)
        await assert.rejects(workspace.read('work/absent'), imported.WorkspaceError)
        await workspace.close()
      })`)
    expect(result).toEqual(SUCCESS)
  })

  test('a host cannot construct a Workspace', () => {
    expect(() => new Workspace(makeHost().config)).toThrow(/Workspace\.open/)
  })
})

describe('errors', () => {
  test.each([
    ['not_found', (workspace) => workspace.read('work/absent')],
    ['invalid_config', () => Workspace.open({ mounts: 'work' })],
    ['invalid_argument', (workspace) => workspace.openRun(7)],
    ['invalid_path', (workspace) => workspace.editMany([{ path: 'work/\ud800', oldString: 'a', newString: 'b' }])],
    ['aborted', (workspace) => workspace.sync({ signal: AbortSignal.abort() })],
  ])("%s carries the caller's stack", async (code, call) => {
    const workspace = await makeHost().open()
    async function theHostsFunction() {
      await call(workspace)
    }
    const error = await theHostsFunction().catch((thrown) => thrown)
    expect(error).toBeInstanceOf(WorkspaceError)
    expect(error.code).toBe(code)
    expect(error.stack).toMatch(/^WorkspaceError: [^]*theHostsFunction/)
  })

  const cycle = {}
  cycle.self = cycle
  test.each([
    ['options in an array', 'invalid_argument', ['x', []]],
    ['an option named as an argument', 'invalid_argument', ['x', { path: 'work/b.txt' }]],
    ['a guard in a Map', 'invalid_argument', ['x', { ifHashes: new Map() }]],
    ['NaN', 'invalid_argument', ['x', { ifHash: NaN }]],
    ['a function', 'invalid_argument', ['x', { dryRun: () => true }]],
    ['a BigInt', 'invalid_argument', ['x', { append: 1n }]],
    ['a cycle', 'invalid_argument', ['x', { ifHashes: cycle }]],
    ['a controller for a signal', 'invalid_argument', ['x', { signal: new AbortController() }]],
    ['bytes for text', 'invalid_argument', [GIF]],
    ['a lone surrogate in a guarded path', 'invalid_path', ['x', { ifHashes: { 'work/\ud800': null } }]],
    ['a lone surrogate in the text', 'unencodable', ['\ud800']],
  ])('what JSON would hide is refused: %s', async (_, code, args) => {
    const workspace = await makeHost().open()
    await expect(workspace.write('work/a.txt', ...args)).rejects.toMatchObject({ code })
    expect((await workspace.read('work/a.txt')).content).toBe('one\ntwo\nthree\n')
  })

  test('a signal keeps no listener after a call, however that ends', async () => {
    const workspace = await makeHost().open()
    const { signal } = new AbortController()
    await Promise.allSettled([workspace.sync({ signal }), workspace.grep('(', { signal })])
    expect(getEventListeners(signal, 'abort')).toEqual([])
  })
})

describe('lifetime', () => {
  test.each(['mts', 'cts'])('await using ends a run and closes a workspace, from a .%s file', (extension) => {
    const host = makeHost()
    const compiled = host.compile(`host.${extension}`, `
      import { Workspace, type Run, type WorkspaceError } from 'mountkeep'

      async function finishedRun(workspace: Workspace): Promise<Run> {
        await using run = await workspace.startRun()
        return run
      }
      async function closedWorkspace(): Promise<Workspace> {
        await using workspace = await Workspace.open(${JSON.stringify(host.config)})
        console.log(typeof (await (await finishedRun(workspace)).summary()).endedAt)
        return workspace
      }
      closedWorkspace().then((workspace) => workspace.status()).catch((error: WorkspaceError) => console.log(error.code))`)
    expect(compiled).toEqual(SUCCESS)
    expect(host.node(`host.${extension.replace('t', 'j')}`)).toEqual({ status: 0, output: 'number\nclosed' })
  })

  test('disposing again, or after the workspace has closed, is quiet', async () => {
    const workspace = await makeHost().open()
    const [ended, open] = [await workspace.startRun(), await workspace.startRun()]
    for (const handle of [ended, ended, workspace, workspace, open]) {
      await expect(handle[Symbol.asyncDispose]()).resolves.toBeUndefined()
    }
  })

  test('a script that never closes still exits', () => {
    const result = makeHost().run('host.mjs', `
      import { Workspace } from 'mountkeep'
      const workspace = (globalThis.kept = await Workspace.open(config))
      workspace.on('change', () => {})
      workspace.registerGeneratedTextFile('work/generated.txt', () => 'text')
      await workspace.read('work/generated.txt')
      await workspace.sync({ onProgress() {} })
      await (await workspace.startRun()).write('work/b.txt', 'b')`)
    expect(result).toEqual(SUCCESS)
  })

  test('a workspace that nobody holds is collected, and lets go of its store', () => {
    const result = makeHost().run('host.mjs', `
      import { setTimeout } from 'node:timers/promises'
      import { Workspace } from 'mountkeep'
      await Workspace.open(config).then((workspace) => workspace.on('change', () => {})())

      // A mount cannot be given another path while the store is open.
      const moved = { ...config, mounts: [{ name: 'work', path: 'extra' }] }
      for (let reopened; !reopened; await setTimeout(20)) {
        gc()
        reopened = await Workspace.open(moved).catch((error) => {
          if (error.code !== 'store_busy') throw error
        })
      }`)
    expect(result).toEqual(SUCCESS)
  })

  test('a workspace that is only listened to is not collected, and failing listeners harm nothing', () => {
    const result = makeHost().run('host.mjs', `
      import { writeFileSync } from 'node:fs'
      import { Workspace } from 'mountkeep'
      await Workspace.open(config).then(async (workspace) => {
        await workspace.sync()
        workspace.on('change', () => { throw new Error('thrown') })
        workspace.on('change', () => Promise.reject(new Error('rejected')))
        workspace.on('change', ({ changes }) => changes.some(({ path }) => path === 'work/b.txt') && clearInterval(timer))
      })
      let ticks = 0
      const timer = setInterval(() => (++ticks === 5 ? writeFileSync('work/b.txt', 'b') : gc()), 20)`)
    expect(result).toEqual(SUCCESS)
  })
})

describe('index.d.ts', () => {
  const IMPORTS = "import type { ErrorCode, Events, Fork, Run, Work, Workspace, WorkspaceError } from 'mountkeep'"

  function membersOf(object) {
    if (object === Object.prototype) return []
    const own = Object.getOwnPropertyNames(object).filter((name) => name !== 'constructor')
    return [...own, ...membersOf(Object.getPrototypeOf(object))]
  }

  /** TypeScript that compiles only if `names` are all the members of `union`, and no more. */
  const exactly = (names, union) => `void ({ ${names.map((name) => `${name}: 0`)} } satisfies Record<${union}, 0>)`

  function literal(value) {
    if (Buffer.isBuffer(value)) return 'Buffer.alloc(0)'
    if (Array.isArray(value)) return `[${value.map(literal)}]`
    if (typeof value === 'function') return 'async () => {}'
    if (['Run', 'Fork', 'Work'].includes(value?.constructor.name)) return `({} as ${value.constructor.name})`
    if (typeof value !== 'object' || value === null) return String(JSON.stringify(value))
    return `{ ${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}: ${literal(member)}`)} }`
  }

  test('declares the members that a workspace, a run and a fork have', async () => {
    const host = makeHost()
    const workspace = await host.open()
    const source = [
      IMPORTS,
      exactly(membersOf(workspace), 'keyof Workspace & string'),
      exactly(membersOf(await workspace.startRun()), 'keyof Run & string'),
      exactly(membersOf(await workspace.fork()), 'keyof Fork & string'),
    ]
    expect(host.compile('members.mts', source.join('\n'))).toEqual(SUCCESS)
  })

  test("declares the core's error codes", () => {
    const variants = /pub enum Code \{([^}]*)\}/.exec(readFileSync(join(PACKAGE, 'src/error.rs'), 'utf8'))[1]
    const codes = variants.match(/^ *\w+(?=,)/gm).map((name) => name.trim().replace(/\B[A-Z]/g, '_$&').toLowerCase())
    expect(makeHost().compile('codes.mts', `${IMPORTS}\n${exactly(codes, 'ErrorCode')}`)).toEqual(SUCCESS)
  })

  test('describes what every method really returns', async () => {
    const host = makeHost()
    const source = [IMPORTS]
    const called = new Set()
    const check = (value, type) => source.push(`void ((${literal(value)}) satisfies ${type})`)
    const checked = (handle, type) => {
      const call = async (method, ...args) => {
        const result = await handle[method](...args)
        called.add(method)
        check(result, `Awaited<ReturnType<${type}['${method}']>>`)
        return result
      }
      return new Proxy({}, { get: (_, method) => call.bind(null, method) })
    }

    const realWorkspace = await host.open([
      { name: 'work', path: join(host.root, 'work'), label: 'Work', ignore: ['*.log'], watchDebounceMs: 10 },
      { name: 'drafts', path: join(host.root, 'drafts'), include: ['*.md'], autoMaterialize: false, watch: 'never' },
    ], { allow: 'any', sandbox: 'none' })
    const workspace = checked(realWorkspace, 'Workspace')
    const heard = new Set()
    for (const event of ['change', 'version', 'mount', 'job', 'warning']) {
      await workspace.on(event, (payload) => heard.add(event) && check(payload, `Events['${event}']`))
    }

    await useFiles(workspace, host)
    await useCommands(workspace)
    await useHistory(workspace, host)
    await useConflicts(workspace, host)
    const realRun = await workspace.startRun({ goal: 'A goal', agent: 'An agent' })
    await useRun(checked(realRun, 'Run'))
    await workspace.openRun(realRun.id)
    await workspace.openRuns([realRun.id])
    await workspace.conversation(realRun.id)
    await workspace.blame('work/by-run.txt')
    const realFork = await workspace.fork({ goal: 'A goal' })
    check(realFork.directories, "Fork['directories']")
    await workspace.openFork(realFork.id)
    await workspace.forks()
    await useFork(checked(realFork, 'Fork'))
    await useHostMethods(workspace, host)

    const badEdit = { path: 'work/a.txt', oldString: 'absent', newString: '' }
    for (const refused of [() => realWorkspace.editMany([badEdit]), () => realWorkspace.read('work/A.TXT')]) {
      check({ ...(await refused().catch((error) => error)) }, 'Omit<WorkspaceError, keyof Error>')
    }
    host.write('work/from-outside.txt', 'text')
    await vi.waitFor(() => expect([...heard]).toEqual(expect.arrayContaining(['change', 'version', 'job'])), 10_000)
    await workspace.close()

    const uncalled = [realWorkspace, realRun, realFork].flatMap((handle) =>
      membersOf(handle).filter((name) => typeof handle[name] === 'function' && !called.has(name)),
    )
    expect(uncalled).toEqual([])
    const { status, output } = host.compile('results.mts', source.join('\n'))
    const blamed = output.replace(/^results\.mts\((\d+),.*/gm, (error, line) => `${error}\n${source[line - 1]}`)
    expect({ status, output: blamed }).toEqual(SUCCESS)
  })

  async function useFiles(workspace, host) {
    host.write('work/AGENTS.md', '# Rules\n')
    host.write('work/ignored.log', 'text')
    symlinkSync('a.txt', join(host.root, 'work/link'))
    await workspace.sync()
    await workspace.instructions()
    await workspace.write('work/b.txt', 'say “b”\n', { dryRun: true })
    await workspace.write('work/b.txt', 'say “b”\n', { ifHash: null })
    await workspace.writeBinary('work/dot.gif', GIF)
    for (const range of [{}, { limit: 1 }, { limitChars: 1 }]) await workspace.read('work/a.txt', range)
    await workspace.readBinary('work/dot.gif')
    await workspace.readImage('work/dot.gif')
    for (const path of ['', 'work', 'work/link']) await workspace.stat(path)
    await workspace.stat('work/a.txt', { hash: true })
    await workspace.ls()
    await workspace.ls('work', { stat: true, limit: 2 })
    await workspace.glob('**', { limit: 1 })
    await workspace.grep('two', { contextBefore: 1, contextAfter: 1, limit: Infinity })
    await workspace.edit('work/b.txt', '"b"', 'c')
    await workspace.editMany([{ path: 'work/b.txt', oldString: 'c', newString: 'd' }])
    await workspace.applyPatch('--- a/work/b.txt\n+++ b/work/b.txt\n@@ -1 +1 @@\n-say d\n+say e\n')
    await workspace.mkdir('work/folder')
    await workspace.copy('work/b.txt', 'work/folder/c.txt')
    await workspace.move('work/folder/c.txt', 'work/folder/d.txt')
    await workspace.delete('work/folder', { recursive: true })
    await workspace.describe()
    await workspace.tools()
    await workspace.callTool('read_image', { path: 'work/dot.gif' })
    await workspace.callTool('write', { path: 'work/b.txt', content: 'f' }, { dryRun: true })
    await workspace.callTool('read', { path: 'work/absent' })
  }

  async function useCommands(workspace) {
    await workspace.exec([process.execPath, '-e', "fs.writeFileSync('by-command.txt', '')"])
    const { id } = await workspace.exec([process.execPath, '-e', 'setInterval(() => {}, 1000)'], { background: true, terminal: true })
    await workspace.jobs()
    await workspace.jobInput(id, 'a')
    await workspace.jobResize(id, { columns: 100, rows: 30 })
    await (await workspace.forwardPort(3000)).close()
    await workspace.jobOutput(id)
    await workspace.jobStop(id)
  }

  async function useHistory(workspace) {
    const start = await workspace.checkpoint('Start')
    await workspace.createBranch('side')
    const { version } = await workspace.write('work/b.txt', 'later\n')
    await workspace.diff(start.id)
    await workspace.log({ limit: 2 })
    await workspace.revert(version)
    await workspace.restore(version)
    await workspace.switchBranch('side')
    await workspace.branches()
    await workspace.deleteBranch('main')
    await workspace.gc()
  }

  async function useConflicts(workspace, host) {
    await workspace.write('drafts/plan.md', 'base\n')
    await workspace.materializeMount('drafts')
    await workspace.write('drafts/plan.md', 'ours\n')
    await workspace.write('drafts/new.md', 'new\n')
    host.write('drafts/plan.md', 'theirs\n')
    expect((await workspace.sync()).conflicts).toHaveLength(1)
    await workspace.status()
    await workspace.resolve('drafts/plan.md', { content: 'both\n' })
    await workspace.materialize()
  }

  async function useRun(run) {
    await run.write('work/by-run.txt', 'text\n')
    await run.record('note', 'A note')
    await run.facts({ limit: 1 })
    await run.diff({ hunks: true })
    await run.expectChanges('key')
    await run.claimChanges('key')
    await run.commit({ message: 'A message', only: ['drafts'], dryRun: true })
    await run.end()
    await run.undo()
    await run.redo()
    await run.summary()
  }

  async function useFork(fork) {
    await fork.write('work/by-fork.txt', 'text\n')
    await fork.diff()
    await fork.update()
    await fork.merge()
    await fork.discard()
  }

  async function useHostMethods(workspace, host) {
    await workspace.runs()
    await workspace.status()
    await workspace.addMount({ name: 'extra', path: join(host.root, 'extra'), include: [{ glob: '*.ts' }] })
    await workspace.updateMount('extra', { label: 'Extra', position: 0 })
    await workspace.getMounts()
    await workspace.removeMount('extra')
    await workspace.readFileFromDisk('work/a.txt', { maxBytes: 2 })
    await workspace.readBinaryFromDisk('work/a.txt')
    for (const path of ['work/a.txt', 'nowhere/a.txt']) await workspace.resolveAbsolutePath(path)
    await workspace.hostFilesMount()
    await workspace.registerGeneratedTextFile('work/generated.txt', () => 'text')
    await workspace.read('work/generated.txt')
    await workspace.capabilities()
    await workspace.purge({ text: 'later' })
    const remote = join(host.root, 'remote.git')
    gitIn(host.root, 'init', '--bare', remote)
    await workspace.push(remote)
    await workspace.pull(remote)
    const inWork = (...args) => gitIn(join(host.root, 'work'), ...args)
    for (const args of [['init'], ['commit', '--allow-empty', '-m', 'first']]) inWork(...args)
    await workspace.uncommit(inWork('rev-parse', 'HEAD').trim(), { path: 'work/a.txt' })
  }
})
