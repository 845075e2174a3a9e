// Not a re-export: see index.ts.

import * as sdk from '@openai/agents'
import type { Files } from 'mountkeep'
import { type ApprovalOptions, type ToolsWithApproval, toToolsWithApproval } from './approval.js'
import { type ToolOptions, toTools } from './tools.js'

export type { CallPreview, PreviewStore } from '../approvals.js'
export { guidedPrompt } from '../prompt.js'
export type { ApprovalOptions, Decision, ToolsWithApproval } from './approval.js'
export type { ResultOptions } from './calls.js'
export { createEditor, createShell } from './handlers.js'
export type { ToolOptions } from './tools.js'

/** The tools that a workspace, run or fork offers now, for an `Agent`. The model reads a refusal and goes on. */
export function createTools(files: Files, options: ToolOptions = {}): sdk.Tool[] {
  return toTools(sdk, files, options)
}

/**
 * Tools whose changes are previewed by a dry run, and then run only as previewed: if somebody else changed a file in
 * between, the call is refused. `previewOf` gives the diff for an interruption.
 */
export function createToolsWithApproval(files: Files, options: ApprovalOptions = {}): ToolsWithApproval {
  return toToolsWithApproval(sdk, files, options)
}
