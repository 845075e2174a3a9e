// A host of the real Claude Agent SDK, for `inClaude`. It takes one prompt, and prints what the model was sent.

import { query } from '@anthropic-ai/claude-agent-sdk'
import { Workspace } from 'mountkeep'
import { createHooks, createMcpServer } from 'mountkeep/claude'
import { scriptedClaude } from '../../examples/support/scripted-claude.mjs'

const { way, config, home, scripts, options, adapter } = JSON.parse(process.argv[2])
const { env, requests } = await scriptedClaude(scripts, home)
const workspace = config && (await Workspace.open(config))
const run = way === 'tools' ? await workspace.startRun({ id: 'turn' }) : undefined

const WAYS = {
  tools: () => ({ tools: [], mcpServers: { mountkeep: createMcpServer(run, adapter) }, allowedTools: ['mcp__mountkeep'] }),
  hooks: () => ({ hooks: createHooks(workspace, adapter) }),
  settings: () => ({}),
}
const all = { allowedTools: ['Read', 'Edit', 'Write', 'Bash', 'Agent'], permissionMode: 'default', ...WAYS[way](), ...options }
const messages = []
for await (const message of query({ prompt: Object.keys(scripts)[0], options: { ...all, env: { ...env, ...options.env } } })) {
  messages.push(message)
}
await run?.end()
await workspace?.close()
process.stdout.write(JSON.stringify({ session: messages.at(-1).session_id, requests }))
