// When `prepare` builds, and what it says without Rust. The build itself is tested by `npm run test:git-install`.

import { cpSync, existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { beforeEach, expect, test } from 'vitest'
import { npm } from '../../scripts/npm.mjs'
import { lacks } from '../support/disks.mjs'
import { GIT_ENV, PACKAGE, scratch } from '../support/scratch.mjs'
import { MANIFEST, run } from './support.mjs'

const NEEDS_RUST = /needs Rust \d+\.\d+ or later[^]*rustup\.rs/

const holds = (folder, program) => [program, `${program}.exe`].some((file) => existsSync(join(folder, file)))
const RUSTLESS_FOLDERS = process.env.PATH.split(delimiter).filter((folder) => !holds(folder, 'cargo'))

beforeEach((ctx) => {
  const isLost = (program) => !RUSTLESS_FOLDERS.some((folder) => holds(folder, program))
  if (['node', 'npm', 'git'].some(isLost)) lacks(ctx, 'cargo in a folder apart from node, npm and git')
})

/** A checkout with the real scripts and no dependencies, so that installing it downloads nothing. */
function checkout() {
  const { name, version, scripts } = MANIFEST
  const dir = scratch({ 'package.json': JSON.stringify({ name, version, scripts }) })
  for (const file of ['scripts', 'Cargo.toml']) cpSync(join(PACKAGE, file), join(dir, file), { recursive: true })
  return dir
}

/** Any attempt to build then fails, and says so. */
function npmWithoutRust(cwd, command, env = {}) {
  const PATH = RUSTLESS_FOLDERS.join(delimiter)
  const inherited = Object.entries(process.env).filter(([name]) => name.toUpperCase() !== 'PATH')
  return run(`npm ${command} --offline`, [], { cwd, shell: true, env: { ...Object.fromEntries(inherited), PATH, ...env } })
}

test('installing and packing in a checkout build nothing', () => {
  const dir = checkout()
  for (const command of ['install', 'ci', 'pack']) {
    expect(npmWithoutRust(dir, command)).toEqual({ status: 0, output: expect.stringContaining('scripts/prepare.mjs') })
  }
})

test('an install from git without Rust fails, and says what to do', () => {
  const dir = checkout()
  for (const args of [['init'], ['add', '.'], ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', 'All']]) {
    expect(run('git', args, { cwd: dir, env: GIT_ENV }).status).toBe(0)
  }
  const { status, output } = npmWithoutRust(scratch({ 'package.json': '{}' }), `install "git+${pathToFileURL(dir)}"`)
  expect(output).toMatch(NEEDS_RUST)
  expect(status).toBe(1)
})

test('other package managers can ask for the build', () => {
  expect(npmWithoutRust(checkout(), 'run prepare', { MOUNTKEEP_BUILD_FROM_SOURCE: '1' }).output).toMatch(NEEDS_RUST)
})

test('`npm ci` accepts the lockfile, which names no platform package', () => {
  const dir = scratch()
  for (const file of ['package.json', 'package-lock.json']) cpSync(join(PACKAGE, file), join(dir, file))
  const planned = npm(dir, 'ci', '--dry-run', '--ignore-scripts', '--prefer-offline', '--no-audit')
  expect(planned).toMatch(/^add commander /m)
  expect(planned).not.toContain('@mountkeep/')
})
