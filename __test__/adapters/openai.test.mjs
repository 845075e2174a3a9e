import './offline.mjs'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Agent, applyPatchTool, run, RunState, setTracingDisabled, toolNamespace } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { createEditor, createShell, createTools, createToolsWithApproval, guidedPrompt } from 'mountkeep/openai'
import { describe, expect, test, vi } from 'vitest'
import { sandboxed } from '../support/platform.mjs'
import { open, scratch, tree } from '../support/scratch.mjs'
import { storeOfJson, testOneStep } from './one-step.mjs'
import { EDITED, FILES, GIF, HANDLES, openProject } from './project.mjs'

setTracingDisabled(true)

const builtIn = ['apply_patch', 'shell']
const EDIT = ['edit', { path: 'work/a.txt', oldString: 'two', newString: '2' }]
const UPDATE = { type: 'update_file', path: 'work/a.txt', diff: '@@\n one\n-two\n+2\n' }

/** A call is `[name, input]`, an operation of `apply_patch` or an action of `shell`. */
function toItem(call, callId) {
  if (Array.isArray(call)) return functionCall(...call, { callId })
  if (call.commands) return { type: 'shell_call', callId, status: 'completed', action: call }
  return { type: 'apply_patch_call', callId, status: 'completed', operation: call }
}

/** A model that makes one list of calls in each step, and then says "Done." */
function scriptedSteps(steps) {
  const replies = steps.map((calls, step) => calls.map((call, at) => toItem(call, `call-${step}-${at}`)))
  return new ScriptedModel([...replies, [assistantMessage('Done.')]])
}

const scripted = (...calls) => scriptedSteps(calls.map((call) => [call]))
const agentOf = (model, tools) => new Agent({ name: 'Coder', model, tools })

/** The tool results in the last request that the model was sent. */
const resultsSeenBy = (model) => model.lastCall.request.input.filter(({ type }) => /_(result|output)$/.test(type))
const seenBy = (model) => resultsSeenBy(model).map(({ output }) => output.text ?? output)

async function turn(tools, ...calls) {
  const model = scripted(...calls)
  await run(agentOf(model, tools), 'Go.')
  return seenBy(model)
}

async function openWithCommands(commands = { allow: 'any', shell: true }, files = {}) {
  const dir = scratch({ ...FILES, ...files })
  return { dir, ws: await open({ mounts: [{ name: 'work', path: dir, exclude: ['.env'] }], commands }) }
}

const exited = (exitCode, stdout = '', stderr = '') => ({ stdout, stderr, outcome: { type: 'exit', exitCode } })
const matching = (pattern) => expect.stringMatching(pattern)

for (const kind of Object.keys(HANDLES)) {
  sandboxed(`an agent on a ${kind} reads, edits, runs a command, is refused a secret and is undone`, async () => {
    const { dir, ws } = await openWithCommands()
    const { files, publish, undo } = await HANDLES[kind](ws)
    const calls = [['read', { path: 'work/a.txt' }], EDIT, ['exec', { command: 'cp a.txt b.txt' }], ['read', { path: 'work/.env' }]]
    expect(await turn(createTools(files), ...calls)).toEqual([
      matching(/three/),
      matching(/^Done/),
      matching(/^Exit code 0/),
      matching(/^Error: .*exclude has the line/),
    ])
    await publish()
    expect(tree(dir)).toEqual({ ...EDITED, 'b.txt': EDITED['a.txt'] })
    await undo()
    expect(tree(dir)).toEqual(FILES)
  })
}

