// A session's runs are "1-<session id>", "2-<session id>" and so on, so any process finds them with no state of its own.

import type { Run, Workspace } from 'mountkeep'
import { hasCode } from '../refusals.js'

const MOST_GOAL_CHARS = 200
/** How many prompts a tool call may outlast, as one of a subagent in the background does. */
const MOST_TURNS_BACK = 16

/** The run of a session's latest prompt, ended or not. `sessionId` is the `session_id` of the SDK's messages. */
export async function latestRun(workspace: Workspace, sessionId: string): Promise<Run | undefined> {
  return openTurn(workspace, sessionId, await countTurns(workspace, sessionId))
}

export async function startTurn(workspace: Workspace, session: string, prompt: string): Promise<Run> {
  const count = await countTurns(workspace, session)
  const earlier = await openTurn(workspace, session, count)
  // An interrupted turn gets no Stop.
  if (earlier && (await isOpen(earlier))) await earlier.end()
  return startAfter(workspace, session, count, goalOf(prompt))
}

/** Starts one if need be: the prompt's hook may have failed, and Claude can go on after a Stop. */
export async function currentTurn(workspace: Workspace, session: string): Promise<Run> {
  const count = await countTurns(workspace, session)
  const latest = await openTurn(workspace, session, count)
  if (latest && (await isOpen(latest))) return latest
  return startAfter(workspace, session, count, (await latest?.summary())?.goal)
}

export async function endTurn(workspace: Workspace, session: string): Promise<void> {
  const latest = await latestRun(workspace, session)
  if (latest && (await isOpen(latest))) await latest.end()
}

/** Credits a call to the turn in which it began. One that no turn expects has had its trouble reported already. */
export async function claimCall(workspace: Workspace, session: string, callId: string): Promise<void> {
  const count = await countTurns(workspace, session)
  for (let turn = count; turn > Math.max(count - MOST_TURNS_BACK, 0); turn--) {
    const run = await workspace.openRun(runId(session, turn))
    if (await run.claimChanges(callId).catch(unlessUnknown)) return
  }
}

async function startAfter(workspace: Workspace, session: string, count: number, goal?: string): Promise<Run> {
  const id = runId(session, count + 1)
  const continues = count > 0 ? runId(session, count) : undefined
  try {
    return await workspace.startRun({ id, continues, goal, agent: 'claude' })
  } catch (error) {
    // The hooks of parallel calls race to start it.
    if (hasCode(error, 'exists')) return workspace.openRun(id)
    throw error
  }
}

/** Doubles and then halves, so that a long session costs a few look-ups. */
async function countTurns(workspace: Workspace, session: string): Promise<number> {
  let present = 0
  let absent = 1
  while (await openTurn(workspace, session, absent)) {
    present = absent
    absent *= 2
  }
  while (absent - present > 1) {
    const middle = Math.floor((present + absent) / 2)
    if (await openTurn(workspace, session, middle)) present = middle
    else absent = middle
  }
  return present
}

function openTurn(workspace: Workspace, session: string, turn: number): Promise<Run | undefined> {
  return workspace.openRun(runId(session, turn)).catch(unlessUnknown)
}

/** The number comes first, because a person names a run by the start of its id. */
function runId(session: string, turn: number): string {
  return `${turn}-${session}`
}

async function isOpen(run: Run): Promise<boolean> {
  return (await run.summary()).endedAt === undefined
}

function goalOf(prompt: string): string | undefined {
  const [firstLine = ''] = prompt.trim().split(/\r?\n/, 1)
  return firstLine.slice(0, MOST_GOAL_CHARS).toWellFormed() || undefined
}

function unlessUnknown(error: unknown): undefined {
  if (hasCode(error, 'unknown_id')) return undefined
  throw error
}
