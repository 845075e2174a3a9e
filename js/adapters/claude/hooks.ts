import type { HookCallback, HookCallbackMatcher } from '@anthropic-ai/claude-agent-sdk' with { 'resolution-mode': 'import' }
import type { Workspace } from 'mountkeep'
import { answer, type AnswerOptions } from './answer.js'
import { EVENTS, type HookEvent, toPayload } from './payload.js'
import { DEFAULT_WAIT_MS, timeoutSeconds, troubleReply, within } from './trouble.js'

export interface HookOptions extends AnswerOptions {
  /** The longest that one hook keeps Claude waiting. Default 10,000. */
  waitMs?: number
  /** Hears of each trouble of ours. Claude goes on all the same. */
  onError?: (error: unknown) => void
}

export type Hooks = Record<HookEvent, HookCallbackMatcher[]>

/** For a query's `hooks`. Claude keeps its own tools, and each prompt becomes a run that can be undone. */
export function createHooks(workspace: Workspace, options: HookOptions = {}): Hooks {
  const { waitMs = DEFAULT_WAIT_MS, onError } = options
  const hook: HookCallback = async (input) => {
    try {
      return await within(waitMs, answer(workspace, toPayload(input), options))
    } catch (error) {
      onError?.(error)
      return troubleReply(error)
    }
  }
  const entries = EVENTS.map((event) => [event, [{ hooks: [hook], timeout: timeoutSeconds(waitMs) }]])
  return Object.fromEntries(entries) as Hooks
}
