// What waits for the person: drafts, conflicts and forks.

import { type Resolution, type Workspace, WorkspaceError } from 'mountkeep'
import { digest, stale } from './actions.js'
import { unlessRefused } from './review.js'

export interface Sides {
  /** Null where there is no file. Absent where it is not text. */
  disk?: string | null
  workspace?: string | null
  /** Both, between git's markers. */
  marked?: string
  seen: string
}

const orNull = (error: unknown) =>
  error instanceof WorkspaceError && error.code === 'not_found' ? null : Promise.reject(error)

export async function sides(workspace: Workspace, { path }: { path: string }): Promise<Sides> {
  const { branch, mounts } = await workspace.status()
  const [own, bytes] = await Promise.all([
    unlessRefused(workspace.read(path, { at: branch }).catch(orNull)),
    unlessRefused(workspace.readBinaryFromDisk(path).catch(orNull)),
  ])
  const isText = own !== undefined && (own?.encoding.startsWith('utf-16') || !bytes?.includes(0))
  const conflict = mounts.flatMap(({ conflicts }) => conflicts).find((each) => each.path === path)
  const seen = digest([own?.hash, conflict, bytes?.toString('base64')])
  if (!isText || bytes === undefined) return { seen }
  const disk = bytes && new TextDecoder(own?.encoding).decode(bytes)
  return { disk, workspace: own && own.content, marked: conflict?.marked, seen }
}

/** Afterwards the disk and the workspace both have what was chosen. History keeps the other side. */
export async function settle(
  workspace: Workspace,
  { path, keep, seen }: { path: string; keep: Resolution; seen: string },
): Promise<{ version?: string }> {
  if ((await sides(workspace, { path })).seen !== seen) throw stale()
  const { conflicts, changes } = await workspace.sync({ path })
  // A save that has just been merged into the draft makes it another than the one shown.
  if (conflicts.length === 0 && changes.length > 0) throw stale()
  const { version } = await (conflicts.length > 0 ? workspace.resolve(path, keep) : replaceDraft(workspace, path, keep))
  const { incomplete, conflicts: left } = await workspace.materialize({ path })
  if (incomplete.length + left.length > 0)
    throw new WorkspaceError('changed', `"${path}" could not be written. Look at it again.`)
  return { version }
}

async function replaceDraft(workspace: Workspace, path: string, keep: Resolution): Promise<{ version?: string }> {
  if (keep === 'workspace') return {}
  if (keep !== 'disk') return workspace.write(path, keep.content)
  const bytes = await workspace.readBinaryFromDisk(path).catch(orNull)
  return bytes ? workspace.writeBinary(path, bytes) : workspace.delete(path)
}

/** What discarding a fork would lose. */
export async function forkLoss(
  workspace: Workspace,
  { id }: { id: string },
): Promise<{ paths: string[]; seen: string }> {
  const diffs = await (await workspace.openFork(id)).diff()
  return { paths: diffs.map(({ path }) => path), seen: digest(diffs) }
}

export async function discardFork(workspace: Workspace, { id, seen }: { id: string; seen: string }): Promise<void> {
  if ((await forkLoss(workspace, { id })).seen !== seen) throw stale()
  await (await workspace.openFork(id)).discard()
}
