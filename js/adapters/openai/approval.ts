// Approval by the diff, through the SDK's interruptions.

import type { RunContext, RunToolApprovalItem, Tool } from '@openai/agents'
import type { Files } from 'mountkeep'
import { Approvals, type Call, type CallPreview, type PreviewStore } from '../approvals.js'
import type { Execute } from './calls.js'
import { editorCall } from './editor.js'
import { shellCall } from './shell.js'
import { type Gate, type Sdk, type ToolOptions, toTools } from './tools.js'

type Verdict = 'approved' | 'denied' | 'user-approval'
/** A denial's `reason` is given to the model. */
export type Decision = Verdict | { type: Verdict; reason?: string }

export interface ApprovalOptions extends ToolOptions {
  /** Asked once for each call that is not read-only. Default: 'user-approval', which interrupts the run. */
  decide?: (preview: CallPreview) => Decision | PromiseLike<Decision>
  /** Needed when a run goes on with other tools than those that asked, as from a serialised `RunState`. */
  previews?: PreviewStore
}

export interface ToolsWithApproval {
  tools: Tool[]
  /** What an interrupted call would do. Undefined if it has no preview, as for another tool's interruption. */
  previewOf(interruption: RunToolApprovalItem): Promise<CallPreview | undefined>
}

export function toToolsWithApproval(
  sdk: Sdk,
  files: Files,
  { decide = () => 'user-approval', previews = new Map<string, CallPreview>(), ...options }: ApprovalOptions,
): ToolsWithApproval {
  const approvals = new Approvals(files, previews)

  /** Previews the call, and says whether a person must answer. */
  async function ask(call: Call, callId: string): Promise<boolean> {
    const decideInFull = async (preview: CallPreview) => inFull(await decide(preview))
    const decision = await approvals.ask(call, callId, decideInFull, ({ type }) => type === 'denied')
    if (decision?.type === 'denied') {
      approvals.refuse(call, { isError: true, text: `The call was denied. ${decision.reason ?? ''}`.trimEnd() })
    }
    return decision?.type === 'user-approval'
  }

  const needsApproval: Gate['needsApproval'] = async (call, callId, runContext) => {
    // The SDK asks again when a run goes on. A new preview then would approve what nobody saw.
    if (isApproved(callId, runContext)) return true
    if ((await approvals.previewOf(call))?.toolCallId === callId) return true
    return ask(call, callId)
  }

  const execute: Execute = async (call, { runContext, signal, namespace }) => {
    const fullName = namespace ? `${namespace}.${call.toolName}` : call.toolName
    // After `alwaysApprove` the SDK asks nothing, so `decide` is asked here. A shell gets no context to tell that by,
    // but its interruption holds all that its preview does.
    const mayBeUnasked = call.toolName === 'shell' || isAlwaysApproved(fullName, runContext)
    if (mayBeUnasked && !approvals.isRefused(call) && !(await approvals.previewOf(call))) await ask(call, call.key)
    return approvals.run(call, signal)
  }

  async function previewOf({ rawItem }: RunToolApprovalItem): Promise<CallPreview | undefined> {
    if (rawItem.type === 'apply_patch_call') return approvals.previewOf(editorCall(files, options, rawItem.operation))
    if (rawItem.type === 'shell_call') return approvals.previewOf(shellCall(files, options, rawItem.action))
    return rawItem.type === 'function_call' ? previews.get(rawItem.callId) : undefined
  }

  return { tools: toTools(sdk, files, options, { needsApproval, execute }), previewOf }
}

/** Anything that is not plainly one of the three is a denial. */
function inFull(decision: Decision | undefined): { type: Verdict; reason?: string } {
  const { type, reason } = typeof decision === 'string' ? { type: decision, reason: undefined } : { ...decision }
  return { type: type === 'approved' || type === 'user-approval' ? type : 'denied', reason }
}

/** By the id alone, since a host may have put the tools in a namespace. */
function isApproved(callId: string, runContext: RunContext): boolean {
  const records = Object.values(runContext.toJSON().approvals)
  return records.some(({ approved }) => Array.isArray(approved) && approved.includes(callId))
}

function isAlwaysApproved(toolName: string, runContext?: RunContext): boolean {
  return runContext?.toJSON().approvals[toolName]?.approved === true
}
