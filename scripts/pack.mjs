// Makes the tarballs that are published, from a finished build: one for each addon found, and the main package.
// It prints their paths in the order to publish them. See docs/install.md for the options.

import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { NapiCli, readNapiConfig } from '@napi-rs/cli'
import { LICENSES_FILE, thirdPartyLicenses } from './licenses.mjs'
import { npm } from './npm.mjs'

const root = fileURLToPath(new URL('..', import.meta.url))
const { values: options } = parseArgs({
  options: {
    addons: { type: 'string', default: root },
    out: { type: 'string', default: join(root, 'release') },
    all: { type: 'boolean', default: false },
    repository: { type: 'string' },
  },
})

/** @param {string} platform */
const addonFile = (platform) => `mountkeep.${platform}.node`

const { targets } = await readNapiConfig(join(root, 'package.json'))
const built = targets.filter(({ platformArchABI }) => existsSync(join(options.addons, addonFile(platformArchABI))))
const missing = targets.filter((target) => !built.includes(target)).map(({ platformArchABI }) => platformArchABI)

if (built.length === 0 || (options.all && missing.length > 0)) fail(`${options.addons} has no addon for ${missing.join(', ')}.`)
if (!existsSync(join(root, manifestIn(root).main))) fail('The JavaScript is not built. Run "npm run build".')

// A copy, because napi rewrites the package that it works on.
const stage = mkdtempSync(join(tmpdir(), 'mountkeep-pack-'))
try {
  copyCheckout()
  const napi = new NapiCli()
  await napi.createNpmDirs({ cwd: stage })
  await napi.artifacts({ cwd: stage })
  // Publishes nothing. It checks the platform packages, and makes them optional dependencies of the main one.
  await napi.prePublish({ cwd: stage, skipOptionalPublish: true, ghRelease: false })

  mkdirSync(options.out, { recursive: true })
  for (const { platformArchABI, triple } of built) {
    const folder = join(stage, 'npm', platformArchABI)
    addLicenses(folder, triple)
    pack(folder)
  }
  pack(stage)
} finally {
  rmSync(stage, { recursive: true, force: true })
}

/** The main package as it is published, and the addons where napi looks for them. */
function copyCheckout() {
  const { scripts: _scripts, devDependencies: _devDependencies, ...manifest } = manifestIn(root)
  // The checkout lists these two for the sake of git installs.
  manifest.files = manifest.files.filter((/** @type {string} */ file) => file !== addonFile('*') && file !== LICENSES_FILE)
  manifest.napi.targets = built.map(({ triple }) => triple)
  if (options.repository) manifest.repository = { type: 'git', url: `git+${options.repository}.git` }
  writeManifest(stage, manifest)

  for (const file of [...manifest.files, 'LICENSE', 'README.md']) {
    if (existsSync(join(root, file))) cpSync(join(root, file), join(stage, file), { recursive: true })
  }
  for (const file of built.map(({ platformArchABI }) => addonFile(platformArchABI))) {
    cpSync(join(options.addons, file), join(stage, 'artifacts', file))
  }
}

/**
 * @param {string} folder
 * @param {string} triple
 */
function addLicenses(folder, triple) {
  cpSync(join(root, 'LICENSE'), join(folder, 'LICENSE'))
  writeFileSync(join(folder, LICENSES_FILE), thirdPartyLicenses(triple))
  const manifest = manifestIn(folder)
  writeManifest(folder, { ...manifest, files: [...manifest.files, LICENSES_FILE] })
}

/** @param {string} folder */
function pack(folder) {
  const out = resolve(options.out)
  console.log(join(out, npm(folder, 'pack', '--pack-destination', out).trim()))
}

/** @param {string} folder */
function manifestIn(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
}

/**
 * @param {string} folder
 * @param {object} manifest
 */
function writeManifest(folder, manifest) {
  writeFileSync(join(folder, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
}

/** @param {string} message */
function fail(message) {
  console.error(message)
  process.exit(1)
}
