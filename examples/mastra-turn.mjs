// One turn in Mastra, with its own file and command tools. The whole turn is then undone.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Agent } from '@mastra/core/agent'
import { Workspace as MastraWorkspace } from '@mastra/core/workspace'
import { Workspace } from 'mountkeep'
import { createFilesystem, createProcessor, createSandbox } from 'mountkeep/mastra'
import { makeFolder } from './support/scratch.mjs'
import { scriptedModel } from './support/scripted-model.mjs'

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

const agent = new Agent({
  id: 'coder',
  name: 'Coder',
  instructions: 'You mend text files.',
  model: scriptedModel([
    ['mastra_workspace_execute_command', { command: 'cp greeting.txt greeting.old' }],
    ['mastra_workspace_edit_file', { path: '/app/greeting.txt', old_string: 'helo', new_string: 'hello' }],
  ]),
  workspace: new MastraWorkspace({ filesystem: createFilesystem(run), sandbox: createSandbox(run) }),
  inputProcessors: [createProcessor(run)],
})
await agent.generate('Mend the greeting.')
await run.end()

/** @param {string} when */
function show(when) {
  console.log(`${when}: ${readdirSync(folder).join(' ')}: ${readFileSync(join(folder, 'greeting.txt'), 'utf8').trim()}`)
}
show('After the turn')
await run.undo()
show('After undo')
await workspace.close()
