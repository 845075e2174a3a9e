// What Claude sends a hook, and what it takes back. These are our own types, because the command has no SDK beside it.

export const EVENTS = [
  'UserPromptSubmit',
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'Stop',
  'StopFailure',
  'SessionEnd',
] as const

export type HookEvent = (typeof EVENTS)[number]

export interface Payload {
  event: string
  session: string
  cwd: string
  prompt: string
  isSubagent: boolean
  /** Present in the events of a tool call. */
  call?: ToolCall
}

export interface ToolCall {
  id: string
  name: string
  input: Record<string, unknown>
}

export interface Reply {
  /** For the person. */
  systemMessage?: string
  hookSpecificOutput?:
    | { hookEventName: 'PreToolUse'; permissionDecision: 'deny'; permissionDecisionReason: string }
    | { hookEventName: 'UserPromptSubmit' | 'PostToolUse' | 'PostToolUseFailure'; additionalContext: string }
}

export function toPayload(given: unknown): Payload {
  const fields = fieldsOf(given)
  const text = (key: string) => {
    const value = fields[key]
    if (typeof value === 'string' && value !== '') return value
    throw new Error(`The hook's input has no "${key}".`)
  }
  const event = text('hook_event_name')
  const isCall = /^(Pre|Post)ToolUse/.test(event)
  return {
    event,
    session: text('session_id'),
    cwd: text('cwd'),
    prompt: typeof fields.prompt === 'string' ? fields.prompt : '',
    isSubagent: typeof fields.agent_id === 'string',
    call: isCall ? { id: text('tool_use_id'), name: text('tool_name'), input: fieldsOf(fields.tool_input) } : undefined,
  }
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {}
}
