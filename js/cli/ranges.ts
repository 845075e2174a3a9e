// Finds the runs that a person means by `A`, `A..B`, `A..` or --conversation.

import type * as Api from '../../index.js'
import { Refusal, UsageError } from './failure.js'
import { allRuns, findRun, matchId } from './lookup.js'
import type { RangeFlags } from './options.js'
import type { Session } from './session.js'

type Runs = Api.RunSummary[]

/** `runs` are oldest first. `byDefault` finds them when nothing was typed. */
export async function openWork(
  session: Session,
  typed: string | undefined,
  { conversation }: RangeFlags,
  byDefault = async (): Promise<Runs> => [await findRun(session, undefined)],
): Promise<{ runs: Runs; work: Api.Work }> {
  const named = typed === undefined ? await byDefault() : await findNamed(session, typed, conversation)
  const last = named.at(-1)
  const runs = conversation && last ? await session.workspace.conversation(last.id) : named
  return { runs, work: await session.workspace.openRuns(runs.map(({ id }) => id)) }
}

/** Whether it is a run, or a range that starts at one. */
export async function namesRuns(session: Session, typed: string): Promise<boolean> {
  const runs = await allRuns(session)
  const [from = typed] = splitRange(typed, runs) ?? []
  return matchId(from, runs) !== undefined
}

async function findNamed(session: Session, typed: string, isConversation = false): Promise<Runs> {
  const runs = (await allRuns(session)).toReversed()
  const range = splitRange(typed, runs)
  if (!range) return [await findRun(session, typed)]
  const [from, to] = range
  if (isConversation) throw new UsageError('--conversation takes one run, not a range.')
  if (from === '')
    throw new UsageError('A range needs its first run. For all that a run continues, use --conversation.')
  const first = await findRun(session, from)
  const since = runs.slice(runs.findIndex(({ id }) => id === first.id))
  return to === '' ? toLatest(first, since) : upTo(session, since, await findRun(session, to))
}

/** A host's ids can hold "..", so an id wins over a range, and a range is cut where a run ends. */
function splitRange(typed: string, runs: Runs): [string, string] | undefined {
  if (!typed.includes('..') || matchId(typed, runs)) return undefined
  const cuts = [...typed.matchAll(/(?=\.\.)/g)].map(({ index }) => index)
  const cut = cuts.findLast((at) => runs.some(({ id }) => id === typed.slice(0, at))) ?? typed.indexOf('..')
  return [typed.slice(0, cut), typed.slice(cut + 2)]
}

/** Rewinding a conversation must not take another's turns with it. */
function toLatest(first: Api.RunSummary, since: Runs): Runs {
  const ids = new Set([first.id])
  for (const { id, continues } of since) if (continues !== undefined && ids.has(continues)) ids.add(id)
  const isInConversation = first.continues !== undefined || ids.size > 1
  return isInConversation ? since.filter(({ id }) => ids.has(id)) : since
}

/** `since` is the range's first run and all that started after it. */
async function upTo(session: Session, since: Runs, last: Api.RunSummary): Promise<Runs> {
  const firstId = since[0]?.id
  const end = since.findIndex(({ id }) => id === last.id)
  if (end < 0) throw new Refusal(`${last.id} started before ${firstId}. A range names the earlier run first.`)
  const turns = await session.workspace.conversation(last.id)
  const start = turns.findIndex(({ id }) => id === firstId)
  return start < 0 ? since.slice(0, end + 1) : turns.slice(start)
}
