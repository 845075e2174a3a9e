// One turn in deepagents, with its own file tools and `execute`. The whole turn is then undone.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { createDeepAgent } from 'deepagents'
import { Workspace } from 'mountkeep'
import { createBackend, createMiddleware } from 'mountkeep/deepagents'
import { makeFolder } from './support/scratch.mjs'

const { folder, store } = makeFolder({
  'AGENTS.md': 'Keep a copy of each file that you change.\n',
  'greeting.txt': 'helo\n',
})
const workspace = await Workspace.open({
  store,
  mounts: [{ name: 'app', path: folder }],
  commands: { allow: 'any', shell: true },
})
const run = await workspace.startRun()

const edit = { file_path: '/app/greeting.txt', old_string: 'helo', new_string: 'hello' }
const model = fakeModel()
  .respondWithTools([{ name: 'execute', args: { command: 'cp greeting.txt greeting.old' } }])
  .respondWithTools([{ name: 'edit_file', args: edit }])
  .respond(new AIMessage('Done.'))

const agent = createDeepAgent({ model, backend: createBackend(run), middleware: [createMiddleware(run)] })
await agent.invoke({ messages: [{ role: 'user', content: 'Mend the greeting.' }] })
await run.end()

/** @param {string} when */
function show(when) {
  console.log(`${when}: ${readdirSync(folder).join(' ')}: ${readFileSync(join(folder, 'greeting.txt'), 'utf8').trim()}`)
}
show('After the turn')
await run.undo()
show('After undo')
await workspace.close()
