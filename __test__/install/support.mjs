import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE } from '../support/scratch.mjs'

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))
export const MANIFEST = readJson(PACKAGE, 'package.json')
export const { platformName } = await import('../../dist/platform.js')

/** The exit status, or the signal, and all that was printed. The timeout only stops a hang. */
export function run(program, args, options) {
  const { status, signal, stdout, stderr, error } = spawnSync(program, args, { encoding: 'utf8', timeout: 110_000, ...options })
  return { status: status ?? signal, output: `${stdout ?? ''}${stderr ?? ''}${error?.message ?? ''}`.trim() }
}

export const node = (cwd, ...args) => run(process.execPath, args, { cwd })

/** Packs as a release does, and returns the tarballs, the main package's last. */
export function pack(...args) {
  return execFileSync(process.execPath, ['scripts/pack.mjs', ...args], { cwd: PACKAGE, encoding: 'utf8', stdio: 'pipe' }).trim().split('\n')
}

/** Installs a folder of tools/ and returns its node_modules. Test files run side by side, so each has its own. */
export function installTools(name) {
  const folder = `__test__/install/tools/${name}`
  execFileSync(process.execPath, ['scripts/install.mjs', folder], { cwd: PACKAGE })
  return join(PACKAGE, folder, 'node_modules')
}
