// OpenAI's built-in `apply_patch`: each operation becomes one call of our tools.

import type { ApplyPatchOperation, Editor } from '@openai/agents'
import type { CallToolOptions, Files, ToolResult } from 'mountkeep'
import type { Call } from '../approvals.js'
import { asJson, type Execute, keyByInput, type ResultOptions } from './calls.js'

const NEW_LINE = /^(?:\+|$)/
const HUNK_LINE = /^(?:[-+\\\s]|@@|$)/
const END_OF_FILE = /^\*\*\* End of File\s*(?:\n(?=@@)|(?![^]))/gm
const UNIFIED_HEADER = /^--- .*\r?\n\+\+\+ /m

export function toEditor(files: Files, options: ResultOptions, execute: Execute): Editor {
  const apply: Editor['createFile'] & Editor['updateFile'] & Editor['deleteFile'] = async (operation, context) => {
    const { isError, text } = await execute(editorCall(files, options, operation), { runContext: context?.runContext })
    return { status: isError ? 'failed' : 'completed', output: text }
  }
  return { createFile: apply, updateFile: apply, deleteFile: apply }
}

export function editorCall(files: Files, { maxChars }: ResultOptions, operation: ApplyPatchOperation): Call {
  // In a fixed order, which a serialised run state does not keep.
  const { type, path, diff, moveTo }: { type: string; path: string; diff?: string; moveTo?: string } = operation
  const input = asJson({ type, path, diff, moveTo })
  const perform: Call['perform'] = (_, how) => applyOperation(files, operation, { ...how, maxChars })
  return { key: keyByInput('apply_patch', input), toolName: 'apply_patch', input, perform }
}

async function applyOperation(files: Files, operation: ApplyPatchOperation, how: CallToolOptions): Promise<ToolResult> {
  if (operation.type === 'delete_file') return files.callTool('delete', { path: operation.path }, how)

  const isNew = operation.type === 'create_file'
  const moveTo = isNew ? undefined : operation.moveTo
  const diff = operation.diff.replace(/^\*\*\* End Patch\s*(?![^])/m, '').replace(/\r?\n$/, '')
  // A host may judge an operation by its paths, so the patch that is made of it must name no others.
  if (/[\r\n]/.test(operation.path + (moveTo ?? ''))) return invalid('A path cannot hold a line break.')
  if (isNew && !everyLine(diff, NEW_LINE)) return invalid('Each line of a new file must start with "+".')
  if (!isNew && !isOnlyHunks(diff)) {
    return invalid('Give the hunks of one file, with no headers. Each line starts with "@@", a space, "-" or "+".')
  }
  const lines = [
    '*** Begin Patch',
    `*** ${isNew ? 'Add' : 'Update'} File: ${operation.path}`,
    moveTo && `*** Move to: ${moveTo}`,
    // Without this, an indented first line could be read as a header.
    !isNew && diff && !diff.startsWith('@@') && '@@',
    diff,
    '*** End Patch',
  ]
  return files.callTool('apply_patch', { patch: lines.filter(Boolean).join('\n') }, how)
}

function isOnlyHunks(diff: string): boolean {
  return everyLine(diff.replace(END_OF_FILE, ''), HUNK_LINE) && !UNIFIED_HEADER.test(diff)
}

function everyLine(text: string, pattern: RegExp): boolean {
  return text.split(/\r?\n/).every((line) => pattern.test(line))
}

function invalid(text: string): ToolResult {
  return { isError: true, code: 'invalid_argument', text }
}
