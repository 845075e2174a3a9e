// With `gitignore`, a mount passes over what git does.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { gitIn, repository } from '../support/repository.mjs'
import { codeOf, git, open, populate, scratch, seeded, tree, until } from '../support/scratch.mjs'

const mount = (path, settings) => open({ mounts: [{ name: 'app', path, watch: 'never', ...settings }] })
const inMount = (path) => path.slice('app/'.length)

async function listed(ws) {
  const { entries } = await ws.ls('app', { recursive: true, limit: Infinity })
  return entries.filter(({ type }) => type !== 'directory').map(({ path }) => inMount(path)).toSorted()
}

async function stored(ws) {
  const { id } = await ws.checkpoint()
  return git(ws.store, 'ls-tree', '-r', '--name-only', id, 'app/').split('\n').filter(Boolean).map(inMount).toSorted()
}

const searched = async (ws) => (await ws.grep('x', { limit: Infinity })).matches.map(({ path }) => inMount(path))

test('a mount that is a sub-folder takes the rules above it', async () => {
  const files = { 'a.js': 'x', '.env': 'x', 'node_modules/m/i.js': 'x', 'out/o.js': 'x', 'src/out/kept.js': 'x' }
  const repo = repository({ '.gitignore': 'node_modules/\n.env\n/packages/web/out\n' })
  const ws = await mount(populate(join(repo, 'packages/web'), files))
  for (const look of [listed, stored, searched]) expect(await look(ws)).toEqual(['a.js', 'src/out/kept.js'])
  expect(await codeOf(ws.read('app/../../.gitignore'))).toBe('traversal')
})

test('info/exclude counts, in a worktree too, and `gitignore: false` turns it off', async () => {
  const repo = repository({ a: 'x' })
  const worktree = join(scratch(), 'tree')
  gitIn(repo, 'worktree', 'add', '-q', worktree)
  populate(repo, { '.git/info/exclude': '.venv\n' })
  for (const dir of [repo, worktree]) {
    populate(dir, { '.venv/lib.py': 'x' })
    expect(await stored(await mount(dir))).toEqual(['a'])
    expect(await stored(await mount(dir, { gitignore: false }))).toEqual(['.venv/lib.py', 'a'])
  }
})

test("a submodule has its own rules and its own index, and not its parent's", async () => {
  const inner = repository({ '.gitignore': '*.gen\n', 'forced.gen': 'x', 'a.log': 'x' }, { forced: ['forced.gen'] })
  const repo = repository({ '.gitignore': '*.log\n' })
  gitIn(repo, 'submodule', 'add', '-q', inner, 'sub')
  populate(repo, { '.git/modules/sub/info/exclude': 'local\n', 'sub/local': 'x', 'sub/new.gen': 'x', 'sub/b.log': 'x' })
  const own = ['.gitignore', 'a.log', 'b.log', 'forced.gen']
  expect(await listed(await mount(repo))).toEqual(['.gitignore', '.gitmodules', ...own.map((name) => `sub/${name}`)])
  expect(await listed(await mount(join(repo, 'sub')))).toEqual(own)
})

test('a file that git tracks is an ordinary file, whatever .gitignore says', async () => {
  const files = { '.gitignore': 'lib/\n', 'src/lib/u.js': 'x', 'src/lib/built.js': 'x' }
  const repo = repository(files, { forced: ['src/lib/u.js'] })
  const ws = await open({ mounts: [{ name: 'app', path: repo }], commands: { allow: 'any', sandbox: 'none' } })
  expect(await searched(ws)).toEqual(['src/lib/u.js'])

  const fork = await ws.fork()
  expect(Object.keys(tree(fork.directories.app))).toEqual(['.gitignore', 'src/lib/u.js'])
  expect(await searched(fork)).toEqual(['src/lib/u.js'])

  const run = await ws.startRun()
  await run.exec(['node', '-e', 'fs.writeFileSync("src/lib/u.js", "changed")'])
  await run.undo()
  expect(fs.readFileSync(join(repo, 'src/lib/u.js'), 'utf8')).toBe('x')
})

test("the mount's own `ignore` still outranks the index", async () => {
  expect(await listed(await mount(repository({ a: 'x', 'vendor/v': 'x' }), { ignore: ['vendor/'] }))).toEqual(['a'])
})

test('a mount whose root is ignored was named', async () => {
  const repo = repository({ '.gitignore': 'data/\n*.csv\n', 'data/set/a.csv': 'x', 'data/set/.gitignore': 'b', 'data/set/b': 'x' })
  expect(await listed(await mount(join(repo, 'data/set')))).toEqual(['.gitignore', 'a.csv'])
})

