import type { ModelMessage, ToolApprovalStatus } from 'ai' with { 'resolution-mode': 'import' }
import type { Files } from 'mountkeep'
import { Approvals, type Call, type CallPreview, type PreviewStore } from '../approvals.js'
import { createTools, type ToolOptions, toTool, type WorkspaceTools } from './tools.js'

export interface ApprovalOptions extends ToolOptions {
  /** Asked once for each call that is not read-only. Default: 'user-approval', with the diff as its reason. */
  decide?: (preview: CallPreview) => Decision | PromiseLike<Decision>
  /** Needed when the answer reaches other tools than those that asked, as in a later HTTP request. */
  previews?: PreviewStore
}

/** Without `undefined`, which the SDK takes for consent. */
type Decision = NonNullable<ToolApprovalStatus>
type Approver = (input: unknown, call: { toolCallId: string; messages: ModelMessage[] }) => Promise<ToolApprovalStatus>

/**
 * Tools whose changes are previewed by a dry run, and then run only as previewed: if somebody else changed a file in
 * between, the call is refused with `stale`. Give the SDK both `tools` and `toolApproval`.
 */
export function createToolsWithApproval(
  files: Files,
  { decide = askTheUser, previews = new Map<string, CallPreview>(), ...options }: ApprovalOptions = {},
): { tools: WorkspaceTools; toolApproval: Record<string, Approver> } {
  const tools = createTools(files, options)
  const toolApproval: Record<string, Approver> = {}
  const approvals = new Approvals(files, previews)
  const decideOrDeny = async (preview: CallPreview) => (await decide(preview)) ?? 'denied'

  for (const definition of files.tools().filter(({ readOnly }) => !readOnly)) {
    const toolName = definition.name
    const perform: Call['perform'] = (input, how) => files.callTool(toolName, input, { ...how, maxChars: options.maxChars })

    toolApproval[toolName] = async (input, { toolCallId, messages }) => {
      // The SDK asks again once the user has answered. A new preview then would approve what nobody saw.
      if (isBeingAnswered(toolCallId, messages)) return 'user-approval'
      const call = { key: toolCallId, toolName, input, perform }
      return (await approvals.ask(call, toolCallId, decideOrDeny, isDenial)) ?? 'not-applicable'
    }

    tools[toolName] = toTool(files, definition, options, (input, { toolCallId, signal }) =>
      approvals.run({ key: toolCallId, toolName, input, perform }, signal),
    )
  }
  return { tools, toolApproval }
}

function isDenial(decision: Decision): boolean {
  return (typeof decision === 'string' ? decision : decision.type) === 'denied'
}

function askTheUser({ diffs, text }: CallPreview): Decision {
  return { type: 'user-approval', reason: diffs.map(({ patch }) => patch).join('') || text }
}

/** Only the last message counts, as in the SDK: some providers use a tool call id again in later steps. */
function isBeingAnswered(toolCallId: string, messages: ModelMessage[]): boolean {
  const last = messages.at(-1)
  if (last?.role !== 'tool') return false
  if (last.content.some((part) => part.type === 'tool-result' && part.toolCallId === toolCallId)) return false

  const answered = last.content.flatMap((part) => (part.type === 'tool-approval-response' ? [part.approvalId] : []))
  return messages.some(
    ({ role, content }) =>
      role === 'assistant' &&
      typeof content !== 'string' &&
      content.some(
        (part) =>
          part.type === 'tool-approval-request' && part.toolCallId === toolCallId && answered.includes(part.approvalId),
      ),
  )
}
