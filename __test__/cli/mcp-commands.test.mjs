import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { project } from '../support/cli.mjs'
import { tree, until } from '../support/scratch.mjs'

const exec = (client, command, options) => client.callTool({ name: 'exec', arguments: { command } }, options)

function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

/** With no sandbox, so that it runs on any machine and a command's pid is the one that the test sees. */
function unconfinedProject() {
  const config = { mounts: [{ name: 'app', path: '.' }], commands: { allow: 'any', sandbox: 'none' } }
  return project({
    'mountkeep.json': JSON.stringify(config),
    'wait.cjs': `require('fs').writeFileSync('pid', String(process.pid)); setTimeout(() => {}, 600_000)`,
    'build.cjs': `require('fs').writeFileSync('built.txt', 'built')`,
  })
}

test('--allow offers exec, and --deny outranks it', async () => {
  const client = await project().connect(['--allow', 'git', '--deny', 'git push', '--network'])
  const { tools } = await client.listTools()
  expect(tools.find(({ name }) => name === 'exec').annotations).toEqual({
    readOnlyHint: false,
    destructiveHint: true,
    openWorldHint: true,
  })
  for (const command of ['git push', 'node --version']) {
    expect(await exec(client, command)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/allowed|denied|refused/) }],
    })
  }
})

test.each([
  ['--allow', 'git log | head'],
  ['--allow', 'npm ci && npm test'],
  ['--allow', 'CI=1 npm test'],
  ['--allow', '~/bin/check'],
  ['--deny', 'git push*'],
  ['--deny', "git commit -m 'a b'"],
])('%s %s is refused, since it could never match', async (flag, command) => {
  expect(await project().cli('mcp', '--allow', 'git', flag, command)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(`${flag} takes .* is shell syntax`),
  })
})

test('a rule may hold what a shell leaves alone', async () => {
  const client = await project().connect(['--allow', ' git  diff HEAD~1 --format=%h '])
  expect(client.getInstructions()).toContain("`git diff 'HEAD~1' --format=%h`")
})

test('undo covers what a command wrote, unless --skip-commands', async () => {
  const { dir, connect, json, read } = unconfinedProject()
  const before = tree(dir)
  const client = await connect(['--config', 'mountkeep.json'])
  await exec(client, 'node build.cjs')
  await json('undo', '--yes', '--skip-commands')
  expect(read('built.txt')).toBe('built')
  await json('undo', '--yes')
  expect(tree(dir)).toEqual(before)
})

test.each([
  ['cancelling its request', ({ cancellation }) => cancellation.abort()],
  ['closing the connection', ({ client }) => client.close()],
])('%s ends a running command', async (_, stop) => {
  const { dir, connect } = unconfinedProject()
  const client = await connect(['--config', 'mountkeep.json'])
  const cancellation = new AbortController()
  const outcome = exec(client, 'node wait.cjs', { signal: cancellation.signal }).catch((error) => error)
  const pidFile = join(dir, 'pid')
  const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')))
  await stop({ cancellation, client })
  expect(await outcome).toBeInstanceOf(Error)
  await until(() => !isAlive(pid))
})

test('a long command reports progress, and becomes a job before a client would give up', async () => {
  const client = await unconfinedProject().connect(['--config', 'mountkeep.json'])
  const { tools } = await client.listTools()
  expect(tools.find(({ name }) => name === 'exec').description).toContain('After 45000 ms it goes on as a job')
  const controller = new AbortController()
  const reports = []
  const onprogress = (report) => reports.push(report) > 1 && controller.abort()
  await expect(exec(client, [process.execPath, 'wait.cjs'], { onprogress, signal: controller.signal })).rejects.toThrow()
  expect(reports.map(({ progress }) => progress)).toEqual([2, 4])
})

test('a client that waits as long as it does by default gets the job, which goes on', async () => {
  const { connect, read } = unconfinedProject()
  const client = await connect(['--config', 'mountkeep.json'])
  const { isError, content } = await exec(client, [process.execPath, 'wait.cjs'])
  expect(isError).toBeFalsy()
  expect(content[0].text).toMatch(/^Still running.*job/)
  expect(isAlive(Number(read('pid')))).toBe(true)
})

test('--preset offers a shell and a terminal, and --allow-host a proxy', async () => {
  const { tools } = await (await project().connect(['--preset', 'coding', '--allow-host', 'example.test'])).listTools()
  expect(tools.find(({ name }) => name === 'exec')).toMatchObject({
    description: expect.stringMatching(/bash.*proxy/),
    annotations: { openWorldHint: true },
  })
  expect(tools.map(({ name }) => name)).toContain('job_input')
})
