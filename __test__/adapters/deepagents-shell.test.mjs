import './offline.mjs'
import { AIMessage } from '@langchain/core/messages'
import { fakeModel } from '@langchain/core/testing'
import { CompositeBackend, createDeepAgent, isSandboxBackend, StateBackend } from 'deepagents'
import { createBackend, createMiddleware } from 'mountkeep/deepagents'
import { describe, expect, test, vi } from 'vitest'
import { sandboxed } from '../support/platform.mjs'
import { tree } from '../support/scratch.mjs'
import { HANDLES, openProject } from './project.mjs'
import { countOf, GUIDED, openWithShell } from './shell-project.mjs'

/** `prompts` is what the model got at each step, and `seen` each tool result. */
async function runAgent(files, calls, { history = [], options } = {}) {
  const model = fakeModel()
  for (const [step, [name, args]] of calls.entries()) model.respondWithTools([{ name, args, id: `call-${step}` }])
  model.respond(new AIMessage('Done.'))
  const backend = new CompositeBackend(createBackend(files), { '/large_tool_results/': new StateBackend() })
  const agent = createDeepAgent({ model, backend, middleware: [createMiddleware(files, options)] })
  const { messages } = await agent.invoke({ messages: [...history, { role: 'user', content: 'Go.' }] })
  expect(messages.at(-1).text).toBe('Done.')
  // The fake model repeats its prompt in each reply.
  const textOf = ({ type, text }) => (type === 'ai' ? '' : text)
  return {
    messages,
    prompts: model.calls.map((call) => call.messages.map(textOf).join('\n')),
    seen: messages.filter(({ type }) => type === 'tool').map(({ text }) => text),
  }
}

const EDIT = ['edit_file', { file_path: '/work/sub/b.txt', old_string: 'old', new_string: 'new' }]

describe('in an agent', () => {
  for (const kind of Object.keys(HANDLES)) {
    sandboxed(`on a ${kind} it reads, edits, runs a command, is refused a secret and is undone`, async () => {
      const { dir, config, ws } = await openWithShell()
      const before = tree(dir)
      const { files, publish, undo } = await HANDLES[kind](ws)
      const { seen, prompts } = await runAgent(files, [
        ['read_file', { file_path: '/work/a.txt' }],
        ['edit_file', { file_path: '/work/a.txt', old_string: 'two', new_string: '2' }],
        ['execute', { command: 'cat a.txt > copy.txt && echo copied' }],
        ['read_file', { file_path: '/config/.env' }],
        ['execute', { command: `cat ${config}/.env` }],
      ])
      const expected = [/three/, /replaced 1/, /^copied\n.*exit code 0/, /exclude has the line/, /exit code 1/]
      expect(seen).toEqual(expected.map((text) => expect.stringMatching(text)))
      expect(prompts.at(-1)).not.toContain('s3cret')
      expect(prompts[0]).toMatch(/Your files are in these mounts[^]*A command starts in the folder of \/work/)

      await publish()
      expect(tree(dir)).toEqual({ 'a.txt': 'one\n2\nthree\n', 'copy.txt': 'one\n2\nthree\n' })
      await undo()
      expect(tree(dir)).toEqual(before)
    })
  }

  sandboxed('it is told of a cut, a refusal, bad bytes and a path that is for the file tools', async () => {
    const { ws } = await openWithShell({}, { deny: [['rm']] })
    const scripts = ['seq 100000', 'rm a.txt', String.raw`printf '\033[31mred\033[0m \377'`, 'cat "/work/a.txt"']
    const { seen } = await runAgent(ws, scripts.map((command) => ['execute', { command }]))
    expect(seen[0]).toMatch(/^1\n[^]*\n100000\n\[The middle[^]*truncated/)
    expect(seen[1]).toMatch(/rm[^]*exit code 126/)
    expect(seen[2]).toMatch(/^red \ufffd\n\[Bytes that are not UTF-8/)
    expect(seen[3]).toMatch(/^stderr:\n[^]*is for the file tools/)
  })

  test('instruction files come once, when they are relevant, and stay out of the files', async () => {
    const { dir, ws } = await openProject(GUIDED)
    const before = tree(dir)
    const { prompts, seen } = await runAgent(await ws.startRun(), [['read_file', { file_path: '/work/sub/b.txt' }], EDIT])
    expect(prompts.map((prompt) => countOf(prompt, 'Root rule.'))).toEqual([1, 1, 1])
    expect(prompts.map((prompt) => countOf(prompt, 'Sub rule.'))).toEqual([0, 1, 1])
    expect(seen.join()).not.toContain('rule.')
    expect(prompts[0]).not.toContain('A command starts')
    expect(tree(dir)).toEqual({ ...before, 'sub/b.txt': 'new\n' })
  })

  test('the next turn hears what was rejected, and still has the instructions in its thread', async () => {
    const { ws } = await openProject(GUIDED)
    const first = await ws.startRun()
    const { messages } = await runAgent(first, [EDIT])
    await first.end()
    await first.undo()
    const { prompts } = await runAgent(await ws.startRun({ continues: first.id }), [], { history: messages })
    expect(['<rejected-changes', 'Root rule.', 'Sub rule.'].map((part) => countOf(prompts[0], part))).toEqual([1, 1, 1])
  })

  test('`instructions: false` leaves them to the host', async () => {
    const { ws } = await openProject(GUIDED)
    const { prompts } = await runAgent(ws, [], { options: { instructions: false } })
    expect(prompts[0]).not.toContain('Root rule.')
    expect(await ws.instructions()).toMatchObject([{ path: 'work/AGENTS.md' }])
  })
})

test('there is no `execute` without a shell, or where the host declines it', async () => {
  const backends = [
    createBackend((await openProject()).ws),
    createBackend((await openWithShell({}, { shell: false })).ws),
    createBackend((await openWithShell()).ws, { execute: false }),
  ]
  for (const backend of backends) expect([isSandboxBackend(backend), 'execute' in backend]).toEqual([false, false])
})

sandboxed('a command that does not end is stopped', async () => {
  const { ws } = await openWithShell()
  const result = await createBackend(ws, { timeoutMs: 100 }).execute('sleep 600')
  expect(result).toEqual({ output: expect.stringContaining('ran out of time'), exitCode: 124, truncated: false })
})

sandboxed("a command's note, its blocked hosts and what it destroyed reach the model", async () => {
  const { ws } = await openWithShell()
  const reported = { note: 'A note.', blockedHosts: ['example.org'], displaced: { kept: 1, lost: 2 } }
  const result = { ...(await ws.exec('true')), ...reported }
  vi.spyOn(ws, 'exec').mockResolvedValue(result)
  expect((await createBackend(ws).execute('true')).output).toMatch(/no copy kept: 2[^]*example\.org[^]*A note\./)
})
