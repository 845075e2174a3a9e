// The tarballs of a full release, made of stand-ins for the addons.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { parseTriple } from '@napi-rs/cli'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { npm } from '../../scripts/npm.mjs'
import { PACKAGE, populate, scratch } from '../support/scratch.mjs'
import { installTools, MANIFEST, node, pack, readJson } from './support.mjs'

const TRIPLES = MANIFEST.napi.targets
const NAMES = TRIPLES.map((triple) => parseTriple(triple).platformArchABI)
const REPOSITORY = 'https://example.com/owner/mountkeep'

let root, tools
const addonFile = (platform) => `mountkeep.${platform}.node`
const packageFor = (platform) => `@mountkeep/addon-${platform}`
const tarball = (name) => join(root, `${name.replace('@', '').replace('/', '-')}-${MANIFEST.version}.tgz`)
// By its base name, because GNU tar takes a drive letter for a host.
const tar = (flags, file, ...members) => execFileSync('tar', [flags, basename(file), ...members], { cwd: dirname(file), encoding: 'utf8' })
const filesOf = (name) => tar('-tzf', tarball(name)).trim().split(/\r?\n/).map((file) => file.replace('package/', '')).sort()
const textOf = (name, file) => tar('-xzOf', tarball(name), `package/${file}`)
const manifestOf = (name) => JSON.parse(textOf(name, 'package.json'))

beforeAll(() => {
  tools = installTools('linters')
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'mountkeep-release-')))
  populate(root, Object.fromEntries(NAMES.map((platform) => [addonFile(platform), platform])))
  pack('--all', '--addons', root, '--out', root, '--repository', REPOSITORY)
}, 600_000)

afterAll(() => root && fs.rmSync(root, { recursive: true, force: true }))

describe('the main package', () => {
  test('has only JavaScript, types and documents', () => {
    const expected = /^(dist\/.*\.(m?js|d\.m?ts)|dist\/page\/.*|index\.d\.m?ts|package\.json|README\.md|LICENSE)$/
    const files = filesOf('mountkeep')
    expect(files.filter((file) => !expected.test(file))).toEqual([])
    expect(files).toEqual(expect.arrayContaining(['LICENSE', MANIFEST.bin.mountkeep]))
  })

  test('has no script, and depends on every platform at its own version', () => {
    const manifest = manifestOf('mountkeep')
    expect(manifest).not.toHaveProperty('scripts')
    expect(manifest).not.toHaveProperty('devDependencies')
    expect(manifest.repository.url).toBe(`git+${REPOSITORY}.git`)
    expect(manifest.optionalDependencies).toEqual(Object.fromEntries(NAMES.map((name) => [packageFor(name), MANIFEST.version])))
  })

  test.each([
    ['publint', 'publint', '--strict'],
    ['@arethetypeswrong/cli', 'attw', '--no-definitely-typed'],
  ])('passes %s', (tool, command, flag) => {
    const program = join(tools, tool, readJson(tools, tool, 'package.json').bin[command])
    const { status, output } = node(root, program, tarball('mountkeep'), flag)
    expect(status, output).toBe(0)
  })
})

describe.each(NAMES)('the package for %s', (platform) => {
  const name = packageFor(platform)

  test('has its addon and the licences, and no script', () => {
    expect(filesOf(name)).toEqual(['LICENSE', 'README.md', 'THIRD-PARTY-LICENSES.txt', addonFile(platform), 'package.json'])
    expect(textOf(name, manifestOf(name).main)).toBe(platform)
    expect(manifestOf(name)).not.toHaveProperty('scripts')
    expect(manifestOf(name)).toMatchObject({ name, version: MANIFEST.version, repository: { url: `git+${REPOSITORY}.git` } })

    const licenses = textOf(name, 'THIRD-PARTY-LICENSES.txt')
    for (const linked of ['gix', 'napi', 'encoding_rs']) expect(licenses).toMatch(new RegExp(`^${linked} \\d`, 'm'))
    expect(licenses).not.toMatch(/^(proptest|napi-build|napi-derive) \d/m)
    expect(/^inotify \d/m.test(licenses)).toBe(platform.startsWith('linux'))
  })

  test('is the one that npm installs there', () => {
    // The overrides stand in for the registry.
    const overrides = Object.fromEntries(NAMES.map((other) => [packageFor(other), `file:${tarball(packageFor(other))}`]))
    const host = scratch({ 'package.json': JSON.stringify({ overrides }) })
    const [os, cpu, abi] = platform.split('-')
    const machine = [`--os=${os}`, `--cpu=${cpu}`, `--libc=${abi === 'musl' ? 'musl' : 'glibc'}`]
    const planned = npm(host, 'install', '--dry-run', '--prefer-offline', '--no-audit', ...machine, tarball('mountkeep'))
    expect(planned.match(/(?<=^add )@mountkeep\/\S+/gm)).toEqual([name])
  })
})

test('a release that lacks a platform is refused', () => {
  const addons = scratch({ [addonFile('linux-x64-gnu')]: '' })
  const result = node(PACKAGE, 'scripts/pack.mjs', '--all', '--addons', addons, '--out', addons)
  expect(result).toEqual({ status: 1, output: expect.stringContaining('has no addon for darwin-arm64') })
})

test('the workflow and the crate agree with package.json', () => {
  const read = (file) => fs.readFileSync(join(PACKAGE, file), 'utf8')
  const built = [...read('.github/workflows/release.yml').matchAll(/platform: (\S+), triple: (\S+),/g)]
  expect(built.map(([, name, triple]) => [name, triple])).toEqual(NAMES.map((name, index) => [name, TRIPLES[index]]))
  expect(/^version = "(.*)"/m.exec(read('Cargo.toml'))[1]).toBe(MANIFEST.version)
})
