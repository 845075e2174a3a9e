import './offline.mjs'
import { Agent } from '@mastra/core/agent'
import { MockMemory } from '@mastra/core/memory'
import * as mastra from '@mastra/core/workspace'
import { createFilesystem, createProcessor, createSandbox } from 'mountkeep/mastra'
import { describe, expect, test, vi } from 'vitest'
import { scriptedModel } from '../../examples/support/scripted-model.mjs'
import { sandboxed } from '../support/platform.mjs'
import { tree } from '../support/scratch.mjs'
import { HANDLES, openProject } from './project.mjs'
import { countOf, GUIDED, openWithShell } from './shell-project.mjs'

/** `prompts` is what the model got at each step, and `seen` each tool result. */
async function runAgent(files, calls, memory) {
  const model = scriptedModel(calls.map(([name, input]) => [`mastra_workspace_${name}`, input]))
  const workspace = new mastra.Workspace({ filesystem: createFilesystem(files), sandbox: createSandbox(files) })
  const inputProcessors = [createProcessor(files)]
  const agent = new Agent({ id: 'coder', name: 'Coder', instructions: 'Work.', model, workspace, inputProcessors, memory })
  const { text } = await agent.generate('Go.', { maxSteps: 20, memory: memory && { thread: 'one', resource: 'me' } })
  expect(text).toBe('Done.')
  const results = model.doGenerateCalls.at(-1).prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []))
  return {
    prompts: model.doGenerateCalls.map(({ prompt }) => JSON.stringify(prompt)),
    seen: results.map(({ output }) => JSON.stringify(output)),
  }
}

async function openSandbox(files, commands, options) {
  const project = await openWithShell(files, commands)
  const run = await project.ws.startRun()
  return { ...project, run, sandbox: createSandbox(run, options) }
}

