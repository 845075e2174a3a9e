// Turns what a person types into a path on disk or in the workspace. The workspace still judges the result.

import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import type * as Api from '../../index.js'
import { Refusal, UsageError } from './failure.js'
import { mountList } from './words.js'

/** It expands `~`, because an MCP client starts the command with no shell. */
export function toDiskPath(typed: string, base = process.cwd()): string {
  refuseEmpty(typed)
  return /^~($|[/\\])/.test(typed) ? join(homedir(), typed.slice(1)) : resolve(base, typed)
}

export function toWorkspacePath(typed: string, mounts: Api.MountInfo[]): string {
  refuseEmpty(typed)
  const onDisk = resolve(typed)
  const fromHere = locate(onDisk, mounts)
  const [first, ...rest] = typed.replaceAll(sep, '/').split('/')
  const named = mounts.find(({ name }) => name === first)
  if (named) {
    // "app/x" can be read both ways in a mount named app that has a folder named app.
    const isFromHere = fromHere && missingLevels(onDisk) <= missingLevels(join(named.path, ...rest))
    return isFromHere && existsSync(named.name) ? fromHere : [first, ...rest].join('/')
  }
  if (fromHere) return fromHere
  throw new Refusal(`${onDisk} is in none of this workspace's mounts: ${mountList(mounts)}.`)
}

/** Both are workspace paths. */
export function isWithin(path: string, scope: string): boolean {
  return `${path}/`.startsWith(`${scope.replace(/\/+$/, '')}/`)
}

/** It would mean everything, which is not what an unset shell variable should serve or restore. */
function refuseEmpty(typed: string): void {
  if (typed === '') throw new UsageError('A path cannot be empty. The current folder is ".".')
}

function locate(path: string, mounts: Api.MountInfo[]): string | undefined {
  const innermostFirst = mounts
    .map(({ name, path: folder }) => ({ name, root: realPathSoFar(folder) }))
    .sort((a, b) => b.root.length - a.root.length)
  // History keeps a link as a link, so the last name is followed only if the path is in no mount without that.
  for (const real of [join(realPathSoFar(dirname(path)), basename(path)), realPathSoFar(path)]) {
    for (const { name, root } of innermostFirst) {
      const inside = relative(root, real)
      const segments = inside.split(sep).filter(Boolean)
      if (segments[0] !== '..' && !isAbsolute(inside)) return [name, ...segments].join('/')
    }
  }
  return undefined
}

/** A path to restore may be gone, and its folders with it. */
function realPathSoFar(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return dirname(path) === path ? path : join(realPathSoFar(dirname(path)), basename(path))
  }
}

function missingLevels(path: string): number {
  return existsSync(path) || dirname(path) === path ? 0 : 1 + missingLevels(dirname(path))
}
