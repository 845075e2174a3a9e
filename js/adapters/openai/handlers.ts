// The `Editor` and the `Shell` by themselves, for a host that makes the SDK's tools with options of its own.

import type { Editor, Shell } from '@openai/agents'
import type { Files } from 'mountkeep'
import { atOnce, guided, type ResultOptions } from './calls.js'
import { toEditor } from './editor.js'
import { toShell } from './shell.js'

/** For the SDK's `applyPatchTool`. A refusal is a `failed` result in the workspace's words. */
export function createEditor(files: Files, options: ResultOptions = {}): Editor {
  return toEditor(files, options, guided(files, options, atOnce))
}

/** For the SDK's `shellTool`. Commands run in order, under the workspace's command policy. */
export function createShell(files: Files, options: ResultOptions = {}): Shell {
  return toShell(files, options, guided(files, options, atOnce))
}
