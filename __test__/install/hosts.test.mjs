// mountkeep installed into an empty folder outside the checkout, and used from every kind of host.
// It comes from the release tarballs, or with `--mode git` from the last commit, built from source.

import * as fs from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { npm } from '../../scripts/npm.mjs'
import { PACKAGE, scratch } from '../support/scratch.mjs'
import { installTools, MANIFEST, node, pack, platformName, run } from './support.mjs'

const FROM_GIT = import.meta.env.MODE === 'git'
const DONE = { status: 0, output: 'done' }
const ADDON = `mountkeep.${platformName()}.node`

let root, host, tools, addonHome
const inHost = (...path) => join(host, ...path)

beforeAll(() => {
  tools = installTools('hosts')
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'mountkeep-install-')))
  host = join(root, 'host')
  fs.mkdirSync(host)
  fs.writeFileSync(inHost('package.json'), '{}')

  const gitUrl = `git+${pathToFileURL(resolve(PACKAGE))}`
  const source = FROM_GIT ? ['--allow-git=root', gitUrl] : ['--ignore-scripts', ...pack('--out', root)]
  npm(host, 'install', '--no-audit', '--prefer-offline', ...source)
  addonHome = inHost('node_modules', FROM_GIT ? 'mountkeep' : `@mountkeep/addon-${platformName()}`)
  fs.cpSync(new URL('host', import.meta.url), host, { recursive: true })
}, 3_600_000)

afterAll(() => root && fs.rmSync(root, { recursive: true, force: true }))

test.each(['imports.mjs', 'requires.cjs'])('Node runs %s', (script) => {
  expect(node(host, script)).toEqual(DONE)
})

test.each(['mts', 'cts'])('strict TypeScript compiles and runs a .%s file', (extension) => {
  const file = `strict.${extension}`
  fs.copyFileSync(inHost('typed.mts'), inHost(file))
  const typeRoots = [join(PACKAGE, 'node_modules/@types')]
  const compilerOptions = { strict: true, module: 'node16', target: 'es2022', lib: ['es2022'], types: ['node'], typeRoots }
  fs.writeFileSync(inHost('tsconfig.json'), JSON.stringify({ compilerOptions, files: [file] }))

  expect(node(host, join(PACKAGE, 'node_modules/typescript/bin/tsc'))).toEqual({ status: 0, output: '' })
  expect(node(host, `strict.${extension.replace('t', 'j')}`)).toEqual(DONE)
})

test('a script that never closes exits, and the mountkeep command undoes its run', () => {
  const dir = scratch()
  const mountkeep = (...args) => npm(host, 'exec', '--offline', '--', 'mountkeep', ...args)
  expect(node(dir, inHost('never-closes.mjs'))).toEqual(DONE)
  expect(fs.readdirSync(join(dir, 'work'))).toEqual(['new.txt'])

  expect(mountkeep('--version').trim()).toBe(MANIFEST.version)
  mountkeep('undo', '--yes', '--store', join(dir, 'store'))
  expect(fs.readdirSync(join(dir, 'work'))).toEqual([])
})

test('the MCP server finds its dependencies', () => {
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`
  const args = [inHost('node_modules/mountkeep', MANIFEST.bin.mountkeep), 'mcp', scratch(), '--store', join(scratch(), 'store')]
  expect(run(process.execPath, args, { input })).toEqual({ status: 0, output: expect.stringContaining('"serverInfo"') })
})

test('the licences of the Rust code come with the addon', () => {
  expect(fs.readFileSync(join(addonHome, 'THIRD-PARTY-LICENSES.txt'), 'utf8')).toMatch(/^gix \d/m)
})

describe('adapters', () => {
  const exportsOf = (...names) => JSON.parse(node(host, 'adapters.mjs', ...names).output)
  const bothWays = (...names) => [names, names]

  test('no framework is installed unasked, and two adapters load without theirs', () => {
    expect(Object.keys(MANIFEST.peerDependencies).filter((name) => fs.existsSync(inHost('node_modules', name)))).toEqual([])
    expect(exportsOf('ai', 'deepagents')).toEqual({
      ai: bothWays('createTools', 'createToolsWithApproval', 'guidedPrompt'),
      deepagents: bothWays('createBackend', 'createMiddleware'),
    })
  })

  test("Mastra's loads beside the host's Mastra", () => {
    fs.symlinkSync(join(PACKAGE, 'node_modules/@mastra'), inHost('node_modules/@mastra'), 'junction')
    onTestFinished(() => fs.unlinkSync(inHost('node_modules/@mastra')))
    expect(exportsOf('mastra')).toEqual({ mastra: bothWays('createFilesystem', 'createProcessor', 'createSandbox') })
  })
})

describe('worker threads', () => {
  test('work one after another, side by side, and beside the main thread', () => {
    expect(node(host, 'workers.mjs')).toEqual({ status: 0, output: 'done done done done' })
  })

  test.each(['alone', 'shared'])('terminated in the middle of calls, they leave the process and the store usable (%s)', (mode) => {
    expect(node(scratch(), inHost('terminated-workers.mjs'), mode)).toEqual(DONE)
  })
})

test.each(['imports.mjs', 'requires.cjs', 'never-closes.mjs'])('Bun runs %s', (script) => {
  expect(run(join(tools, 'bun/bin/bun.exe'), ['--no-install', inHost(script)], { cwd: scratch() })).toEqual(DONE)
})

describe.each([
  ['requires.cjs', { format: 'cjs' }],
  ['imports.mjs', { format: 'esm', banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" } }],
])("esbuild's bundle of %s", (script, options) => {
  function bundleInto(dir) {
    const { buildSync } = createRequire(import.meta.url)(join(tools, 'esbuild'))
    const outfile = join(dir, script)
    expect(buildSync({ entryPoints: [inHost(script)], bundle: true, platform: 'node', outfile, ...options }).warnings).toEqual([])
    return outfile
  }

  test.skipIf(FROM_GIT)('finds the platform package', () => {
    expect(node(host, bundleInto(inHost('out')))).toEqual(DONE)
  })

  test('runs with no node_modules, the addon beside it', () => {
    const dir = scratch()
    fs.copyFileSync(join(addonHome, ADDON), join(dir, ADDON))
    expect(node(dir, bundleInto(dir))).toEqual(DONE)
  })
})
