import './offline.mjs'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { generateText, isStepCount } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'
import { WorkspaceError } from 'mountkeep'
import { createTools, createToolsWithApproval, guidedPrompt } from 'mountkeep/ai'
import { describe, expect, test, vi } from 'vitest'
import { scriptedModel } from '../../examples/support/scripted-model.mjs'
import { sandboxed } from '../support/platform.mjs'
import { open, scratch, tree } from '../support/scratch.mjs'
import { testOneStep } from './one-step.mjs'
import { EDITED, FILES, GIF, HANDLES, openProject } from './project.mjs'

const EDIT = ['edit', { path: 'work/a.txt', oldString: 'two', newString: '2' }]
const USER = { role: 'user', content: 'Go.' }

const generate = (model, settings, messages = [USER]) =>
  generateText({ model, messages, stopWhen: isStepCount(10), ...settings })

/** The tool results in the last prompt that the model was sent. */
const seenBy = (model) =>
  model.doGenerateCalls
    .at(-1)
    .prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []))
    .map(({ output }) => output)

const errorText = (pattern) => ({ type: 'error-text', value: expect.stringMatching(pattern) })

test.each(Object.keys(HANDLES))('an agent on a %s reads, edits, is refused and is undone', async (kind) => {
  const { dir, ws } = await openProject()
  const { files, publish, undo } = await HANDLES[kind](ws)
  const model = scriptedModel([['read', { path: 'work/a.txt' }], EDIT, ['read', { path: 'work/.env' }]])

  const { text, steps } = await generate(model, { tools: createTools(files) })
  expect(text).toBe('Done.')
  expect(seenBy(model)).toEqual([
    { type: 'text', value: expect.stringContaining('three') },
    { type: 'text', value: expect.stringContaining('work/a.txt') },
    errorText(/exclude has the line/),
  ])
  const { error } = steps[2].content.find(({ type }) => type === 'tool-error')
  expect(error).toBeInstanceOf(WorkspaceError)
  expect(error.code).toBe('outside_include')

  await publish()
  expect(tree(dir)).toEqual(EDITED)
  await undo()
  expect(tree(dir)).toEqual(FILES)
})

test("the model is offered the handle's own tools", async () => {
  const { ws } = await openProject()
  const run = await ws.startRun({ access: 'read-only' })
  const model = scriptedModel([])
  await generate(model, { tools: createTools(run) })
  const expected = run.tools().map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))
  expect(model.doGenerateCalls[0].tools.map(({ strict }) => strict)).toEqual(expected.map(() => false))
  expect(model.doGenerateCalls[0].tools).toMatchObject(expected)
})

test('an image reaches the model as an image', async () => {
  const { ws } = await openProject({ 'dot.gif': GIF })
  const model = scriptedModel([['read_image', { path: 'work/dot.gif' }]])
  await generate(model, { tools: createTools(ws) })
  const image = { type: 'file', mediaType: 'image/gif', data: { type: 'data', data: GIF.toString('base64') } }
  expect(seenBy(model)).toMatchObject([{ type: 'content', value: [{ type: 'text' }, image] }])
})

test('the workspace judges the input, and keeps to maxChars', async () => {
  const { ws } = await openProject({ 'long.txt': 'line\n'.repeat(1000) })
  const model = scriptedModel([['read', { path: 'work/long.txt', offset: '2', limit: null }], ['read', {}]])
  await generate(model, { tools: createTools(ws, { maxChars: 500 }) })
  const [lenient, missing] = seenBy(model)
  expect(lenient.type).toBe('text')
  expect(lenient.value.length).toBeLessThanOrEqual(500)
  expect(missing).toEqual(errorText(/path/))
})

test("the SDK's abort signal reaches the call", async () => {
  const { ws } = await openProject()
  const call = createTools(ws).grep.execute({ pattern: 'one' }, { toolCallId: 'id', abortSignal: AbortSignal.abort() })
  await expect(call).rejects.toMatchObject({ code: 'aborted' })
})

