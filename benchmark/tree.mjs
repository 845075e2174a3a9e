// Finds the tree to measure and makes scratch copies of it.

import { execFileSync } from 'node:child_process'
import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { rgPath } from '@vscode/ripgrep'
import { RIPGREP_FLAGS } from './peers.mjs'

export const REFERENCE = 'golang-1.19-src'
/**
 * The Debian packages that can be named as the tree. Each turns its unpacked files into a tree, and says where that is.
 * @type {Map<string, (unpacked: string) => string>}
 */
export const PACKAGES = new Map([
  [REFERENCE, (unpacked) => join(unpacked, 'usr/share/go-1.19')],
  ['linux-source-6.1', unpackLinux],
])
const TREES = fileURLToPath(new URL('.trees', import.meta.url))
// Git would store a nested repository as a link, and editors' leftovers as files; mountkeep does neither.
const DISPUTED = /^(\.git|\..*\.sw[px]|.*~|\.#.*|#.*#|\.subl.*\.tmp)$/

/** @param {string} unpacked */
function unpackLinux(unpacked) {
  execFileSync('tar', ['--extract', '--file', 'usr/src/linux-source-6.1.tar.xz'], { cwd: unpacked })
  const tree = join(unpacked, 'linux-source-6.1')
  // Debian adds a rule that ignores all but its own packaging, which would leave nothing to measure.
  const gitignore = join(tree, '.gitignore')
  writeFileSync(gitignore, readFileSync(gitignore, 'utf8').replace(/^\/\*\n/m, ''))
  return tree
}

/**
 * The tree of one of `PACKAGES`, fetched unless it is there already. Undefined for any other name.
 * @param {string} name
 */
export function packagedTree(name) {
  const treeIn = PACKAGES.get(name)
  if (!treeIn) return undefined
  const tree = join(TREES, name)
  if (existsSync(tree)) return tree

  mkdirSync(TREES, { recursive: true })
  const cwd = mkdtempSync(join(TREES, 'download-'))
  try {
    execFileSync('apt-get', ['download', name], { cwd, stdio: 'pipe' })
    execFileSync('dpkg-deb', ['--extract', ...readdirSync(cwd), 'unpacked'], { cwd })
    renameSync(treeIn(join(cwd, 'unpacked')), tree)
    return tree
  } catch (cause) {
    const remedy = 'On Debian 12, run apt-get update. Elsewhere, name a tree.'
    throw new Error(`Could not fetch ${name}. ${remedy}\n${cause}`, { cause })
  } finally {
    rmSync(cwd, { recursive: true })
  }
}

/**
 * The regular files that no .gitignore names: those that every contender agrees are in the tree.
 * @param {string} root
 */
export function listFiles(root) {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${root} is not a folder.`)
  const flags = [...RIPGREP_FLAGS, '--files', '--null', '--glob=!.git']
  const listing = execFileSync(rgPath, flags, { cwd: root, encoding: 'utf8', maxBuffer: Infinity })
  return listing.split('\0').filter((file) => file && !DISPUTED.test(basename(file))).toSorted()
}

/**
 * @param {string} source
 * @param {string[]} files
 * @param {string} root
 * @returns {import('./case.js').Tree}
 */
export function copyTree(source, files, root) {
  for (const folder of new Set(files.map(dirname))) mkdirSync(join(root, folder), { recursive: true })
  let bytes = 0
  for (const file of files) {
    copyFileSync(join(source, file), join(root, file))
    bytes += statSync(join(root, file)).size
  }
  return { root, files, bytes }
}

/**
 * The same, with all else that the tree has: its links, its ignored files and its empty folders.
 * @param {string} source
 * @param {string[]} files
 * @param {string} root
 * @returns {import('./case.js').Tree}
 */
export function copyAsItIs(source, files, root) {
  cpSync(source, root, { recursive: true, verbatimSymlinks: true, filter: (path) => !DISPUTED.test(basename(path)) })
  return { root, files, bytes: files.reduce((sum, file) => sum + statSync(join(root, file)).size, 0) }
}
