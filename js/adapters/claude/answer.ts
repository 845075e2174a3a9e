// The hooks themselves, for the SDK and for `mountkeep hook` alike. They keep nothing between calls but the store.

import type { Workspace } from 'mountkeep'
import { contextFor, type ContextOptions } from './context.js'
import { refusalOf } from './judge.js'
import { locate } from './locate.js'
import type { Payload, Reply, ToolCall } from './payload.js'
import { reachOf } from './reach.js'
import { claimCall, currentTurn, endTurn, latestRun, startTurn } from './turns.js'

export type AnswerOptions = ContextOptions

export async function answer(workspace: Workspace, payload: Payload, options: AnswerOptions = {}): Promise<Reply> {
  const { event, session, call } = payload
  if (event === 'UserPromptSubmit') {
    await startTurn(workspace, session, payload.prompt)
    return tell(workspace, { ...payload, event }, options)
  }
  if (call && event === 'PreToolUse') return beforeCall(workspace, payload, call)
  if (call && (event === 'PostToolUse' || event === 'PostToolUseFailure')) {
    const { path, mayChange } = targetOf(workspace, payload, call)
    if (mayChange) await claimCall(workspace, session, call.id)
    return tell(workspace, { ...payload, event, path }, options)
  }
  if (event === 'Stop' || event === 'StopFailure' || event === 'SessionEnd') await endTurn(workspace, session)
  return {}
}

/** It never answers 'allow', which would skip Claude's own permissions. */
async function beforeCall(workspace: Workspace, payload: Payload, call: ToolCall): Promise<Reply> {
  const { use, path, mayChange } = targetOf(workspace, payload, call)
  // Before the run is looked for, so that a slow snapshot lets no secret through.
  const reason = path === undefined ? undefined : await refusalOf(workspace, use, path)
  if (reason !== undefined) {
    return {
      hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
    }
  }
  if (mayChange) {
    const run = await currentTurn(workspace, payload.session)
    await run.expectChanges(call.id, { paths: path === undefined ? undefined : [path] })
  }
  return {}
}

/** A path outside every mount is left to Claude's own permissions: its plans, memory and temporary files lie there. */
function targetOf(workspace: Workspace, { cwd }: Payload, call: ToolCall) {
  const reach = reachOf(call)
  if (!('path' in reach)) return { mayChange: reach.use === 'anything' }
  const path = locate(reach.path, cwd, workspace.getMounts())
  return path === undefined ? { mayChange: false } : { use: reach.use, path, mayChange: reach.use === 'write' }
}

async function tell(
  workspace: Workspace,
  step: Payload & { event: 'UserPromptSubmit' | 'PostToolUse' | 'PostToolUseFailure'; path?: string },
  options: AnswerOptions,
): Promise<Reply> {
  // Each piece is given once, and what a subagent hears never reaches the main conversation.
  if (options.instructions === false || step.isSubagent) return {}
  const run = await latestRun(workspace, step.session)
  if (!run) return {}
  // A folder's instructions become relevant once the run has read a file beneath it.
  if (step.path !== undefined) await run.read(step.path, { limitChars: 1 }).catch(() => {})
  const additionalContext = await contextFor(workspace, run, step.cwd, options)
  return additionalContext ? { hookSpecificOutput: { hookEventName: step.event, additionalContext } } : {}
}