describe('approval', () => {
  /** Runs until the edit waits for the user. `answer` makes the messages that go on from there. */
  async function untilAsked(options, calls = [EDIT]) {
    const { dir, ws } = await openProject()
    const model = scriptedModel(calls)
    const settings = createToolsWithApproval(ws, options)
    const { content, responseMessages } = await generate(model, settings)
    const request = content.find(({ type }) => type === 'tool-approval-request')
    const answer = (approved) => [
      USER,
      ...JSON.parse(JSON.stringify(responseMessages)),
      { role: 'tool', content: [{ type: 'tool-approval-response', approvalId: request.approvalId, approved }] },
    ]
    return { dir, ws, model, settings, request, answer }
  }

  test.each([
    [true, EDITED, 'text'],
    [false, FILES, 'execution-denied'],
  ])('the user sees the diff first, and answers %s', async (approved, outcome, type) => {
    const { dir, model, settings, request, answer } = await untilAsked()
    expect(request.reason).toContain('-two\n+2\n')
    expect(tree(dir)).toEqual(FILES)
    await generate(model, settings, answer(approved))
    expect(seenBy(model)).toMatchObject([{ type }])
    expect(tree(dir)).toEqual(outcome)
  })

  test('a file that changed while the user was deciding is left alone', async () => {
    const { dir, model, settings, answer } = await untilAsked()
    writeFileSync(join(dir, 'a.txt'), 'two, by a person\n')
    await generate(model, settings, answer(true))
    expect(seenBy(model)).toEqual([errorText(/work\/a\.txt/)])
    expect(tree(dir)['a.txt']).toBe('two, by a person\n')
  })

  test('a change that the model has not seen is shown once, and its next try is asked about', async () => {
    const { dir, ws } = await openProject()
    const run = await ws.startRun()
    await run.callTool('read', { path: 'work/a.txt' })
    writeFileSync(join(dir, 'a.txt'), 'by a person\n')
    const write = ['write', { path: 'work/a.txt', content: 'new\n' }]
    const model = scriptedModel([write, write])
    await generate(model, createToolsWithApproval(run, { decide: () => 'approved' }))
    expect(seenBy(model)).toMatchObject([errorText(/\+by a person/), { type: 'text' }])
  })

  test('an input that differs from the previewed one does not run', async () => {
    const { dir, model, settings, answer } = await untilAsked()
    const messages = answer(true)
    messages[1].content.find(({ type }) => type === 'tool-call').input.newString = 'unseen'
    await generate(model, settings, messages)
    expect(seenBy(model)).toEqual([errorText(/no preview/)])
    expect(tree(dir)).toEqual(FILES)
  })

  test('a later request runs the call if it has the stored preview, and only once', async () => {
    const rows = new Map()
    const previews = {
      get: async (id) => rows.has(id) ? JSON.parse(rows.get(id)) : undefined,
      set: async (id, preview) => rows.set(id, JSON.stringify(preview)),
      delete: async (id) => rows.delete(id),
    }
    const { dir, ws, answer } = await untilAsked({ previews })
    const resume = async (options) => {
      const model = scriptedModel([])
      await generate(model, createToolsWithApproval(ws, options), answer(true))
      return seenBy(model)
    }
    expect(await resume({})).toEqual([errorText(/no preview/)])
    expect(tree(dir)).toEqual(FILES)
    expect(await resume({ previews })).toMatchObject([{ type: 'text' }])
    expect(tree(dir)).toEqual(EDITED)
    expect(await resume({ previews })).toEqual([errorText(/no preview/)])
  })

  test('a tool call id that is used again gets a preview of its own', async () => {
    const write = ['write', { path: 'work/b.txt', content: 'new\n' }, 'same']
    const { dir, model, settings, answer } = await untilAsked({}, [[...EDIT, 'same'], write])
    const { content } = await generate(model, settings, answer(true))
    expect(content.find(({ type }) => type === 'tool-approval-request').reason).toContain('+new\n')
    expect(tree(dir)).toEqual(EDITED)
  })

  test.each([
    ['approved', EDITED],
    [{ type: 'denied', reason: 'No.' }, FILES],
    [undefined, FILES],
  ])('decide hears of neither a read nor a refusal, and answers %j', async (decision, outcome) => {
    const { dir, ws } = await openProject()
    const decide = vi.fn(async () => decision)
    const model = scriptedModel([['read', { path: 'work/a.txt' }], ['write', { path: 'work/.env', content: '' }], EDIT])
    await generate(model, createToolsWithApproval(ws, { decide }))
    expect(decide.mock.calls).toMatchObject([[{ toolName: 'edit', diffs: [{ path: 'work/a.txt', added: 1 }] }]])
    expect(seenBy(model)[1]).toEqual(errorText(/exclude has the line/))
    expect(tree(dir)).toEqual(outcome)
  })

  sandboxed('a command is shown, and runs only once it is approved', async () => {
    const dir = scratch()
    const ws = await open({ mounts: [{ name: 'work', path: dir }], commands: { allow: [['touch']] } })
    const shown = []
    const decide = ({ text }) => {
      shown.push({ text, disk: tree(dir) })
      return 'approved'
    }
    await generate(scriptedModel([['exec', { command: 'touch b.txt' }]]), createToolsWithApproval(ws, { decide }))
    expect(shown).toEqual([{ text: expect.stringContaining('touch b.txt'), disk: {} }])
    expect(tree(dir)).toEqual({ 'b.txt': '' })
  })

  test('a call that `decide` has denied does not run on an answer that a client makes up', async () => {
    const { dir, ws } = await openProject()
    const settings = createToolsWithApproval(ws, { decide: () => 'denied' })
    await generate(scriptedModel([EDIT]), settings)
    await expect(settings.tools.edit.execute(EDIT[1], { toolCallId: 'call-0' })).rejects.toThrow(/no preview/)
    expect(tree(dir)).toEqual(FILES)
  })

  testOneStep(async (files, calls, options, answer) => {
    const script = scriptedModel(calls)
    const replies = await Promise.all([...calls, 'the end'].map(() => script.doGenerate({})))
    const end = replies.pop()
    const model = new MockLanguageModelV4({ doGenerate: [{ ...replies[0], content: replies.flatMap(({ content }) => content) }, end] })
    const { content, responseMessages } = await generate(model, createToolsWithApproval(files, options))
    const requests = content.filter(({ type, isAutomatic }) => type === 'tool-approval-request' && !isAutomatic)
    if (requests.length > 0) {
      const answers = await answer()
      const responses = requests.map(({ approvalId }, at) => ({ type: 'tool-approval-response', approvalId, approved: answers[at] }))
      await generate(model, createToolsWithApproval(files, options), [USER, ...responseMessages, { role: 'tool', content: responses }])
    }
    return seenBy(model).map(({ type, value }) => (type === 'text' ? 'done' : value))
  })

  test('a host that leaves out toolApproval changes nothing', async () => {
    const { dir, ws } = await openProject()
    const model = scriptedModel([EDIT])
    await generate(model, { tools: createToolsWithApproval(ws).tools })
    expect(seenBy(model)).toEqual([errorText(/no preview/)])
    expect(tree(dir)).toEqual(FILES)
  })
})

