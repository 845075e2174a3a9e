import type { FlexibleSchema, Tool } from 'ai' with { 'resolution-mode': 'import' }
import { type Abortable, type Files, type ToolDefinition, type ToolResult, WorkspaceError } from 'mountkeep'
import { type GuidanceOptions, withGuidance } from '../guidance.js'

export interface ToolOptions extends GuidanceOptions {
  /** The most text that one result gives the model. Default 24,000. */
  maxChars?: number
}

/** Plain JSON, because the SDK stores it in messages and streams it to browsers. */
export type ToolOutput = Pick<ToolResult, 'text' | 'image'>
export type WorkspaceTools = Record<string, Tool<unknown, ToolOutput>>

type Execute = (input: unknown, call: Abortable & { toolCallId: string }) => Promise<ToolResult>

/**
 * The tools that a workspace, run or fork offers now, for `generateText`, `streamText` or a `ToolLoopAgent`.
 * A refusal is a `tool-error` part that holds the `WorkspaceError`; the model reads its message and goes on.
 */
export function createTools(files: Files, options: ToolOptions = {}): WorkspaceTools {
  const tools: WorkspaceTools = {}
  for (const definition of files.tools()) {
    tools[definition.name] = toTool(files, definition, options, (input, { signal }) =>
      files.callTool(definition.name, input, { signal, maxChars: options.maxChars }),
    )
  }
  return tools
}

export function toTool(
  files: Files,
  { description, inputSchema }: ToolDefinition,
  options: GuidanceOptions,
  execute: Execute,
): Tool<unknown, ToolOutput> {
  return {
    description,
    inputSchema: toStandardSchema(inputSchema),
    // OpenAI's Responses API is strict unless told otherwise, and then makes the model fill in every option.
    strict: false,
    async execute(input, { toolCallId, abortSignal }) {
      const result = await execute(input, { toolCallId, signal: abortSignal })
      // Guidance is given once, and the model never reads the result of an aborted call.
      const { isError, code, text, image } = abortSignal?.aborted ? result : await withGuidance(files, result, options)
      if (isError) throw code ? new WorkspaceError(code, text) : new Error(text)
      return image ? { text, image } : { text }
    },
    toModelOutput({ output: { text, image } }) {
      if (!image) return { type: 'text', value: text }
      const file = { type: 'file', mediaType: image.mimeType, data: { type: 'data', data: image.data } } as const
      return { type: 'content', value: [{ type: 'text', text }, file] }
    },
  }
}

/** Not the SDK's `jsonSchema()`, which would make CommonJS load an ESM-only package. `callTool` checks the input. */
function toStandardSchema(schema: ToolDefinition['inputSchema']): FlexibleSchema<unknown> {
  const copy = () => structuredClone(schema)
  return {
    '~standard': {
      version: 1,
      vendor: 'mountkeep',
      validate: (value: unknown) => ({ value }),
      jsonSchema: { input: copy, output: copy },
    },
  }
}
