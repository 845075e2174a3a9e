// Each example, run as a reader would run it.

import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { offline } from './support/claude.mjs'
import { sandboxed } from './support/platform.mjs'
import { PACKAGE, scratch, tree } from './support/scratch.mjs'

/** Runs an example, which must succeed, print no secret and leave no file behind. */
async function outputOf(example) {
  const temporary = scratch()
  const env = { ...process.env, TMPDIR: temporary, TEMP: temporary, XDG_STATE_HOME: temporary }
  const { stdout } = await promisify(execFile)(process.execPath, [`examples/${example}.mjs`], { cwd: PACKAGE, env })
  expect(stdout).not.toContain('s3cret')
  expect(readdirSync(temporary)).toEqual([])
  return stdout
}

test("the README's first example changes a file, ends its run and undoes it", async () => {
  const [, example] = /```ts\n([^]*?)```/.exec(readFileSync(join(PACKAGE, 'README.md'), 'utf8'))
  const project = scratch({ 'a.txt': 'old\n' })
  const script = `
    import { scriptedModel } from './examples/support/scripted-model.mjs'
    const model = scriptedModel([['edit', { path: 'a.txt', oldString: 'old', newString: 'new' }]])
    const prompt = 'Go.'
    process.chdir(${JSON.stringify(project)})
    ${example}
    console.log('ended:', 'endedAt' in await run.summary())`
  const options = { cwd: PACKAGE, env: { ...process.env, XDG_STATE_HOME: scratch() } }
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], options)
  expect(stdout).toMatch(/\+new[^]*ended: true/)
  expect(tree(project)).toEqual({ 'a.txt': 'old\n' })
})

test('config-files versions two files and not the secret beside them', async () => {
  const output = await outputOf('config-files')
  expect(output).toContain('Held: config/agents.json, config/settings.json\n')
  expect(output).toContain('Reading the credentials: outside_include\n')
  expect(output).toContain('+{ "reviewer": false }')
  expect(output).toContain('Restored: config/agents.json, config/settings.json\n')
})

test("coding-turn runs only what is approved, and its undo keeps a person's line", async () => {
  const output = await outputOf('coding-turn')
  expect(output).toMatch(/delete: denied[^]*\+ {2}return a \+ b[^]*edit: approved/)
  expect(output).toContain('The turn: 1 modified\n')
  expect(output).toMatch(/After undo:[^]*return a - b[^]*Added by a person/)
})

test('openai-turn shows two edits of one file, lands both and undoes them', async () => {
  const output = await outputOf('openai-turn')
  expect(output).toMatch(/\+\/\/ Adds\.[^]*Approved[^]*\+ {2}return a \+ b[^]*Approved/)
  expect(output).toMatch(/After the turn:\n\/\/ Adds\.[^]*a \+ b[^]*After undo:\n\/\/ TODO[^]*a - b/)
})

test('parallel-forks merges two agents and reports the third', async () => {
  const output = await outputOf('parallel-forks')
  expect(output).toContain('Before any merge:\nport = 80\nhost = localhost\nworkers = 1\n')
  expect(output).toContain('tls: merged\nscale: merged\nproxy: in conflict\n')
  expect(output).toContain('After the merges:\nport = 443\nhost = localhost\nworkers = 8\n')
})

sandboxed('read-only-reviewer runs a command, and changes nothing by command or by tool', async () => {
  const output = await outputOf('read-only-reviewer')
  expect(output).toMatch(/^The check, under (?!none).*\n1:.*TODO: add\n.*sum\.js/)
  expect(output).toContain('Running rm: command_not_allowed\nEditing: read_only\nFiles changed: 0\n')
})

sandboxed('approve-by-diff merges one command and rejects another', async () => {
  expect(await outputOf('approve-by-diff')).toMatch(/\+hello\n\nMerged[^]*-Keep me\.\n\nRejected[^]*has app\/greeting.txt and app\/notes.txt/)
})

test('claude-hooks is refused a secret, and its undo brings back what Bash removed', async (ctx) => {
  expect(await offline(ctx, 'examples/claude-hooks.mjs')).toBe(
    'Refused: Read\ndeleted app/notes.txt\nmodified app/sum.js\nAfter undo: .env, notes.txt, sum.js\n',
  )
})

for (const example of ['mastra-turn', 'deepagents-turn']) {
  sandboxed(`${example} runs a command and edits, and undoes both`, async () => {
    const output = await outputOf(example)
    expect(output).toContain('After the turn: AGENTS.md greeting.old greeting.txt: hello\n')
    expect(output).toContain('After undo: AGENTS.md greeting.txt: helo\n')
  })
}
