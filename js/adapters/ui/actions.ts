// Each change is previewed, and then made only as it was shown.

import { createHash } from 'node:crypto'
import { type Committed, type Merged, type MergeOptions, type Preview, type Workspace, WorkspaceError } from 'mountkeep'

export type Choices = Pick<MergeOptions, 'only' | 'hunks' | 'prefer' | 'resolutions'>

export type Action = Choices &
  (
    | { kind: 'undo' | 'redo'; runs: string[] }
    | { kind: 'commit'; runs: string[]; message: string; branch?: string; mount?: string }
    | { kind: 'merge'; fork: string }
    | { kind: 'revert'; version: string }
  )

export type Outcome = Committed & Partial<Merged>

/** Stands for all that a person was shown. It comes back with their answer, as `seen`. */
export const digest = (shown: unknown): string => createHash('sha256').update(JSON.stringify(shown)).digest('hex')

export const stale = (): Error =>
  new WorkspaceError('stale', 'The files have moved since they were shown, so nothing was changed.')

async function perform(workspace: Workspace, action: Action, guard: Preview): Promise<Outcome> {
  const { only, hunks, prefer, resolutions } = action
  const options = { only, hunks, prefer, resolutions, ...guard }
  switch (action.kind) {
    case 'undo':
    case 'redo':
      return (await workspace.openRuns(action.runs))[action.kind](options)
    case 'commit': {
      const { message, branch, mount } = action
      return (await workspace.openRuns(action.runs)).commit({ message, branch, mount, ...options })
    }
    case 'merge':
      return (await workspace.openFork(action.fork)).merge(options)
    case 'revert':
      return workspace.revert(action.version, options)
  }
}

export async function preview(workspace: Workspace, action: Action): Promise<Outcome & { seen: string }> {
  const outcome = await perform(workspace, action, { dryRun: true })
  const { changes, diffs, conflicts, before } = outcome
  return { ...outcome, seen: digest([changes, diffs, conflicts, before]) }
}

export async function apply(
  workspace: Workspace,
  { action, seen }: { action: Action; seen: string },
): Promise<Outcome> {
  // `ifHashes` guards the files that will change. A fork or an open run may also have written more since.
  const now = await preview(workspace, action)
  const outcome = now.seen === seen ? await perform(workspace, action, { ifHashes: now.before }) : undefined
  if (outcome?.conflicts.length === 0) return outcome
  throw stale()
}