describe('in an agent', () => {
  for (const kind of Object.keys(HANDLES)) {
    sandboxed(`on a ${kind} it reads, edits, runs a command, is refused a secret and is undone`, async () => {
      const { dir, config, ws } = await openWithShell()
      const before = tree(dir)
      const { files, publish, undo } = await HANDLES[kind](ws)
      const { seen, prompts } = await runAgent(files, [
        ['read_file', { path: '/work/a.txt' }],
        ['edit_file', { path: '/work/a.txt', old_string: 'two', new_string: '2' }],
        ['execute_command', { command: 'cat a.txt > copy.txt && echo copied' }],
        ['read_file', { path: '/config/.env' }],
        ['execute_command', { command: `cat .env ${config}/.env`, cwd: '/config' }],
      ])
      const expected = [/three/, /Replaced 1/, /copied/, /exclude has the line/, /Exit code: 1/]
      expect(seen).toEqual(expected.map((text) => expect.stringMatching(text)))
      expect(prompts.at(-1)).not.toContain('s3cret')
      expect(prompts[0]).toContain('A command starts in the folder of /work')

      await publish()
      expect(tree(dir)).toEqual({ 'a.txt': 'one\n2\nthree\n', 'copy.txt': 'one\n2\nthree\n' })
      await undo()
      expect(tree(dir)).toEqual(before)
    })
  }

  sandboxed('it is told of a cut, a timeout, a refusal and a path that is for the file tools', async () => {
    const { ws } = await openWithShell({}, { deny: [['rm']] })
    const { seen } = await runAgent(ws, [
      ['execute_command', { command: 'seq 400000' }],
      ['execute_command', { command: 'sleep 60', timeout: 0.1005 }],
      ['execute_command', { command: 'rm a.txt' }],
      ['execute_command', { command: 'cat /work/a.txt' }],
      ['execute_command', { command: 'cat /workshop' }],
    ])
    expect(seen[0]).toMatch(/dropped[^]*400000/)
    expect(seen[1]).toMatch(/ran out of time[^]*Exit code: 124/)
    expect(seen[2]).toMatch(/Error: .*rm/)
    expect(seen[3]).toContain('is for the file tools')
    expect(seen[4]).not.toContain('is for the file tools')
  })

  sandboxed('it reads and kills a job that an earlier turn kept', async () => {
    const { ws, run, sandbox } = await openSandbox()
    const server = await sandbox.processes.spawn('seq 30000; echo listening; sleep 60')
    await vi.waitFor(() => expect(server.stdout).toContain('listening'), 10_000)
    await run.end({ keepJobs: true })
    const next = await ws.startRun({ continues: run.id })
    const { seen } = await runAgent(next, [
      ['get_process_output', { pid: server.pid }],
      ['kill_process', { pid: server.pid }],
    ])
    expect(seen[0]).toMatch(/of 30001 lines[^]*listening/)
    expect(await next.jobs()).toMatchObject([{ state: 'stopped' }])
  })

  test('instruction files come once, when they are relevant, and stay out of the files', async () => {
    const { dir, ws } = await openProject(GUIDED)
    const before = tree(dir)
    const { prompts, seen } = await runAgent(await ws.startRun(), [
      ['read_file', { path: '/work/sub/b.txt' }],
      ['edit_file', { path: '/work/sub/b.txt', old_string: 'old', new_string: 'new' }],
    ])
    expect(prompts.map((prompt) => countOf(prompt, 'Root rule.'))).toEqual([1, 1, 1])
    expect(prompts.map((prompt) => countOf(prompt, 'Sub rule.'))).toEqual([0, 1, 1])
    expect(seen.join()).not.toContain('rule.')
    expect(tree(dir)).toEqual({ ...before, 'sub/b.txt': 'new\n' })
  })

  test('the next turn hears what was rejected, and still has the instructions from memory', async () => {
    const { ws } = await openProject(GUIDED)
    const memory = new MockMemory()
    const first = await ws.startRun()
    await runAgent(first, [['edit_file', { path: '/work/sub/b.txt', old_string: 'old', new_string: 'new' }]], memory)
    await first.end()
    await first.undo()
    const { prompts } = await runAgent(await ws.startRun({ continues: first.id }), [], memory)
    expect(['<rejected-changes', 'Root rule.', 'Sub rule.'].map((part) => countOf(prompts[0], part))).toEqual([1, 1, 1])
  })
})

