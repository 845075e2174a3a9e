// A model's working day beside a person, through `callTool` alone and as an ordinary user.

import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect } from 'vitest'
import { gitIn } from '../support/repository.mjs'
import { giveAway, inChild, PACKAGE, tree } from '../support/scratch.mjs'
import { npmRegistry, pythonIndex } from './registries.mjs'
import { confined as test, visibleScratch } from './support.mjs'

const json = (value) => `${JSON.stringify(value, null, 2)}\n`

const PROJECT = {
  '.gitignore': 'node_modules/\n.venv/\n__pycache__/\n.env\n',
  '.env': 'KEY=secret\n',
  'package.json': json({ private: true }),
  'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
  'packages/sum/package.json': json({ name: 'sum', version: '1.0.0', type: 'module', exports: './index.js' }),
  'packages/sum/index.js': 'export const sum = (a,b)=>a+b\n',
  'packages/web/package.json': json({ name: 'web', type: 'module', dependencies: { sum: 'workspace:*' } }),
  'packages/web/sum.test.js': "import { sum } from 'sum'\nimport { expect, test } from 'vitest'\ntest('adds', () => expect(sum(1, 2)).toBe(3))\n",
  'packages/web/index.html': '<h1>The page</h1>\n',
  'api/requirements.txt': 'greeting\n',
  'api/test_api.py': 'import greeting, unittest\nclass Api(unittest.TestCase):\n  def test(self): self.assertEqual(greeting.TEXT, "hello")\n',
  'api/setup_name.py': 'open("name.txt", "w").write(input("Project name? "))\n',
}

test('install, test, format, serve, answer a prompt, use a REPL, and undo it all', { timeout: 400_000 }, async () => {
  const [npm, pypi] = [await npmRegistry(), await pythonIndex()]
  const home = visibleScratch({
    ...Object.fromEntries(Object.entries(PROJECT).map(([path, content]) => [`app/${path}`, content])),
    '.npmrc': `registry=${npm.url}/\nupdate-notifier=false\n`,
    '.config/pip/pip.conf': `[global]\nindex-url = ${pypi.url}/simple/\ndisable-pip-version-check = true\n`,
    'bin/pnpm': { link: '../pnpm/bin/pnpm.cjs' },
  })
  const dir = join(home, 'app')
  fs.cpSync(join(PACKAGE, 'node_modules/pnpm'), join(home, 'pnpm'), { recursive: true })
  gitIn(dir, 'init', '-q')
  gitIn(dir, 'add', '-A')
  gitIn(dir, 'commit', '-qm', 'Start')
  giveAway(home)
  const before = tree(dir, 'hex')

  const settings = Object.keys(process.env).filter((name) => /^(npm_|pnpm_|pip_|xdg_)/i.test(name))
  const env = {
    ...Object.fromEntries(settings.map((name) => [name, undefined])),
    HOME: home,
    PATH: `${home}/bin:${dirname(process.execPath)}:/usr/bin:/bin`,
  }
  const config = {
    mounts: [{ name: 'app', path: dir, exclude: ['.env'] }],
    commands: { allow: 'any', preset: 'coding', network: { allow: [npm.host, pypi.host] } },
  }
  const said = await inChild(day, { input: { config, dir }, env, unprivileged: true })

  expect(said).toMatchObject({
    install: expect.stringMatching(/^Exit code 0\.[^]*created app\/pnpm-lock\.yaml/),
    vitest: expect.stringMatching(/^Exit code 0\.[^]*Tests {2}1 passed/),
    format: expect.stringContaining('modified app/packages/sum/index.js'),
    python: expect.stringMatching(/^Exit code 0\.[^]*\nOK/),
    git: expect.stringMatching(/ M packages\/sum\/index\.js[^]*\+export const sum = \(a, b\) => a \+ b/),
    page: expect.stringContaining('<h1>The page</h1>'),
    prompt: expect.stringContaining('Project name?'),
    answered: expect.stringMatching(/^Exit code 0\.[^]*created app\/api\/name\.txt/),
    repl: expect.stringContaining(">>> greeting.TEXT * 2\n'hellohello'"),
    interrupted: expect.stringMatching(/^Still running[^]*KeyboardInterrupt/),
    left: [],
  })
  expect(JSON.stringify(said)).not.toMatch(/\\u001b|sandbox/)
  expect(tree(dir, 'hex')).toEqual({ ...before, '.git/index': expect.any(String), 'notes.md': Buffer.from('mine').toString('hex') })
})

async function day({ Workspace, fs, input }) {
  const ws = await Workspace.open(input.config)
  const said = {}
  let run = await ws.startRun()
  const first = run
  const exec = async (command, more) => (await run.callTool('exec', { command, ...more })).text
  /** Calls a tool until its text has `awaited`. */
  const until = async (awaited, tool, request) => {
    for (let tries = 0; ; tries++) {
      const { text } = await run.callTool(tool, request)
      if (text.includes(awaited) || tries > 200) return text
    }
  }
  const onTerminal = async (command, awaited) => {
    const { id } = (await run.callTool('exec', { command, cwd: 'app/api', terminal: true })).data
    return { id, screen: await until(awaited, 'job_input', { id, waitMs: 100 }) }
  }

  said.install = await exec('pnpm add -D -w vitest vite oxfmt && pnpm install 2>&1 | tail -n 20')
  said.vitest = await exec('cd packages/web && FORCE_COLOR=1 pnpm exec vitest run')
  said.format = await exec('pnpm exec oxfmt packages/sum')
  said.python = await exec('cd api && python3 -m venv .venv && . .venv/bin/activate && pip -q install -r requirements.txt && python -m unittest')
  fs.writeFileSync(`${input.dir}/notes.md`, 'mine')
  said.git = await exec('git status --short && git diff packages')
  const server = (await run.callTool('exec', { command: 'pnpm exec vite --port 3000', cwd: 'app/packages/web', background: true })).data
  await until('localhost:3000', 'job_output', { id: server.id, waitMs: 200 })
  await run.end({ keepJobs: true })

  run = await ws.startRun({ continues: first.id })
  said.page = await exec('curl -sS localhost:3000')
  const asking = await onTerminal('python3 setup_name.py', 'name?')
  said.prompt = asking.screen
  said.answered = (await run.callTool('job_input', { id: asking.id, text: 'day\n', waitMs: 60_000 })).text
  const { id } = await onTerminal('.venv/bin/python', '>>>')
  await run.callTool('job_input', { id, text: 'import greeting\n' })
  await run.callTool('job_input', { id, text: 'greeting.TEXT * 2', keys: ['Enter'] })
  said.repl = await until("'hellohello'\n>>>", 'job_input', { id, waitMs: 100 })
  said.interrupted = await until('KeyboardInterrupt', 'job_input', { id, keys: ['Ctrl-C'], waitMs: 500 })
  await run.end()

  said.left = []
  for (const turn of [run, first]) {
    const { conflicts, uncredited = [], incomplete = [] } = await turn.undo()
    said.left.push(...conflicts, ...uncredited, ...incomplete)
  }
  await ws.close()
  return said
}
