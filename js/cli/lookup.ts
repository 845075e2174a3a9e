// Finds the run or fork that a person means.

import type * as Api from '../../index.js'
import { Refusal } from './failure.js'
import type { Session } from './session.js'

const SHORTEST_PREFIX = 4

export async function allRuns({ workspace }: Session): Promise<Api.RunSummary[]> {
  return (await workspace.runs({ limit: Infinity })).runs
}

export function changedFiles({ wrote }: Api.RunSummary): boolean {
  return wrote.some(({ kind }) => kind === 'created' || kind === 'modified' || kind === 'deleted')
}

/** By its id, or by a start of it that no other shares. */
export function matchId(typed: string, candidates: Api.RunSummary[]): Api.RunSummary | undefined {
  const exact = candidates.find(({ id }) => id === typed)
  if (exact || typed.length < SHORTEST_PREFIX) return exact
  const matches = candidates.filter(({ id }) => id.startsWith(typed))
  if (matches.length <= 1) return matches[0]
  throw new Refusal(
    `"${typed}" starts ${matches.length} ids, such as ${matches[0]?.id} and ${matches[1]?.id}. Type more of it.`,
  )
}

/** With nothing typed: the latest run that changed a file. */
export async function findRun(session: Session, typed: string | undefined): Promise<Api.RunSummary> {
  const runs = await allRuns(session)
  const run = typed === undefined ? runs.find(changedFiles) : matchId(typed, runs)
  if (run) return run
  if (typed === undefined)
    throw new Refusal(`No run has changed a file. For other changes, see: ${session.suggest('log')}`)
  throw new Refusal(`There is no run "${typed}". To list them: ${session.suggest('runs')}`)
}

/** The latest run that an undo concerns. A command that removed only ignored files leaves no trace in `wrote`. */
export async function findRunToUndo(session: Session): Promise<Api.RunSummary> {
  for (const run of await allRuns(session)) {
    if (changedFiles(run) || run.undoneBy) return run
    if (!run.wrote.some(({ kind }) => kind === 'command')) continue
    const { changes, uncredited, incomplete } = await (await session.workspace.openRun(run.id)).undo({ dryRun: true })
    // Not one whose undo would only remove ignored files, as nearly every test run leaves some.
    if (changes.some(({ kind }) => kind !== 'deleted') || uncredited || incomplete) return run
  }
  return findRun(session, undefined)
}

export async function findFork(session: Session, typed: string): Promise<Api.RunSummary> {
  const fork = matchId(typed, await session.workspace.forks())
  if (fork) return fork
  throw new Refusal(`There is no fork "${typed}". To list them: ${session.suggest('forks')}`)
}