describe('the sandbox', () => {
  test.each([undefined, { allow: 'any' }, { allow: [['git']] }])('there is none with the policy %j', async (commands) => {
    const { ws } = commands ? await openWithShell({}, { shell: false, ...commands }) : await openProject()
    expect(createSandbox(ws)).toBeUndefined()
  })

  sandboxed('arguments are text, and cwd and env reach the command', async () => {
    const { sandbox } = await openSandbox({ 'sub/b.txt': 'b' }, {}, { env: { A: 'a', B: 'b', C: 'c' } })
    const args = ["it's $HOME; *", '']
    expect((await sandbox.executeCommand('printf "<%s>"', args)).stdout).toBe("<it's $HOME; *><>")
    const options = { cwd: '/work/sub', env: { B: 'other', C: undefined }, timeout: 0 }
    const script = 'echo $A $B $C *'
    expect((await sandbox.executeCommand(script, [], options)).stdout).toBe('a other b.txt\n')
    expect((await (await sandbox.processes.spawn(script, options)).wait()).stdout).toBe('a other b.txt\n')
    await expect(sandbox.executeCommand('pwd', [], { cwd: '/work/..' })).rejects.toMatchObject({ code: 'traversal' })
  })

  sandboxed('the paths that the instructions give work in a command', async () => {
    const { sandbox, run } = await openSandbox()
    await run.write('_scratch/note.txt', 'note\n')
    const [, config, temporary] = /\/config is (".*")\. In a command, \/_scratch is (\S+)\./.exec(sandbox.getInstructions())
    expect((await sandbox.executeCommand(`cat ${config}/public.txt ${temporary}/note.txt`)).stdout).toBe('public\nnote\n')
  })

  sandboxed('a command is undone where commands are not traced', async () => {
    const { dir, run, sandbox } = await openSandbox({}, { trace: false })
    const before = tree(dir)
    await sandbox.executeCommand('sleep 0.2; echo new > b.txt')
    await run.undo()
    expect(tree(dir)).toEqual(before)
  })

  sandboxed('all output is streamed, and all that is not kept is counted', async () => {
    const { sandbox } = await openSandbox()
    const script = 'head -c 3000000 /dev/zero'
    const spawned = async (options) => (await sandbox.processes.spawn(script, options)).wait()
    for (const start of [spawned, (options) => sandbox.executeCommand(script, [], options)]) {
      let streamed = 0
      const result = await start({ maxRetainedBytes: 100_000, onStdout: (chunk) => (streamed += chunk.length) })
      expect(streamed).toBe(3_000_000)
      expect(result.stdout).toHaveLength(100_000)
      expect(result).toMatchObject({ stdoutTruncated: true, stdoutDroppedBytes: 2_900_000 })
    }
  })

  sandboxed('output waits until the caller has the handle, and survives a listener that throws', async () => {
    const { run } = await openSandbox()
    const exec = run.exec.bind(run)
    vi.spyOn(run, 'exec').mockImplementation(async (...args) => {
      const job = await exec(...args)
      await run.jobOutput(job.id, { waitMs: 10_000 })
      return job
    })
    const pids = []
    const onStdout = () => {
      pids.push(handle.pid)
      throw new Error('A listener failed.')
    }
    const handle = await createSandbox(run).processes.spawn('echo early', { onStdout })
    expect(await handle.wait()).toMatchObject({ exitCode: 0, stdout: 'early\n' })
    expect(pids).toEqual([handle.pid])
  })

  sandboxed('a process takes input until that is closed, or none', async () => {
    const { sandbox } = await openSandbox()
    const handle = await sandbox.processes.spawn('cat')
    await handle.sendStdin('one\n')
    handle.writer.end('two\n')
    expect(await handle.wait()).toMatchObject({ success: true, stdout: 'one\ntwo\n', killed: false })
    expect(await handle.kill()).toBe(false)
    await expect(handle.sendStdin('late')).rejects.toThrow()
    const deaf = await sandbox.processes.spawn('cat', { stdinMode: 'ignore', timeout: 30_000 })
    expect(await deaf.wait()).toMatchObject({ success: true, stdout: '' })
  })

  sandboxed('an abort ends a command and keeps what it printed', async () => {
    const { sandbox } = await openSandbox()
    const controller = new AbortController()
    const options = { abortSignal: controller.signal, onStdout: () => controller.abort(), timeout: 30_000 }
    const result = await sandbox.executeCommand('echo started; sleep 60', [], options)
    expect(result).toMatchObject({ success: false, killed: true, timedOut: false, stdout: 'started\n' })
  })

  sandboxed("destroying it stops its own commands, and not the host's", async () => {
    const { run, sandbox } = await openSandbox()
    const hosts = await run.exec('sleep 60', { background: true })
    const handle = await sandbox.processes.spawn('sleep 60')
    const foreground = sandbox.executeCommand('sleep 60')
    await vi.waitFor(async () => expect(await run.jobs()).toHaveLength(3), 10_000)
    expect(await sandbox.processes.list()).toMatchObject([{ pid: handle.pid, command: 'sleep 60', running: true }])
    await new mastra.Workspace({ sandbox }).destroy()
    expect((await run.jobs()).filter(({ state }) => state === 'running')).toMatchObject([{ id: hosts.id }])
    expect([await handle.wait(), await foreground]).toMatchObject([{ killed: true }, { killed: true }])
  })

  sandboxed('closing the workspace ends a wait, and rejects nothing', async () => {
    const { ws, sandbox } = await openSandbox()
    const handle = await sandbox.processes.spawn('sleep 60')
    await ws.close()
    expect(await handle.wait()).toMatchObject({ success: false, killed: true })
  })
})
