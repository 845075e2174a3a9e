// One turn in the Claude Agent SDK, with Claude's own tools. Undoing it also brings back what Bash removed.
// The scripted model works only where there is no network. Started anywhere else, it prints the command to use.

import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { query } from '@anthropic-ai/claude-agent-sdk'
import { Workspace } from 'mountkeep'
import { createHooks, latestRun } from 'mountkeep/claude'
import { makeFolder } from './support/scratch.mjs'
import { scriptedClaude } from './support/scripted-claude.mjs'

const { folder, store } = makeFolder({ 'sum.js': 'a - b\n', 'notes.txt': 'Keep me.\n', '.env': 'TOKEN=s3cret\n' })
const prompt = 'Mend the sum.'
const { env } = await scriptedClaude(
  {
    [prompt]: [
      ['Read', { file_path: join(folder, '.env') }],
      ['Read', { file_path: join(folder, 'sum.js') }],
      ['Edit', { file_path: join(folder, 'sum.js'), old_string: '-', new_string: '+' }],
      ['Bash', { command: 'rm notes.txt' }],
    ],
  },
  dirname(folder),
)

const workspace = await Workspace.open({ store, mounts: [{ name: 'app', path: folder, exclude: ['.env'] }] })
const options = { cwd: folder, env, hooks: createHooks(workspace), allowedTools: ['Read', 'Edit', 'Bash'] }
let session = ''
for await (const message of query({ prompt, options })) {
  if (message.type !== 'result') continue
  session = message.session_id
  for (const { tool_name } of message.permission_denials) console.log(`Refused: ${tool_name}`)
}

const run = await latestRun(workspace, session)
for (const { kind, path } of (await run?.diff()) ?? []) console.log(`${kind} ${path}`)
await run?.undo()
console.log(`After undo: ${readdirSync(folder).sort().join(', ')}`)
await workspace.close()