describe('function tools', () => {
  /** OpenAI's rules for a strict schema. Only what is an option in `ours` may be null. */
  function expectStrict(schema, ours) {
    expect(schema.type).toBe(ours.type)
    if (ours.type === 'array') expectStrict(schema.items, ours.items)
    if (ours.type !== 'object') return
    expect(schema.additionalProperties).toBe(false)
    expect(schema.required).toEqual(Object.keys(ours.properties))
    for (const [key, property] of Object.entries(schema.properties)) {
      const isOption = !ours.required?.includes(key)
      if (isOption) expect(property.anyOf).toEqual([expect.anything(), { type: 'null' }])
      expectStrict(isOption ? property.anyOf[0] : property, ours.properties[key])
    }
  }

  sandboxed('every schema that the model is sent is strict', async () => {
    const { ws } = await openWithCommands()
    const files = await ws.startRun()
    const model = scripted()
    await run(agentOf(model, createTools(files)), 'Go.')
    const { tools } = model.lastCall.request
    expect(tools).toMatchObject(files.tools().map(({ name, description }) => ({ name, description, strict: true })))
    files.tools().forEach(({ inputSchema }, at) => expectStrict(tools[at].parameters, inputSchema))
  })

  test('a null is an absent option, in a nested object too', async () => {
    const { dir, ws } = await openProject()
    const read = { path: 'work/a.txt', offset: null, limit: null, offsetChars: null, limitChars: null, encoding: null, at: null }
    const seen = await turn(createTools(ws), ['read', read], ['edit_many', { edits: [{ ...EDIT[1], occurrences: null }] }])
    expect(seen).toEqual([matching(/three/), matching(/^Done/)])
    expect(tree(dir)).toEqual(EDITED)
  })

  test('an image reaches the model as an image', async () => {
    const { ws } = await openProject({ 'dot.gif': GIF })
    const image = { type: 'input_image', image: `data:image/gif;base64,${GIF.toString('base64')}` }
    expect(await turn(createTools(ws), ['read_image', { path: 'work/dot.gif' }])).toMatchObject([[{ type: 'input_text' }, image]])
  })

  test('bad input goes back to the model, and a result keeps to maxChars', async () => {
    const { ws } = await openProject({ 'long.txt': 'line\n'.repeat(1000) })
    const calls = [['read', '{"path":'], ['read', {}], ['read', { path: 'work/long.txt' }]]
    const [broken, missing, long] = await turn(createTools(ws, { maxChars: 500 }), ...calls)
    expect([broken, missing]).toEqual([matching(/error/i), matching(/^Error: .*path/)])
    expect(long.length).toBeLessThanOrEqual(500)
  })

  test('a read-only run is offered nothing that writes, built in or not', async () => {
    const { ws } = await openProject()
    const files = await ws.startRun({ access: 'read-only' })
    expect(createTools(files, { builtIn }).map(({ name }) => name)).toEqual(files.tools().map(({ name }) => name))
  })
})

describe('the editor', () => {
  test('creates, updates, moves and deletes, and is undone', async () => {
    const { dir, ws } = await openProject({ 'dot.gif': GIF })
    const before = tree(dir)
    const files = await ws.startRun()
    const model = scripted(
      { type: 'create_file', path: 'work/new.txt', diff: '+a\n+\n+*** End Patch\n' },
      { type: 'create_file', path: 'work/empty.txt', diff: '' },
      { ...UPDATE, moveTo: 'work/lib/b.txt' },
      { type: 'update_file', path: 'lib/b.txt', diff: ' three\n+four\n*** End of File\n*** End Patch\n' },
      { type: 'update_file', path: 'work/new.txt', diff: '', moveTo: 'work/moved.txt' },
      { type: 'delete_file', path: 'work/dot.gif' },
    )
    await run(agentOf(model, createTools(files, { builtIn })), 'Go.')
    expect(model.lastCall.request.tools.filter(({ name }) => name === 'apply_patch')).toMatchObject([{ type: 'apply_patch' }])
    expect(resultsSeenBy(model)).toMatchObject(Array(6).fill({ status: 'completed' }))
    const { '.env': secret } = FILES
    expect(tree(dir)).toEqual({ '.env': secret, 'empty.txt': '', 'moved.txt': 'a\n\n*** End Patch\n', 'lib/b.txt': 'one\n2\nthree\nfour\n' })
    await files.undo()
    expect(tree(dir)).toMatchObject(before)
  })

  const update = (diff) => ({ ...UPDATE, diff })
  test.each([
    ['a secret', { ...UPDATE, path: 'work/.env' }, /exclude has the line/],
    ['a move onto a secret', { ...UPDATE, moveTo: 'work/lib/.env' }, /exclude has the line/],
    ['a file that is there', { type: 'create_file', path: 'work/a.txt', diff: '+a' }, /exists/],
    ['lines that are not there', update('@@\n-four\n+4'), /a\.txt/],
    ['a header in a path', { ...UPDATE, path: 'work/a.txt\n*** Move to: work/c.txt' }, /line break/],
    ['a header in a new file', { type: 'create_file', path: 'work/c.txt', diff: '+c\n *** Delete File: work/b.txt' }, /"\+"/],
    ['a header in a diff', update(`${UPDATE.diff}*** Delete File: work/b.txt`), /one file/],
    ['a header after the end', update('@@\n-three\n*** End of File\n *** Delete File: work/b.txt'), /one file/],
    ['a unified header', update(`${UPDATE.diff}--- work/b.txt\n+++ work/b.txt\n@@\n-b\n+B`), /one file/],
    ['an indented move', update(` *** Move to: work/c.txt\n${UPDATE.diff}`), /a\.txt/],
  ])('fails on %s', async (_, operation, pattern) => {
    const { dir, ws } = await openProject({ 'b.txt': 'b\n' })
    const model = scripted(operation)
    await run(agentOf(model, [applyPatchTool({ editor: createEditor(ws) })]), 'Go.')
    expect(resultsSeenBy(model)).toMatchObject([{ status: 'failed', output: matching(pattern) }])
    expect(tree(dir)).toEqual({ ...FILES, 'b.txt': 'b\n' })
  })
})