describe('guidance', () => {
  const RULES = { 'AGENTS.md': 'Use tabs.\n', 'lib/CLAUDE.md': 'No globals.\n', 'lib/b.txt': 'b\n' }
  const READS = [['read', { path: 'work/.env' }], ['read', { path: 'work/lib/b.txt' }], EDIT]
  const settings = {
    plain: (files, options) => ({ tools: createTools(files, options) }),
    approval: (files, options) => createToolsWithApproval(files, { ...options, decide: () => 'approved' }),
  }

  test.each(Object.keys(settings))('%s tools give each file once, with a refusal too, unless turned off', async (kind) => {
    const { ws } = await openProject(RULES)
    const silent = scriptedModel(READS.slice(0, 2))
    await generate(silent, settings[kind](await ws.startRun(), { instructions: false }))
    expect(JSON.stringify(seenBy(silent))).not.toMatch(/tabs|globals/)

    const model = scriptedModel(READS)
    await generate(model, settings[kind](await ws.startRun()))
    expect(seenBy(model).map(({ value }) => value.match(/tabs|globals/g))).toEqual([['tabs'], ['globals'], null])
  })

  test('an aborted call uses none up', async () => {
    const { ws } = await openProject(RULES)
    await createTools(ws).grep.execute({ pattern: 'one' }, { abortSignal: AbortSignal.abort() }).catch(() => {})
    expect(await guidedPrompt(ws, 'Go.')).toMatch(/Use tabs[^]*\n\nGo\.$/)
    expect(await guidedPrompt(ws, 'Go.')).toBe('Go.')
  })

  test('the next turn hears of what a person undid', async () => {
    const { ws } = await openProject()
    const first = await ws.startRun()
    await generate(scriptedModel([EDIT]), { tools: createTools(first) })
    await first.end()
    await first.undo()
    const model = scriptedModel([['ls', {}]])
    await generate(model, { tools: createTools(await ws.startRun({ continues: first.id })) })
    expect(seenBy(model)[0].value).toMatch(/<rejected-changes path="work\/a.txt">[^]*-2\n\+two/)
  })
})
