// Checking a string and handing it to the addon both hold the event loop, so one that is sure to be refused is
// refused here, by its length alone.

import { WorkspaceError } from './error.js'
import type { Fields } from './request.js'

/** Edits and patches may be as long as several files. */
const FILES_PER_CALL = 4
/** Anything shorter crosses quickly enough for the core to judge it. */
const LEAST_CALL_LIMIT = 16 << 20

export function checkContentSize(content: unknown, path: unknown, largestFile: () => number): void {
  const length = typeof content === 'string' || content instanceof Uint8Array ? content.length : 0
  if (length <= LEAST_CALL_LIMIT || length <= largestFile()) return
  const message = `The content is over every mount's \`maxFileSize\`, of at most ${largestFile()} bytes. Write less.`
  throw new WorkspaceError('too_large', message, typeof path === 'string' ? { path } : {})
}

export function checkRequestSize(request: Array<Fields | undefined>, largestFile: () => number): void {
  const length = textLength(request, 0)
  if (length <= LEAST_CALL_LIMIT) return
  const limit = Math.max(FILES_PER_CALL * largestFile(), LEAST_CALL_LIMIT)
  if (length <= limit) return
  throw new WorkspaceError('too_large', `The arguments are over the limit of ${limit} characters. Send them in parts.`)
}

/** No valid request has text deeper than a tool's list of edits, and a cycle must end. */
function textLength(value: unknown, depth: number): number {
  if (typeof value === 'string') return value.length
  if (typeof value !== 'object' || value === null || depth > 5 || ArrayBuffer.isView(value)) return 0
  return Object.values(value).reduce<number>((sum, member) => sum + textLength(member, depth + 1), 0)
}