describe('the shell', () => {
  sandboxed('runs each command in order, shows no secret, and is undone', async () => {
    const { dir, ws } = await openWithCommands()
    const files = await ws.startRun()
    const commands = ['echo new > b.txt', String.raw`printf '\033[1m'; cat b.txt; echo oh >&2; exit 3`, 'cat .env']
    const [output] = await turn(createTools(files, { builtIn }), { commands })
    expect(output.slice(0, 2)).toEqual([exited(0), exited(3, 'new\n', 'oh\n')])
    expect(JSON.stringify(output[2])).not.toContain('s3cret')
    await files.undo()
    expect(tree(dir)).toEqual(FILES)
  })

  sandboxed('reports a timeout, cut output and a refusal', async () => {
    const { ws } = await openWithCommands({ allow: [['sleep'], ['seq']] })
    const shell = createShell(ws)
    expect((await shell.run({ commands: ['sleep 30'], timeoutMs: 50 })).output).toMatchObject([{ outcome: { type: 'timeout' } }])
    const { output, maxOutputLength } = await shell.run({ commands: ['seq 10000', 'rm a.txt'], maxOutputLength: 2000 })
    expect(output).toEqual([exited(0, matching(/Continue with: job_output/)), exited(null, '', matching(/rm/))])
    expect(output[0].stdout.length).toBeLessThanOrEqual(2000)
    expect(maxOutputLength).toBe(2000)
    expect((await shell.run({ commands: ['seq 2'], maxOutputLength: 100 })).output).toEqual([exited(0, '1\n2\n')])
  })
})

