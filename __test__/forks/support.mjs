// A workspace with forks, and hands on each fork's folders by workspace paths.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { stage } from '../history/support/stage.mjs'
import { blobId, populate, scratch, tree } from '../support/scratch.mjs'

export { DRAFTS, fsck, lines, versionIds } from '../history/support/stage.mjs'

/** `stage`, with a folder for forks that holds nothing else. `fork(options)` gives a fork with its `hands`. */
export async function forkable(files, options = {}) {
  const place = await stage(files, { forkDirectory: scratch(), ...options })
  place.fork = async (forkOptions) => {
    const fork = await place.ws.fork(forkOptions)
    return [fork, hands(fork)]
  }
  /** What lies in the folder for forks, less empty folders and files at its top, which may be its bookkeeping. */
  place.copies = () => Object.keys(tree(place.config.forkDirectory)).filter((path) => /\/./.test(path))
  return place
}

/** What a program working in the fork's folders can do. */
export function hands({ directories }) {
  const split = (path) => {
    const [mount, ...rest] = path.split('/')
    return [directories[mount], rest.join('/')]
  }
  const at = (path) => join(...split(path))
  return {
    at,
    put: (path, content) => void populate(split(path)[0], { [split(path)[1]]: content }),
    get: (path) => (fs.existsSync(at(path)) ? fs.readFileSync(at(path), 'utf8') : undefined),
    remove: (path) => fs.rmSync(at(path), { recursive: true }),
    names: (mount = 'work') => Object.keys(tree(directories[mount])).sort(),
  }
}

/** A file that is younger than a tick of the disk's clock is never trusted to be unchanged. */
export const settle = () => sleep(40)

/** All that a program can tell of each file and folder. It needs `getfattr`. */
export function entries(dir) {
  const describe = (name) => {
    const path = join(dir, name)
    const stat = fs.lstatSync(path, { bigint: true })
    const content = stat.isFile() ? blobId(fs.readFileSync(path)) : stat.isSymbolicLink() ? fs.readlinkSync(path) : ''
    const own = [name, `${stat.mode.toString(8)} ${stat.uid} ${stat.mtimeNs} ${stat.isFile() && stat.nlink} ${content}`]
    return [own, ...(stat.isDirectory() ? fs.readdirSync(path).flatMap((child) => describe(join(name, child))) : [])]
  }
  const attributes = execFileSync('getfattr', ['-RPhd', '-m', '-', '.'], { cwd: dir, encoding: 'utf8' })
  return { ...Object.fromEntries(describe('.')), attributes: attributes.split('\n\n').toSorted() }
}

export const manyFiles = (count, content = (i) => `file ${i}\n`) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`work/d${i % 10}/f${i}.txt`, content(i)]))

/** Changes, diffs or conflicts as `{ path: kind }`. */
export const kinds = (items) => Object.fromEntries(items.map(({ path, kind }) => [path, kind]))
export const forkIds = async (ws) => (await ws.forks()).map(({ id }) => id).sort()
