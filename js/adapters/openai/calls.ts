// The way from a tool of the SDK to the workspace, which approval can stand in.

import { createHash } from 'node:crypto'
import type { RunContext } from '@openai/agents'
import type { Files, ToolResult } from 'mountkeep'
import type { Call } from '../approvals.js'
import { type GuidanceOptions, withGuidance } from '../guidance.js'

export interface ResultOptions extends GuidanceOptions {
  /** The most text that one result gives the model. Default 24,000. */
  maxChars?: number
}

/** The SDK tells an `Editor` and a `Shell` of no call id or signal, and a `Shell` of no context. */
export interface Invocation {
  runContext?: RunContext
  signal?: AbortSignal
  /** Where the host has put a function tool in a `toolNamespace`. */
  namespace?: string
}

export type Execute = (call: Call, invocation: Invocation) => Promise<ToolResult>

export const atOnce: Execute = (call, { signal }) => call.perform(call.input, { signal })

export function guided(files: Files, options: GuidanceOptions, execute: Execute): Execute {
  return async (call, invocation) => {
    const result = await execute(call, invocation)
    // Guidance is given once, and the model never reads the result of an aborted call.
    return invocation.signal?.aborted ? result : withGuidance(files, result, options)
  }
}

/** The input as a preview store gives it back, so that the two compare equal. */
export function asJson<T>(input: T): T {
  return JSON.parse(JSON.stringify(input))
}

/** For an `Editor` and a `Shell`, whose previews cannot be stored under the call's id. */
export function keyByInput(toolName: string, input: object): string {
  return `${toolName}:${createHash('sha256').update(JSON.stringify(input)).digest('hex')}`
}
