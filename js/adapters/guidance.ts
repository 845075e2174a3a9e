// What a model is told without asking: instruction files as they become relevant, and what a person has rejected.

import type { Files, Instruction, ToolResult } from 'mountkeep'

export interface GuidanceOptions {
  /** Tells the model of AGENTS.md, CLAUDE.md and rejected lines. False leaves `instructions()` to the host. Default true. */
  instructions?: boolean
}

/** Each piece is given once. Empty if nothing is new. */
export async function guidance(files: Pick<Files, 'instructions'>): Promise<string> {
  // A call that has done its work must not fail over this. What was not delivered comes with the next one.
  const news = await files.instructions().catch(() => [])
  return news.map(inWords).join('\n\n')
}

export async function withGuidance(files: Files, result: ToolResult, options: GuidanceOptions = {}): Promise<ToolResult> {
  const news = options.instructions === false ? '' : await guidance(files)
  return news ? { ...result, text: `${result.text}\n\n${news}` } : result
}

function inWords({ path, kind, content, truncated, rejected }: Instruction): string {
  const tag = rejected ? 'rejected-changes' : 'project-instructions'
  const body = kind === 'deleted' ? 'This file is gone, and its instructions no longer hold.' : content.trimEnd()
  const rest = truncated ? '\n[Cut short. Read the file for the rest.]' : ''
  return `<${tag} path=${JSON.stringify(path)}>\n${body}${rest}\n</${tag}>`
}
