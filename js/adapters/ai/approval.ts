import { isDeepStrictEqual } from 'node:util'
import type { ModelMessage, ToolApprovalStatus } from 'ai' with { 'resolution-mode': 'import' }
import type { FileDiff, Files, Hashes, ToolResult } from 'mountkeep'
import { createTools, type ToolOptions, toTool, type WorkspaceTools } from './tools.js'

/** What a tool call would do, from its dry run. Plain JSON. */
export interface CallPreview {
  toolCallId: string
  toolName: string
  input: unknown
  /** The dry run in words. A command has only this, and no diffs. */
  text: string
  diffs: FileDiff[]
  before?: Hashes
}

/** Previews by tool call id, for one conversation. A `Map` will do. */
export interface PreviewStore {
  get(toolCallId: string): CallPreview | undefined | PromiseLike<CallPreview | undefined>
  set(toolCallId: string, preview: CallPreview): unknown
  delete(toolCallId: string): unknown
}

export interface ApprovalOptions extends ToolOptions {
  /** Asked once for each call that is not read-only. Default: 'user-approval', with the diff as its reason. */
  decide?: (preview: CallPreview) => Decision | PromiseLike<Decision>
  /** Needed when the answer reaches other tools than those that asked, as in a later HTTP request. */
  previews?: PreviewStore
}

/** Without `undefined`, which the SDK takes for consent. */
type Decision = NonNullable<ToolApprovalStatus>
type Approver = (input: unknown, call: { toolCallId: string; messages: ModelMessage[] }) => Promise<ToolApprovalStatus>

const NOT_PREVIEWED: ToolResult = {
  isError: true,
  code: 'stale',
  text: 'Nothing was changed, because no preview of this call is on record. Call the tool again to ask for approval.',
}

/**
 * Tools whose changes are previewed by a dry run, and then run only as previewed: if a file changed in between, the
 * call is refused with `stale`. Give the SDK both `tools` and `toolApproval`.
 */
export function createToolsWithApproval(
  files: Files,
  { maxChars, decide = askTheUser, previews = new Map<string, CallPreview>() }: ApprovalOptions = {},
): { tools: WorkspaceTools; toolApproval: Record<string, Approver> } {
  const tools = createTools(files, { maxChars })
  const toolApproval: Record<string, Approver> = {}
  const refusals = new Map<string, ToolResult>()

  for (const definition of files.tools().filter(({ readOnly }) => !readOnly)) {
    const toolName = definition.name

    toolApproval[toolName] = async (input, { toolCallId, messages }) => {
      // The SDK asks again once the user has answered. A new preview then would approve what nobody saw.
      if (isBeingAnswered(toolCallId, messages)) return 'user-approval'

      const dryRun = await files.callTool(toolName, input, { dryRun: true, maxChars })
      if (dryRun.isError) {
        // There is nothing to approve: `execute` hands the model the refusal.
        // A run counts a change as seen only once a real call has shown it. No hashes let that call change no file.
        const isUnseen = dryRun.code === 'stale'
        const refusal = isUnseen ? await files.callTool(toolName, input, { ifHashes: {}, maxChars }) : dryRun
        refusals.set(toolCallId, refusal)
        return 'not-applicable'
      }
      const { text, diffs = [], before } = dryRun
      const preview = { toolCallId, toolName, input, text, diffs, before }
      const decision = (await decide(preview)) ?? 'denied'
      const isDenied = (typeof decision === 'string' ? decision : decision.type) === 'denied'
      if (!isDenied) await previews.set(toolCallId, preview)
      return decision
    }

    tools[toolName] = toTool(definition, async (input, { toolCallId, signal }) => {
      const refusal = refusals.get(toolCallId)
      refusals.delete(toolCallId)
      if (refusal) return refusal

      const preview = await previews.get(toolCallId)
      // The input comes back through the message history, which a client may have changed.
      if (preview?.toolName !== toolName || !isDeepStrictEqual(preview.input, input)) return NOT_PREVIEWED
      await previews.delete(toolCallId)
      return files.callTool(toolName, input, { ifHashes: preview.before, signal, maxChars })
    })
  }
  return { tools, toolApproval }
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
