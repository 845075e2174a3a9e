// The handle's tools as the SDK's tools.

import type * as agents from '@openai/agents'
import type { Files, ToolDefinition, ToolResult } from 'mountkeep'
import type { Call } from '../approvals.js'
import { asJson, atOnce, type Execute, guided, type ResultOptions } from './calls.js'
import { editorCall, toEditor } from './editor.js'
import { shellCall, toShell } from './shell.js'

export type Sdk = Pick<typeof agents, 'applyPatchTool' | 'shellTool' | 'tool'>

export interface ToolOptions extends ResultOptions {
  /**
   * OpenAI's own tools to offer, which need the Responses API and a model that knows them. 'apply_patch' takes the
   * place of our tool of that name. 'shell' is offered beside `exec`. Default: none.
   */
  builtIn?: Array<'apply_patch' | 'shell'>
}

/** What stands before each call that is not read-only. */
export interface Gate {
  needsApproval(call: Call, callId: string, runContext: agents.RunContext): Promise<boolean>
  execute: Execute
}

export function toTools(sdk: Sdk, files: Files, options: ToolOptions, gate?: Gate): agents.Tool[] {
  const { builtIn = [] } = options
  const execute = guided(files, options, gate?.execute ?? atOnce)
  const asking = <Input>(toCall: (input: Input) => Call) =>
    gate && ((context: agents.RunContext, input: Input, callId = '') => gate.needsApproval(toCall(input), callId, context))

  return files.tools().flatMap((definition): agents.Tool[] => {
    if (definition.name === 'apply_patch' && builtIn.includes('apply_patch')) {
      const needsApproval = asking((operation: agents.ApplyPatchOperation) => editorCall(files, options, operation))
      return [sdk.applyPatchTool({ editor: toEditor(files, options, execute), needsApproval })]
    }
    const functionTool = toFunctionTool(sdk, files, definition, options, definition.readOnly ? undefined : gate)
    if (definition.name === 'exec' && builtIn.includes('shell')) {
      const needsApproval = asking((action: agents.ShellAction) => shellCall(files, options, action))
      return [functionTool, sdk.shellTool({ shell: toShell(files, options, execute), needsApproval })]
    }
    return [functionTool]
  })
}

function toFunctionTool(sdk: Sdk, files: Files, definition: ToolDefinition, options: ToolOptions, gate?: Gate) {
  const { name, description, inputSchema } = definition
  const execute = guided(files, options, gate?.execute ?? atOnce)
  const perform: Call['perform'] = (input, how) => files.callTool(name, input, { ...how, maxChars: options.maxChars })
  const toCall = (input: unknown, callId = ''): Call => ({ key: callId, toolName: name, input: asJson(input), perform })

  return sdk.tool({
    name,
    description,
    // The SDK makes the schema strict: every key required, each option nullable, every object closed.
    strict: true,
    parameters: inputSchema as StrictSchema,
    needsApproval: gate && ((context, input, callId = '') => gate.needsApproval(toCall(input, callId), callId, context)),
    async execute(input, runContext, details) {
      const call = toCall(input, details?.toolCall?.callId)
      return toOutput(await execute(call, { runContext, signal: details?.signal, namespace: details?.toolCall?.namespace }))
    },
  })
}

type StrictSchema = { type: 'object'; properties: {}; required: never[]; additionalProperties: false }

function toOutput({ isError, text, image }: ToolResult): string | [agents.ToolOutputText, agents.ToolOutputImage] {
  // A function's output has no flag for failure, and the SDK tells a model to try again after a thrown error.
  if (isError) return `Error: ${text}`
  if (!image) return text
  return [
    { type: 'text', text },
    { type: 'image', image: { data: image.data, mediaType: image.mimeType } },
  ]
}
