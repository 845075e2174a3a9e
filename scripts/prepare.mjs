// Builds from source when mountkeep is installed from a git URL. npm also runs `prepare` at every install and pack in
// a checkout, where this does nothing.

import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { LICENSES_FILE, thirdPartyLicenses } from './licenses.mjs'

const root = fileURLToPath(new URL('..', import.meta.url))

// npm documents no sign of a git install, so either of its two habits counts. Other package managers have neither.
const isNpmsClone = Boolean(process.env._PACOTE_NO_PREPARE_) || /^git-clone-?\w+$/.test(basename(root))
const isAskedFor = process.env.MOUNTKEEP_BUILD_FROM_SOURCE === '1'
// npm prepares its clone twice, and the licences are written last.
const isBuilt = existsSync(join(root, LICENSES_FILE))

if (isAskedFor || (isNpmsClone && !isBuilt)) {
  const triple = rustHost()
  node('node_modules/@napi-rs/cli/dist/cli.js', 'build', '--release', '--platform', '--no-js', '--dts', 'target/native-classes.d.ts')
  // Unchecked, so that the build does not depend on the agent frameworks whose types the adapters mention.
  for (const project of ['js', 'js/adapters']) node('node_modules/typescript/bin/tsc', '--project', project, '--noCheck')
  node('scripts/bundle-page.mjs')
  writeFileSync(join(root, LICENSES_FILE), thirdPartyLicenses(triple))
}

/** The triple that cargo builds for. Ends the install if there is no cargo. */
function rustHost() {
  const cargo = spawnSync('cargo', ['--version', '--verbose'], { cwd: root, encoding: 'utf8' })
  const triple = /^host: (\S+)/m.exec(cargo.stdout ?? '')?.[1]
  if (triple) return triple

  const oldest = /^rust-version = "(.*)"/m.exec(readFileSync(join(root, 'Cargo.toml'), 'utf8'))?.[1]
  console.error(`Installing mountkeep from git builds it from source, which needs Rust ${oldest} or later.`)
  console.error(`cargo did not run: ${cargo.error?.message ?? cargo.stderr.trim()}`)
  console.error('Install Rust from https://rustup.rs, open a new terminal, and install mountkeep again.')
  return process.exit(1)
}

/** @param {string[]} args */
function node(...args) {
  const { status } = spawnSync(process.execPath, args, { cwd: root, stdio: 'inherit' })
  if (status !== 0) process.exit(status ?? 1)
}