describe('approval', () => {
  /** Runs until it is interrupted. `resume` goes on as another request would: from a string, with new tools. */
  async function untilAsked(files, steps, options) {
    const model = scriptedSteps(steps)
    const { tools, previewOf } = createToolsWithApproval(files, options)
    const { interruptions, state } = await run(agentOf(model, tools), 'Go.')
    let saved = state.toString()
    async function resume(answers, how = {}) {
      const agent = agentOf(model, createToolsWithApproval(files, options).tools)
      const restored = await RunState.fromString(agent, saved)
      restored.getInterruptions().forEach((interruption, at) => {
        if (answers[at] !== undefined) restored[answers[at] ? 'approve' : 'reject'](interruption, how)
      })
      const result = await run(agent, restored)
      saved = result.state.toString()
      return result
    }
    return { model, interruptions, previewOf, resume }
  }

  describe.each([
    ['a function tool', EDIT, {}],
    ['the editor', UPDATE, { builtIn }],
  ])('of %s', (_, call, base) => {
    test.each([
      [true, EDITED],
      [false, FILES],
    ])('the user sees the diff first, and answers %s', async (approved, outcome) => {
      const { dir, ws } = await openProject()
      const { tools, previewOf } = createToolsWithApproval(ws, base)
      const agent = agentOf(scripted(['read', { path: 'work/a.txt' }], call), tools)
      const { interruptions, state } = await run(agent, 'Go.')
      expect((await previewOf(interruptions[0])).diffs[0].patch).toContain('-two\n+2\n')
      expect(tree(dir)).toEqual(FILES)
      state[approved ? 'approve' : 'reject'](interruptions[0])
      expect((await run(agent, state)).finalOutput).toBe('Done.')
      expect(tree(dir)).toEqual(outcome)
    })

    test('a serialised run goes on with the stored preview', async () => {
      const { dir, ws } = await openProject()
      const decide = vi.fn(() => 'user-approval')
      const { resume } = await untilAsked(ws, [[call]], { ...base, decide, previews: storeOfJson() })
      await resume([true])
      expect(tree(dir)).toEqual(EDITED)
      expect(decide).toHaveBeenCalledOnce()
    })

    test('without it, nothing runs', async () => {
      const { dir, ws } = await openProject()
      const { model, resume } = await untilAsked(ws, [[call]], base)
      await resume([true])
      expect(seenBy(model)).toEqual([matching(/no preview/)])
      expect(tree(dir)).toEqual(FILES)
    })

    test('a file that changed meanwhile is left alone, though the run went on once with no answer', async () => {
      const { dir, ws } = await openProject()
      const { model, resume } = await untilAsked(ws, [[call]], { ...base, previews: storeOfJson() })
      writeFileSync(join(dir, 'a.txt'), 'one\ntwo\nby a person\n')
      await resume([])
      await resume([true])
      expect(seenBy(model)).toEqual([matching(/work\/a\.txt.*changed/)])
      expect(tree(dir)['a.txt']).toBe('one\ntwo\nby a person\n')
    })

    test.each([
      ['approved', EDITED, /^Done/],
      [{ type: 'denied', reason: 'Not today.' }, FILES, /denied\. Not today\./],
      [undefined, FILES, /denied\.$/],
      [true, FILES, /denied\.$/],
    ])('decide hears of neither a read nor a refusal, and answers %j', async (decision, outcome, told) => {
      const { dir, ws } = await openProject()
      const decide = vi.fn(async () => decision)
      const { tools } = createToolsWithApproval(ws, { ...base, decide })
      const seen = await turn(tools, ['ls', {}], ['write', { path: 'work/.env', content: '' }], call)
      expect(decide.mock.calls).toMatchObject([[{ toolCallId: 'call-2-0', diffs: [{ path: 'work/a.txt', added: 1 }] }]])
      expect(seen.slice(1)).toEqual([matching(/exclude has the line/), matching(told)])
      expect(tree(dir)).toEqual(outcome)
    })

    test('after alwaysApprove the user is not asked, and decide can still deny', async () => {
      const { dir, ws } = await openProject()
      const change = (from, to) =>
        call === EDIT ? ['edit', { ...EDIT[1], oldString: from, newString: to }] : { ...UPDATE, diff: `-${from}\n+${to}` }
      const decide = ({ diffs }) => (diffs[0].patch.includes('+bad') ? 'denied' : 'user-approval')
      const options = { ...base, decide, previews: storeOfJson() }
      const { resume } = await untilAsked(ws, [[call], [change('one', '1')], [change('three', 'bad')]], options)
      expect((await resume([true], { alwaysApprove: true })).finalOutput).toBe('Done.')
      expect(tree(dir)['a.txt']).toBe('1\n2\nthree\n')
    })
  })

  test('tools in a namespace are not previewed anew after the answer either', async () => {
    const { dir, ws } = await openProject()
    const wrap = (tools) => toolNamespace({ name: 'files', description: 'Files.', tools })
    const model = new ScriptedModel([[functionCall(...EDIT, { callId: 'id', namespace: 'files' })], [assistantMessage('Done.')]])
    const { state } = await run(agentOf(model, wrap(createToolsWithApproval(ws).tools)), 'Go.')
    const agent = agentOf(model, wrap(createToolsWithApproval(ws).tools))
    const restored = await RunState.fromString(agent, state.toString())
    restored.approve(restored.getInterruptions()[0])
    await run(agent, restored)
    expect(seenBy(model)).toEqual([matching(/no preview/)])
    expect(tree(dir)).toEqual(FILES)
  })

  test('alwaysApprove holds for tools in a namespace', async () => {
    const { dir, ws } = await openProject()
    const inputs = [EDIT[1], { ...EDIT[1], oldString: 'one' }]
    const steps = inputs.map((input, at) => [functionCall('edit', input, { callId: `call-${at}`, namespace: 'files' })])
    const tools = toolNamespace({ name: 'files', description: 'Files.', tools: createToolsWithApproval(ws).tools })
    const agent = agentOf(new ScriptedModel([...steps, [assistantMessage('Done.')]]), tools)
    const { state, interruptions } = await run(agent, 'Go.')
    state.approve(interruptions[0], { alwaysApprove: true })
    await run(agent, state)
    expect(tree(dir)['a.txt']).toBe('2\n2\nthree\n')
  })

  test('an operation that was rejected and is made again gets a preview of its own', async () => {
    const { dir, ws } = await openProject()
    const { resume } = await untilAsked(ws, [[UPDATE], [UPDATE]], { builtIn, previews: storeOfJson() })
    writeFileSync(join(dir, 'a.txt'), 'one\ntwo\n')
    await resume([false])
    await resume([true])
    expect(tree(dir)['a.txt']).toBe('one\n2\n')
  })

  test('two operations on one file land, though each is answered in a request of its own', async () => {
    const { dir, ws } = await openProject()
    const steps = [[{ ...UPDATE, diff: '-one\n+1\n+1' }, { ...UPDATE, diff: '-three\n+3' }]]
    const { resume } = await untilAsked(ws, steps, { builtIn, previews: storeOfJson() })
    await resume([true])
    expect(tree(dir)['a.txt']).toBe('1\n1\ntwo\nthree\n')
    await resume([true])
    expect(tree(dir)['a.txt']).toBe('1\n1\ntwo\n3\n')
  })

  sandboxed("a shell's commands are shown, and run only once they are approved", async () => {
    const { dir, ws } = await openWithCommands({ allow: [['touch']] })
    const decide = ({ text }) => (text.includes('bad') ? 'denied' : 'user-approval')
    const options = { builtIn, decide, previews: storeOfJson() }
    const steps = [['touch x', 'rm a.txt'], ['touch b', 'touch c'], ['touch d'], ['touch bad']].map((commands) => [{ commands }])
    const { model, interruptions, previewOf, resume } = await untilAsked(ws, steps, options)
    expect(seenBy(model)).toEqual([[exited(null), exited(null, '', matching(/^No command was run.*rm/))]])
    expect((await previewOf(interruptions[0])).text).toMatch(/touch b\n.*touch c/)
    expect(tree(dir)).toEqual(FILES)
    await resume([true], { alwaysApprove: true })
    expect(tree(dir)).toEqual({ ...FILES, b: '', c: '', d: '' })
  })

  sandboxed('a command that is running holds up no edit', async () => {
    const { ws } = await openWithCommands()
    const wait = ['exec', { command: 'until grep -q 2 a.txt; do sleep 0.05; done', timeoutMs: 10_000 }]
    const { model, resume } = await untilAsked(ws, [[wait, EDIT]], { previews: storeOfJson() })
    await resume([true, true])
    expect(seenBy(model)).toEqual([matching(/^Exit code 0/), matching(/^Done/)])
  })

  testOneStep(async (files, calls, options, answer) => {
    const { model, interruptions, resume } = await untilAsked(files, [calls], options)
    if (interruptions.length > 0) await resume(await answer())
    return seenBy(model).map((text) => (text.startsWith('Done') ? 'done' : text))
  })
})