test.for(['never', 'always'])('a forced add and a new rule outside the mount count at once (watch: %s)', async (watch) => {
  const repo = repository({ '.gitignore': '*.gen\n', 'web/a': 'x', 'web/b.gen': 'x' })
  populate(repo, { 'web/c.tmp': 'x' })
  const ws = await mount(join(repo, 'web'), { watch })
  expect(await stored(ws)).toEqual(['a', 'c.tmp'])
  const before = await ws.checkpoint()
  expect(await searched(ws)).toEqual(['a', 'c.tmp'])

  gitIn(repo, 'add', '-f', 'web/b.gen')
  expect(await searched(ws)).toEqual(['a', 'b.gen', 'c.tmp'])
  expect(await stored(ws)).toEqual(['a', 'b.gen', 'c.tmp'])
  populate(repo, { '.git/info/exclude': '*.tmp\n' })
  expect(await searched(ws)).toEqual(['a', 'b.gen'])

  // It came to light, and was not created, so going back must not remove it.
  await ws.restore(before.id)
  expect(fs.existsSync(join(repo, 'web/b.gen'))).toBe(true)
})

test('an index that cannot be read gives a warning', async () => {
  const repo = populate(repository({ a: 'x' }), { '.git/index': 'DIRC and then nothing of use' })
  const ws = await mount(repo)
  const warnings = []
  ws.on('warning', ({ message }) => warnings.push(message))
  expect(await stored(ws)).toEqual(['a'])
  await until(() => warnings.length > 0)
  expect(warnings[0]).toMatch(/index cannot be read.*git status/)
})

test('a glob that names an ignored file or folder finds it', async () => {
  const ws = await mount(repository({ '.gitignore': 'dist\n', 'dist/a.js': 'x', 'dist/b.js': 'x' }))
  expect((await ws.glob('app/dist/a.js')).paths).toEqual(['app/dist/a.js'])
  expect((await ws.glob('dist/*.js', { path: 'app' })).paths).toEqual(['app/dist/a.js', 'app/dist/b.js'])
  expect((await ws.grep('x', { glob: 'dist/a.js' })).matches).toHaveLength(1)
  expect((await ws.glob('**/*.js')).paths).toEqual([])
})

const FOLDERS = ['src', 'lib', 'out', 'a b']
const NAMES = ['a.js', 'b.log', 'c.txt', '.env', 'Makefile']
const LINES = ['*.log', '!b.log', 'lib/', '/out', 'out/*', '!out/src/', '**/lib/*.js', '.env', '*', '!*/', '!*.js', 'src/**', 'c.*', 'a b/', '/[a-c].*']
const ROUNDS = Number(process.env.MOUNTKEEP_REPOSITORIES ?? 40)

test.for(Array.from({ length: ROUNDS }, (_, seed) => seed))('a listing equals `git ls-files` (seed %i)', async (seed) => {
  const random = seeded(seed)
  const some = (most, item) => Array.from({ length: 1 + random.int(most) }, item)
  const folder = () => Array.from({ length: random.int(4) }, () => `${random.pick(FOLDERS)}/`).join('')
  const rules = () => some(4, () => random.pick(LINES)).join(random.pick(['\n', '\r\n']))
  const files = () => Object.fromEntries(some(40, () => [folder() + random.pick(NAMES), 'x']))

  const first = { ...files(), ...Object.fromEntries(some(4, () => [`${folder()}.gitignore`, rules()])) }
  const forced = Object.keys(first).filter(() => random() < 0.15)
  const repo = repository(first, { forced, init: random() < 0.2 ? ['--object-format=sha256'] : [] })
  const top = random() < 0.4 ? join(scratch(), 'tree') : repo
  if (top !== repo) gitIn(repo, 'worktree', 'add', '-q', top)
  populate(repo, { '.git/info/exclude': random() < 0.6 ? rules() : '' })
  populate(top, files())
  gitIn(top, 'update-index', random.pick(['--index-version=2', '--index-version=4', '--split-index']))

  const isIgnored = (name) => {
    try {
      return gitIn(top, 'check-ignore', '--no-index', name) !== ''
    } catch {
      return false
    }
  }
  const subfolders = FOLDERS.filter((name) => fs.existsSync(join(top, name)) && !isIgnored(name))
  for (const dir of [top, ...subfolders.map((name) => join(top, name))]) {
    const byGit = gitIn(dir, 'ls-files', '-z', '-co', '--exclude-standard').split('\0').filter(Boolean).toSorted()
    const ws = await mount(dir)
    expect(await listed(ws), dir).toEqual(byGit)
    expect(await stored(ws), dir).toEqual(byGit)
  }
})
