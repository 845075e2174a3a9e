// One turn in the OpenAI Agents SDK: each change interrupts the run with its diff, and the whole turn is then undone.

import { Agent, Runner, setTracingDisabled } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { Workspace } from 'mountkeep'
import { createToolsWithApproval, guidedPrompt } from 'mountkeep/openai'
import { makeFolder } from './support/scratch.mjs'

// The SDK would send traces to OpenAI.
setTracingDisabled(true)

const { folder, store } = makeFolder({
  'sum.js': '// TODO\nexport function sum(a, b) {\n  return a - b\n}\n',
  '.env': 'TOKEN=s3cret\n',
})
const model = new ScriptedModel([
  [functionCall('read', { path: 'app/sum.js' }, { callId: '1' }), functionCall('read', { path: 'app/.env' }, { callId: '2' })],
  [
    functionCall('edit', { path: 'app/sum.js', oldString: 'TODO', newString: 'Adds.' }, { callId: '3' }),
    functionCall('edit', { path: 'app/sum.js', oldString: 'a - b', newString: 'a + b' }, { callId: '4' }),
  ],
  [assistantMessage('Done.')],
])

const workspace = await Workspace.open({ store, mounts: [{ name: 'app', path: folder, exclude: ['.env'] }] })
const run = await workspace.startRun()
const { tools, previewOf } = createToolsWithApproval(run)
const agent = new Agent({ name: 'Coder', model, instructions: run.describe(), tools })
const runner = new Runner()

let result = await runner.run(agent, await guidedPrompt(run, 'Mend sum.'))
while (result.interruptions.length > 0) {
  for (const interruption of result.interruptions) {
    const preview = await previewOf(interruption)
    // A real host would wait here for a person's answer.
    console.log(`${preview?.diffs.map(({ patch }) => patch).join('')}Approved\n`)
    result.state.approve(interruption)
  }
  result = await runner.run(agent, result.state)
}
await run.end()
console.log(`After the turn:\n${(await workspace.read('app/sum.js')).content}`)

await run.undo()
console.log(`After undo:\n${(await workspace.read('app/sum.js')).content}`)
await workspace.close()