describe('guidance', () => {
  const RULES = { 'AGENTS.md': 'Use tabs.\n', 'lib/CLAUDE.md': 'No globals.\n', 'lib/b.txt': 'b\n' }
  const CALLS = [['read', { path: 'work/.env' }], { type: 'update_file', path: 'work/lib/b.txt', diff: '+c' }, EDIT]
  const toolsOf = {
    plain: (files, options) => createTools(files, { ...options, builtIn }),
    approval: (files, options) => createToolsWithApproval(files, { ...options, builtIn, decide: () => 'approved' }).tools,
  }

  test.each(Object.keys(toolsOf))('%s tools give each file once, with a refusal too, unless turned off', async (kind) => {
    const told = async (options) => {
      const { ws } = await openProject(RULES)
      const seen = await turn(toolsOf[kind](await ws.startRun(), options), ...CALLS)
      return seen.map((text) => text.match(/tabs|globals/g))
    }
    expect(await told()).toEqual([['tabs'], ['globals'], null])
    expect(await told({ instructions: false })).toEqual([null, null, null])
  })

  sandboxed("the shell gives it after its last command's errors", async () => {
    const { ws } = await openWithCommands(undefined, RULES)
    const { output } = await createShell(ws).run({ commands: ['echo a', 'echo b >&2'] })
    expect(output).toEqual([exited(0, 'a\n'), exited(0, '', matching(/^b\n+<project-instructions[^]*Use tabs/))])
  })

  test('an aborted call uses none up', async () => {
    const { ws } = await openProject(RULES)
    const grep = createTools(ws).find(({ name }) => name === 'grep')
    expect(await grep.invoke(undefined, '{"pattern":"one"}', { signal: AbortSignal.abort() })).toMatch(/^Error: .*abort/)
    expect(await guidedPrompt(ws, 'Go.')).toContain('Use tabs.')
  })

  test('the first prompt of the next turn tells of what a person undid', async () => {
    const { ws } = await openProject()
    const first = await ws.startRun()
    await turn(createTools(first), EDIT)
    await first.end()
    await first.undo()
    const next = await ws.startRun({ continues: first.id })
    const model = scripted(['ls', {}])
    await run(agentOf(model, createTools(next)), await guidedPrompt(next, 'Go on.'))
    expect(model.firstCall.request.input[0].content).toMatch(/^<rejected-changes[^]*-2\n\+two[^]*Go on\.$/)
    expect(seenBy(model)[0]).not.toContain('rejected')
  })
})
