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

/** The runs that the latest undo took back, of those that are still undone. Oldest first. */
export async function findRunsToRedo(session: Session): Promise<Api.RunSummary[]> {
  const runs = (await allRuns(session)).toReversed()
  const isPartlyUndone = async ({ id }: Api.RunSummary) => {
    const { changes, conflicts } = await (await session.workspace.openRun(id)).redo({ dryRun: true })
    return changes.length + conflicts.length > 0
  }
  for (const version of (await session.workspace.log()).versions) {
    const undone = new Set(runs.filter(({ undoneBy }) => undoneBy === version.id))
    // An undo of some files or hunks leaves no `undoneBy`.
    for (const run of namedByUndo(version, runs)) if (!run.undoneBy && (await isPartlyUndone(run))) undone.add(run)
    if (undone.size > 0) return runs.filter((run) => undone.has(run))
  }
  const latest = runs.findLast(({ undoneBy }) => undoneBy)
  if (latest) return [latest]
  throw new Refusal(`No run is undone. To list them: ${session.suggest('runs')}`)
}

/** An undo's message is "undo run A", or "undo 3 runs, A to B". */
function namedByUndo({ source, message }: Api.Version, oldestFirst: Api.RunSummary[]): Api.RunSummary[] {
  if (source !== 'history') return []
  const [, span] = /^undo \d+ runs, (.*)/.exec(message) ?? []
  if (span === undefined) return oldestFirst.filter(({ id }) => message === `undo run ${id}`)
  const first = oldestFirst.findIndex(({ id }) => span.startsWith(`${id} to `))
  const last = oldestFirst.findIndex(({ id }) => span.endsWith(` to ${id}`))
  return first < 0 ? [] : oldestFirst.slice(first, last + 1)
}

export async function findFork(session: Session, typed: string): Promise<Api.RunSummary> {
  const fork = matchId(typed, await session.workspace.forks())
  if (fork) return fork
  throw new Refusal(`There is no fork "${typed}". To list them: ${session.suggest('forks')}`)
}
