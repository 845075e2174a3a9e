// OpenAI's built-in `shell`: each command of an action becomes one call of `exec`.

import { stripVTControlCharacters } from 'node:util'
import type { Shell, ShellAction, ShellOutputResult } from '@openai/agents'
import type { CallToolOptions, CommandResult, Files, ToolResult } from 'mountkeep'
import type { Call } from '../approvals.js'
import { asJson, type Execute, keyByInput, type ResultOptions } from './calls.js'

const DEFAULT_MAX_CHARS = 24_000
/** With less, the words round a command's output would leave no room for it. */
const LEAST_MAX_CHARS = 1000

export function toShell(files: Files, options: ResultOptions, execute: Execute): Shell {
  return {
    async run(action) {
      const { text, data } = await execute(shellCall(files, options, action), {})
      const output = (data as ShellOutputResult[] | undefined) ?? action.commands.map(() => notRun(''))
      // A refusal of the whole action, and guidance, have no other place in the SDK's result.
      if (text.trim()) {
        const last = output.pop() ?? notRun('')
        output.push({ ...last, stderr: last.stderr ? last.stderr + text : text.trimStart() })
      }
      return { output, maxOutputLength: action.maxOutputLength }
    },
  }
}

export function shellCall(files: Files, options: ResultOptions, action: ShellAction): Call {
  const { commands, timeoutMs, maxOutputLength } = action
  const input = asJson({ commands, timeoutMs, maxOutputLength })
  const asked = maxOutputLength ? Math.max(maxOutputLength, LEAST_MAX_CHARS) : Infinity
  const maxChars = Math.min(options.maxChars ?? DEFAULT_MAX_CHARS, asked)
  const perform: Call['perform'] = (_, how) => runAction(files, action, { ...how, maxChars })
  return { key: keyByInput('shell', input), toolName: 'shell', input, perform }
}

async function runAction(files: Files, { commands, timeoutMs }: ShellAction, how: CallToolOptions): Promise<ToolResult> {
  const results: ToolResult[] = []
  for (const command of commands) results.push(await files.callTool('exec', { command, timeoutMs }, how))
  if (!how.dryRun) return { isError: false, text: '', data: results.map(toOutput) }

  // An action is approved as a whole, so one refused command leaves nothing to approve.
  const refusal = results.find(({ isError }) => isError)
  if (refusal) return { ...refusal, text: `No command was run. ${refusal.text}` }
  return { isError: false, text: results.map(({ text }) => text).join('\n') }
}

function toOutput({ isError, text, data }: ToolResult): ShellOutputResult {
  if (isError) return notRun(text)
  const { state, exitCode, stdout, stderr, truncated, note, blockedHosts, displaced } = data as CommandResult
  const outcome = state === 'timed_out' ? ({ type: 'timeout' } as const) : ({ type: 'exit', exitCode } as const)
  // The tool's own text holds both streams, and says what they cannot: how to read on, or what the sandbox refused.
  if (state === 'running' || truncated || note || blockedHosts || displaced) return { stdout: text, stderr: '', outcome }
  return { stdout: stripVTControlCharacters(stdout), stderr: stripVTControlCharacters(stderr), outcome }
}

/** As the SDK itself reports a command that did not run. */
function notRun(stderr: string): ShellOutputResult {
  return { stdout: '', stderr, outcome: { type: 'exit', exitCode: null } }
}
