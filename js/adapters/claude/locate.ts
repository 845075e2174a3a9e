// Turns the paths on disk that Claude's tools take into workspace paths. The workspace then judges those.

import { readlinkSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import type { MountInfo } from 'mountkeep'

const MOST_LINKS = 40

/** Undefined if the path is in no mount. It is read as Claude reads it: trimmed, with `~`, and `..` by spelling. */
export function locate(given: string, cwd: string, mounts: MountInfo[]): string | undefined {
  const typed = given.trim()
  const onDisk = /^~($|[/\\])/.test(typed) ? join(homedir(), typed.slice(1)) : resolve(cwd, typed)
  const roots = mounts.map(({ name, path }) => ({ name, folder: landing(path) }))
  roots.sort((a, b) => b.folder.length - a.folder.length)

  // Links are followed only until the path has entered a mount. From there on, the mount's own rule for links holds.
  const enter = (path: string): string | undefined => {
    const above = dirname(path) === path ? undefined : enter(dirname(path))
    const real = landing(path)
    if (above !== undefined) return roots.find(({ folder }) => folder === real)?.name ?? `${above}/${basename(path)}`
    const root = roots.find(({ folder }) => holds(folder, real))
    return root && [root.name, ...relative(root.folder, real).split(sep).filter(Boolean)].join('/')
  }
  return enter(onDisk)
}

export function holds(folder: string, path: string): boolean {
  const inside = relative(folder, path)
  return inside.split(sep)[0] !== '..' && !isAbsolute(inside)
}

/** The real path, also of a file that a write would create through a link that leads nowhere yet. */
export function landing(path: string, linksLeft = MOST_LINKS): string {
  const real = attempt(() => realpathSync.native(path))
  if (real !== undefined || dirname(path) === path) return real ?? path
  const folder = landing(dirname(path), linksLeft)
  const target = linksLeft > 0 ? attempt(() => readlinkSync(path)) : undefined
  return target === undefined ? join(folder, basename(path)) : landing(resolve(folder, target), linksLeft - 1)
}

function attempt(look: () => string): string | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}
