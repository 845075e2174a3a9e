// Claude's own program, which only ever runs in a network namespace that holds nothing but a scripted model.

import { spawnSync } from 'node:child_process'
import { expect } from 'vitest'
import { OFFLINE } from '../../examples/support/scripted-claude.mjs'
import { start } from './cli.mjs'
import { lacks, needs } from './disks.mjs'
import { PACKAGE, scratch } from './scratch.mjs'

/** Runs a script of this package in such a namespace, and returns its output. */
export async function offline(ctx, script, ...args) {
  const [program, ...flags] = OFFLINE
  needs(ctx, program)
  if (spawnSync(program, [...flags, 'true']).status !== 0) lacks(ctx, 'a network namespace')
  const home = scratch()
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, SCRIPTED_CLAUDE: 'offline' }
  const { ended } = start(program, [...flags, process.execPath, script, ...args], { cwd: PACKAGE, env })
  const { code, stdout, stderr } = await ended
  expect(code, stderr).toBe(0)
  return stdout
}

/** One prompt, the first key of `scripts`, in a process of its own. `heard` is the conversation as the model last got it. */
export async function inClaude(ctx, job) {
  const { session, requests } = JSON.parse(await offline(ctx, '__test__/adapters/claude-host.mjs', JSON.stringify(job)))
  const { messages, tools } = requests.findLast((request) => request.tools?.length)
  const results = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result')
  return { session, tools, results, heard: JSON.stringify(messages), everything: JSON.stringify(requests) }
}

/** What Claude sends a hook, in the session `s`. */
export function payloads(cwd, session = 's') {
  const event = (name, rest) => ({ hook_event_name: name, session_id: session, transcript_path: '', cwd, ...rest })
  const ofCall = (name) => (tool, input = {}, rest = {}) =>
    event(name, { tool_name: tool, tool_input: input, tool_use_id: 'call', ...rest })
  return {
    event,
    prompt: (prompt = 'Go.') => event('UserPromptSubmit', { prompt }),
    pre: ofCall('PreToolUse'),
    post: ofCall('PostToolUse'),
    failed: ofCall('PostToolUseFailure'),
  }
}
