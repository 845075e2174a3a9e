// Asks the workspace what it would answer its own tools, without changing anything.

import type { Workspace } from 'mountkeep'
import { FORBIDDEN, hasCode } from '../refusals.js'
import type { PathUse } from './reach.js'

/** The workspace's reason to refuse, if it has one. Claude's tool reports other faults, such as a missing file, itself. */
export async function refusalOf(workspace: Workspace, use: PathUse, path: string): Promise<string | undefined> {
  try {
    // A search may name a folder, which no read accepts. But `stat` stops at a link, and the search would follow it.
    const isOpened = use !== 'search' || (await workspace.stat(path)).type === 'symlink'
    if (isOpened) await workspace.readFileFromDisk(path, { maxBytes: 1 }).catch(unlessAbsent)
    if (use === 'write') await workspace.write(path, '', { dryRun: true })
    return undefined
  } catch (error) {
    // Only a link that leads nowhere is `not_found` to a write. What Claude made through it could not be undone.
    const isRefused = hasCode(error, ...FORBIDDEN) || (use === 'write' && hasCode(error, 'not_found'))
    if (!isRefused) return undefined
    const onDisk = error.usePath && workspace.resolveAbsolutePath(error.usePath)
    return onDisk ? `${error.message} On disk, that is ${onDisk}` : error.message
  }
}

function unlessAbsent(error: unknown): void {
  if (!hasCode(error, 'not_found')) throw error
}
