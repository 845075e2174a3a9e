// Builds for another platform, and lays out what its emulator is to run.

import { cpSync, existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'

import { cargoEnv, cross, root, run } from './toolchain.mjs'

/** The tests by which ts-rs writes out the public types. Outside cargo they would write into the checkout. */
export const TYPE_EXPORTS = 'export_bindings'

const NODE_VERSION = '20.20.1'

/**
 * Returns the core's test program, and the portable suite in a copy of the package that has this target's addon.
 * @param {string} target Rust's name for the platform.
 * @param {string} platform The loader's name for it.
 * @param {NodeJS.ProcessEnv} env
 */
export function stage(target, platform, env) {
  const args = ['build', '--locked', '-Zbuild-std', '--target', target, '--lib', '--tests']
  const output = run('cargo', [...args, '--message-format=json-render-diagnostics'], {
    env: cargoEnv(env),
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: Infinity,
  })
  /** @type {Array<{ target?: { name: string }, filenames?: string[], executable?: string | null }>} */
  const messages = output.trim().split('\n').map((line) => JSON.parse(line))
  const built = messages.filter((message) => message.target?.name === 'mountkeep')
  const coreTests = built.find(({ executable }) => executable)?.executable
  const addon = built.flatMap(({ filenames = [] }) => filenames).find((file) => /\.(so|dll)$/.test(file))
  if (!coreTests || !addon) throw new Error(`cargo built no addon or no tests for ${target}.`)

  const folder = join(cross, platform)
  rmSync(folder, { recursive: true, force: true })
  for (const part of ['package.json', 'dist', '__test__/portable']) {
    cpSync(join(root, part), join(folder, part), { recursive: true })
  }
  cpSync(addon, join(folder, `mountkeep.${platform}.node`))
  return { coreTests, folder, suite: '__test__/portable/suite.mjs' }
}

/**
 * Another platform's Node, from the packages behind npm's `node`.
 * @param {string} name The package.
 * @param {string} program
 */
export function foreignNode(name, program) {
  const prefix = join(cross, `${name}-${NODE_VERSION}`)
  const node = join(prefix, 'node_modules', name, 'bin', program)
  // Forced, because npm refuses a package for another platform.
  const flags = ['--force', '--ignore-scripts', '--no-bin-links', '--no-audit', '--no-fund']
  if (!existsSync(node)) run('npm', ['install', '--prefix', prefix, ...flags, `${name}@${NODE_VERSION}`])
  return node
}
