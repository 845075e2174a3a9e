// Committing runs' lines to the project's own repository, checked with stock git.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { posix } from '../support/platform.mjs'
import { gitIn, repository } from '../support/repository.mjs'
import { codeOf, errorOf, inChild, open, populate, scratch } from '../support/scratch.mjs'

const author = { name: 'Ada', email: 'ada@example.invalid' }
const AS = { message: 'the work', author }

/** Thirty numbered lines, with those given replaced. */
const page = (changed = {}) => Array.from({ length: 30 }, (_, i) => `${changed[i + 1] ?? `line ${i + 1}`}\n`).join('')

beforeEach(() => {
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null').stubEnv('GIT_CONFIG_NOSYSTEM', '1').stubEnv('EMAIL', undefined)
})
afterEach(() => void vi.unstubAllEnvs())

/** A workspace and a run on `dir`, with a person's hands on it. */
async function on(dir, { path = dir, ...config } = {}) {
  const ws = await open({ mounts: [{ name: 'work', path, watch: 'never' }], ...config })
  const git = (...args) => gitIn(dir, ...args)
  return {
    dir,
    ws,
    git,
    run: await ws.startRun(),
    put: (name, content) => void populate(dir, { [name]: content }),
    get: (name) => fs.readFileSync(join(dir, name), 'utf8'),
    head: () => git('rev-parse', 'HEAD').trim(),
    status: () => git('status', '--porcelain'),
    committed: (name) => git('show', `HEAD:${name}`),
    staged: (name) => git('show', `:${name}`),
  }
}
const project = (files = { a: page() }, config = {}) => on(repository(files), config)
const change = (run, line, text, name = 'a') => run.edit(`work/${name}`, `line ${line}\n`, `${text}\n`)

test("takes only the runs' lines, and leaves a person's staged and unstaged ones so", async () => {
  const { ws, run, git, put, get, dir, head, committed, staged, status } = await project({ a: page(), b: 'b\n' })
  const parent = head()
  put('a', page({ 1: 'staged' }))
  put('b', 'staged\n')
  git('add', '-A')
  put('a', page({ 1: 'staged', 8: 'unstaged' }))
  await change(run, 15, 'first')
  await change(await ws.startRun(), 22, 'another run')
  const second = await ws.startRun()
  await change(second, 29, 'second')
  const onDisk = () => [get('a'), fs.statSync(join(dir, 'a'), { bigint: true }).mtimeNs]
  const before = onDisk()

  const result = await (await ws.openRuns([second.id, run.id])).commit(AS)
  expect(result).toMatchObject({ commit: head(), conflicts: [], changes: [{ path: 'work/a', kind: 'modified' }] })
  expect(git('log', '-1', '--format=%P|%an|%ae|%cn|%B').trim()).toBe(`${parent}|Ada|ada@example.invalid|Ada|the work`)
  expect([committed('a'), committed('b')]).toEqual([page({ 15: 'first', 29: 'second' }), 'b\n'])
  expect([staged('a'), staged('b')]).toEqual([page({ 1: 'staged', 15: 'first', 29: 'second' }), 'staged\n'])
  expect(status()).toBe('MM a\nM  b\n')
  expect(onDisk()).toEqual(before)
  expect(git('cat-file', '--batch-all-objects', '--batch')).not.toContain('unstaged')
  git('fsck', '--strict')
})

test('a second commit has nothing, and a third has what the run did since', async () => {
  const { run, head, committed, status } = await project()
  expect(await run.commit(AS)).toMatchObject({ changes: [], conflicts: [] })
  await change(run, 2, 'once')
  await run.write('work/new', 'new\n')
  const { commit } = await run.commit(AS)
  const again = await run.commit(AS)
  expect([again.commit, again.changes, again.conflicts, head()]).toEqual([undefined, [], [], commit])
  await run.edit('work/a', 'once', 'twice')
  await run.write('work/new', 'newer\n')
  expect((await run.commit(AS)).conflicts).toEqual([])
  expect([committed('a'), committed('new'), status()]).toEqual([page({ 2: 'twice' }), 'newer\n', ''])
})

test('a run may take back a line that has been committed', async () => {
  const { run, put, committed } = await project()
  put('a', page({ 1: 'unstaged' }))
  await change(run, 10, 'brief')
  await run.commit(AS)
  await run.edit('work/a', 'brief', 'line 10')
  await change(run, 20, 'stays')
  await run.commit(AS)
  expect(committed('a')).toBe(page({ 20: 'stays' }))
})

test("a run that takes a person's line out and puts it back has not written it", async () => {
  const { run, put, committed } = await project()
  put('a', page({ 1: 'unstaged' }))
  await run.write('work/a', page())
  await run.write('work/a', page({ 1: 'unstaged', 20: 'ours' }))
  await run.commit(AS)
  expect(committed('a')).toBe(page({ 20: 'ours' }))
})

test('leaves out what is undone, and takes the rest by `hunks` and `only`', async () => {
  const { run, committed, status } = await project({ a: page(), b: 'b\n', c: 'c\n' })
  await run.write('work/a', page({ 2: 'x', 15: 'y', 28: 'z' }))
  await run.write('work/b', 'B\n')
  await run.write('work/c', 'C\n')
  const [x, y] = (await run.diff({ hunks: true }))[0].hunks.map(({ id }) => id)
  await run.undo({ hunks: [y] })
  await run.undo({ only: ['work/c'] })
  await run.commit({ ...AS, hunks: [x] })
  expect(['a', 'b'].map(committed)).toEqual([page({ 2: 'x' }), 'b\n'])
  await run.commit({ ...AS, only: ['work/b'] })
  expect(['a', 'b'].map(committed)).toEqual([page({ 2: 'x' }), 'B\n'])
  await run.commit(AS)
  expect([committed('a'), committed('c'), status()]).toEqual([page({ 2: 'x', 28: 'z' }), 'c\n', ''])
  expect(await codeOf(run.commit({ ...AS, hunks: ['0'.repeat(24)] }))).toBe('stale')
})

test("a change to a person's uncommitted line is a conflict, until it is resolved", async () => {
  const { run, put, head, committed, status } = await project()
  const before = head()
  put('a', page({ 5: 'theirs' }))
  await run.edit('work/a', 'theirs', 'ours')
  await run.write('work/clean', 'clean\n')
  const result = await run.commit(AS)
  expect([result.commit, result.conflicts.map(({ path }) => path)]).toEqual([undefined, ['work/a']])
  expect([head(), status()]).toEqual([before, ' M a\n?? clean\n'])
  await run.commit({ ...AS, resolutions: { 'work/a': page({ 5: 'settled' }) } })
  expect(['a', 'clean'].map(committed)).toEqual([page({ 5: 'settled' }), 'clean\n'])
})

test('a staged change to the same line is a conflict', async () => {
  const { run, put, git, staged } = await project()
  put('a', page({ 5: 'staged' }))
  git('add', 'a')
  put('a', page())
  await change(run, 5, 'ours')
  const result = await run.commit(AS)
  expect([result.commit, result.conflicts.length, staged('a')]).toEqual([undefined, 1, page({ 5: 'staged' })])
})

test('a person may have staged the whole file, or only its name', async () => {
  const { run, put, git, committed, staged, status } = await project()
  await change(run, 5, 'ours')
  await run.write('work/new', 'new\n')
  put('a', page({ 5: 'ours, improved' }))
  git('add', 'a')
  git('add', '--intent-to-add', 'new')
  expect((await run.commit(AS)).conflicts).toEqual([])
  expect([committed('a'), staged('a'), status()]).toEqual([page({ 5: 'ours' }), page({ 5: 'ours, improved' }), 'M  a\n'])
})

test('a dry run writes nothing, and its hashes guard the commit', async () => {
  const { run, put, git, committed } = await project()
  await change(run, 5, 'ours')
  const state = () => git('count-objects') + git('rev-parse', 'HEAD') + git('ls-files', '--stage')
  const before = state()
  const preview = await run.commit({ ...AS, dryRun: true })
  expect([preview.commit, state()]).toEqual([undefined, before])
  expect(JSON.stringify(preview.diffs)).toContain('+ours')
  put('a', page({ 20: 'theirs' }))
  git('commit', '-qam', 'theirs')
  expect(await codeOf(run.commit({ ...AS, ifHashes: preview.before }))).toBe('stale')
  const second = await run.commit({ ...AS, dryRun: true })
  await change(run, 10, 'unseen')
  expect(await codeOf(run.commit({ ...AS, ifHashes: second.before }))).toBe('stale')
  await run.commit({ ...AS, ifHashes: (await run.commit({ ...AS, dryRun: true })).before })
  expect(committed('a')).toBe(page({ 5: 'ours', 10: 'unseen', 20: 'theirs' }))
})

posix('takes every kind of change, under any name', async () => {
  const { run, put, dir, git, status } = await project({ gone: 'x', tool: 'x', swap: 'x', 'folder/in': 'x' })
  await run.expectChanges('key')
  for (const name of ['gone', 'swap', 'folder']) fs.rmSync(join(dir, name), { recursive: true })
  fs.chmodSync(join(dir, 'tool'), 0o755)
  populate(dir, { link: { link: 'tool' }, 'swap/in': 'y', folder: 'y', binary: Buffer.from([0, 13, 10, 255]) })
  for (const name of [':(glob)*', '-n', 'a "é"']) put(name, name)
  await run.claimChanges('key')
  expect((await run.commit(AS)).conflicts).toEqual([])
  expect(status()).toBe('')
  expect(git('ls-tree', '--format=%(objectmode)', 'HEAD', 'link', 'tool')).toBe('120000\n100755\n')
})

test.for(['committed', 'staged'])("a new file does not push a person's %s one out of its way", async (kind) => {
  const { run, dir, put, git } = await project(kind === 'committed' ? { spot: 'x' } : {})
  put('spot', 'x')
  git('add', 'spot')
  fs.rmSync(join(dir, 'spot'))
  await run.write('work/spot/in', 'y')
  const branch = kind === 'committed' ? 'side' : undefined
  expect((await run.commit({ ...AS, branch })).conflicts).toMatchObject([{ path: 'work/spot/in' }])
})

test('works in a worktree, from a sub-folder, whatever repository the environment names', async () => {
  const main = repository({ 'sub/a': page(), other: 'x' })
  const linked = join(scratch(), 'linked')
  gitIn(main, 'worktree', 'add', '-q', '-b', 'side', linked)
  const { run, committed, status } = await on(linked, { path: join(linked, 'sub') })
  await change(run, 5, 'ours')
  vi.stubEnv('GIT_DIR', join(main, '.git'))
  expect(await codeOf(run.commit({ ...AS, branch: 'main' }))).toBe('conflict')
  await run.commit(AS)
  expect([committed('sub/a'), status()]).toEqual([page({ 5: 'ours' }), ''])
  expect([gitIn(main, 'show', 'HEAD:sub/a'), gitIn(main, 'status', '--porcelain')]).toEqual([page(), ''])
})

test.for(['eol', 'autocrlf', 'neither'])('line ends are stored as git would, with %s', async (setting) => {
  const crlf = (text) => text.replaceAll('\n', '\r\n')
  const stored = setting === 'neither' ? crlf : (text) => text
  const { run, put, git, committed } = await project({ a: stored(page()), '.gitattributes': setting === 'eol' ? 'a text eol=crlf\nnew text\n' : '' })
  git('config', 'core.autocrlf', String(setting === 'autocrlf'))
  put('a', crlf(page({ 1: 'unstaged' })))
  await run.edit('work/a', 'line 15', 'ours')
  await run.writeBinary('work/new', Buffer.from(crlf('new\n')))
  await run.commit(AS)
  expect(['a', 'new'].map(committed)).toEqual([stored(page({ 15: 'ours' })), stored('new\n')])
  expect(git('cat-file', '--batch-all-objects', '--batch')).not.toContain('unstaged')
})

posix('a clean filter is applied', async () => {
  const { run, put, git, committed } = await project({ a: page().toUpperCase(), '.gitattributes': 'a filter=upper\n' })
  git('config', 'filter.upper.clean', 'tr a-z A-Z')
  put('a', page({ 1: 'unstaged' }))
  await change(run, 15, 'ours')
  await run.commit(AS)
  expect(committed('a')).toBe(page({ 15: 'ours' }).toUpperCase())
})

posix.for(['a', 'b'])("under `writableGit`, the repository's own filter for %s is not run", async (filtered) => {
  const files = { a: page(), b: 'b', '.gitattributes': `${filtered} filter=own\n` }
  const { run, git, dir } = await project(files, { commands: { allow: 'any', sandbox: 'none', writableGit: true } })
  const sign = join(scratch(), 'ran')
  // Whenever git writes the index, it reads each file that is no older than the index, through its filter.
  const later = new Date(Date.now() + 60_000)
  fs.utimesSync(join(dir, 'b'), later, later)
  git('add', 'b')
  git('config', 'filter.own.clean', `touch ${sign}; cat`)
  await change(run, 15, 'ours')
  expect([await codeOf(run.commit(AS)), fs.existsSync(sign)]).toEqual(['command_not_allowed', false])
})

posix('runs no hook', async () => {
  const { run, dir, git } = await project()
  const sign = join(scratch(), 'ran')
  const hook = { content: `#!/bin/sh\necho $0 >> ${sign}\n`, mode: 0o755 }
  const names = ['pre-commit', 'commit-msg', 'post-commit', 'reference-transaction', 'post-index-change', 'monitor']
  populate(join(dir, '.git/hooks'), Object.fromEntries(names.map((name) => [name, hook])))
  git('config', 'core.fsmonitor', join(dir, '.git/hooks/monitor'))
  await change(run, 5, 'ours')
  expect((await run.commit(AS)).commit).toBeDefined()
  expect(fs.existsSync(sign)).toBe(false)
})

test('`branch` is made, then extended, and HEAD and the index stay', async () => {
  const { ws, run, git, head, status } = await project()
  const before = head()
  await change(run, 5, 'first')
  const first = await run.commit({ ...AS, branch: 'agent/work' })
  const next = await ws.startRun()
  await change(next, 20, 'second')
  const second = await next.commit({ ...AS, branch: 'agent/work' })
  expect(git('rev-list', 'agent/work')).toBe(`${second.commit}\n${first.commit}\n${before}\n`)
  expect([git('show', 'agent/work:a'), head(), status()]).toEqual([page({ 5: 'first', 20: 'second' }), before, ' M a\n'])
  await (await ws.openRuns([run.id, next.id])).commit({ ...AS, branch: 'main' })
  expect(status()).toBe('')
})

test('a detached HEAD moves, and no branch does', async () => {
  const { run, git, head, status } = await project()
  const before = head()
  git('checkout', '-q', '--detach')
  await change(run, 5, 'ours')
  expect([(await run.commit(AS)).commit, status(), git('rev-parse', 'main').trim()]).toEqual([head(), '', before])
})

test.for(['sha1', 'sha256'])('makes the first commit of a %s repository, and the next', async (format) => {
  const { run, git, status } = await on(scratch({ theirs: 'x' }))
  git('init', '-q', '-b', 'main', `--object-format=${format}`)
  await run.write('work/a', 'a\n')
  await run.write('work/b', 'b\n')
  await run.commit(AS)
  await run.delete('work/b')
  await run.commit(AS)
  expect([git('rev-list', '--count', 'main'), git('ls-tree', '--name-only', 'main'), status()]).toEqual(['2\n', 'a\n', '?? theirs\n'])
})

test('changes in several repositories need `mount`, and those in none are refused', async () => {
  const dirs = { one: repository({}), two: repository({}), none: scratch() }
  const ws = await open({ mounts: Object.entries(dirs).map(([name, path]) => ({ name, path, watch: 'never' })) })
  const run = await ws.startRun()
  for (const name of Object.keys(dirs)) await run.write(`${name}/${name}.txt`, name)
  expect((await errorOf(run.commit(AS))).message).toMatch(/several repositories/)
  expect((await errorOf(run.commit({ ...AS, mount: 'none' }))).message).toMatch(/no git repository/)
  expect(await codeOf(run.commit({ ...AS, mount: 'unknown' }))).not.toBe('ok')
  await run.commit({ ...AS, mount: 'two' })
  expect([dirs.one, dirs.two].map((dir) => gitIn(dir, 'ls-tree', '--name-only', 'HEAD'))).toEqual(['', 'two.txt\n'])
})

test('a file that git ignores is passed over, unless git tracks it', async () => {
  const { run, git, committed } = await on(repository({ '.gitignore': '*.log\n', 'kept.log': 'x' }, { forced: ['kept.log'] }))
  for (const name of ['new.log', 'kept.log']) await run.write(`work/${name}`, 'y')
  expect((await run.commit(AS)).passedOver).toMatchObject([{ reason: 'ignored' }])
  expect([git('ls-tree', '--name-only', 'HEAD'), committed('kept.log')]).toEqual(['.gitignore\nkept.log\n', 'y'])
})

test('a message and an author stay text, and unfit ones are refused', async () => {
  const { run, git } = await project()
  await change(run, 5, 'ours')
  const unfit = [
    ...[' ', 'a\0b'].map((message) => ({ message })),
    ...['', 'a\nb', 'a <b>'].map((name) => ({ author: { ...author, name } })),
    ...['--force', 'a..b', 'a b', '@{-1}', ''].map((branch) => ({ branch })),
  ]
  for (const options of unfit) expect([options, await codeOf(run.commit({ ...AS, ...options }))]).toEqual([options, 'invalid_argument'])
  const message = '--amend $(true) `true`\n\n# é stays'
  await run.commit({ message, author: { ...author, name: '--Zoë $HOME' } })
  expect(git('log', '-1', '--format=%an|%B').trim()).toBe(`--Zoë $HOME|${message}`)
})

test("the author is by default git's own", async () => {
  const { run, git } = await project()
  await change(run, 5, 'ours')
  git('config', 'user.useConfigOnly', 'true')
  expect(await codeOf(run.commit({ message: 'm' }))).toBe('invalid_config')
  git('config', 'user.name', 'Grace')
  git('config', 'user.email', 'grace@example.invalid')
  await run.commit({ message: 'm' })
  await change(run, 20, 'more')
  await run.commit(AS)
  expect(git('log', '-2', '--format=%an %cn')).toBe('Ada Grace\nGrace Grace\n')
})

test('waits for no git that is at work, and joins no merge', async () => {
  const { run, put, dir, head } = await project()
  await change(run, 5, 'ours')
  for (const [name, code] of [['.git/index.lock', 'changed'], ['.git/MERGE_HEAD', 'conflict'], ['.git/refs/heads/main.lock', 'io']]) {
    put(name, head())
    expect(await codeOf(run.commit(AS))).toBe(code)
    fs.rmSync(join(dir, name))
    expect(gitIn(dir, 'status', '--porcelain')).toBe(' M a\n')
  }
  expect((await run.commit(AS)).commit).toBe(head())
})

test('without git it is command_not_found', async () => {
  const input = { mounts: [{ name: 'work', path: repository({}) }], store: join(scratch(), 'store') }
  const script = `
    const ws = await Workspace.open(input)
    const run = await ws.startRun()
    await run.write('work/a', 'a')
    return [await codeOf(run.commit({ message: 'm' })), await codeOf(ws.push('none')), await codeOf(ws.pull('none'))]`
  expect(await inChild(script, { input, env: { PATH: scratch() } })).toEqual(Array(3).fill('command_not_found'))
})

test('a conversation that rewrote its own line, beside a person, is committed again and again', async () => {
  const { ws, run, put, committed } = await project()
  const commit = async () => (await ws.openRuns([run.id])).commit(AS)
  await change(run, 5, 'first')
  put('a', page({ 5: 'first', 20: 'person' }))
  await run.edit('work/a', 'first', 'second')
  await commit()
  expect(await commit()).toMatchObject({ changes: [], conflicts: [] })
  await run.edit('work/a', 'second', 'third')
  await commit()
  expect(committed('a')).toBe(page({ 5: 'third' }))
})

test('the latest commit can be taken back, and what a person has staged stays staged', async () => {
  const { ws, run, git, put, get, head, staged } = await project()
  const parent = head()
  await change(run, 5, 'ours')
  const first = await run.commit(AS)
  await run.write('work/new', 'new\n')
  const second = await run.commit(AS)
  const back = ({ commit }) => ws.uncommit(commit, { path: 'work/a' })
  expect(await codeOf(back(first))).toBe('stale')
  await back(second)
  put('a', page({ 5: 'on ours' }))
  git('add', 'a')
  expect([await codeOf(back(first)), head()]).toEqual(['conflict', first.commit])
  put('a', page({ 5: 'ours', 20: 'staged' }))
  git('add', 'a')
  await back(first)
  expect([head(), staged('a'), get('a')]).toEqual([parent, page({ 20: 'staged' }), page({ 5: 'ours', 20: 'staged' })])
  expect(git('status', '--porcelain')).toBe('MM a\n?? new\n')
})

posix('commits nothing where git cannot tell which files are ignored', async () => {
  const { dir, run, head } = await project({ '.gitignore': 'secret.log\n' })
  const before = head()
  await run.write('work/d/x.txt', 'x\n')
  await run.write('work/secret.log', 'secret\n')
  fs.renameSync(join(dir, 'd'), join(dir, 'e'))
  fs.symlinkSync('e', join(dir, 'd'))
  expect([(await errorOf(run.commit(AS))).message, head()]).toEqual([expect.stringContaining('symbolic link'), before])
})

test("uncommit does not take a shallow clone's oldest commit for the first", async () => {
  const origin = await project()
  await change(origin.run, 5, 'ours')
  const { commit } = await origin.run.commit(AS)
  const dir = scratch()
  gitIn(dir, 'clone', '--quiet', '--depth=1', '--no-local', origin.dir, '.')
  const { ws, head } = await on(dir)
  expect([await codeOf(ws.uncommit(commit, { path: 'work/a' })), head()]).toEqual(['not_found', commit])
})

posix('a link to another repository leads neither commit nor uncommit into it', async () => {
  const other = await project({ x: 'x\n' })
  const before = other.head()
  const { dir, ws, run } = await project({ 'd/x': 'x\n' })
  await run.write('work/d/x', 'ours\n')
  fs.rmSync(join(dir, 'd'), { recursive: true })
  fs.symlinkSync(other.dir, join(dir, 'd'))
  await codeOf(run.commit(AS))
  expect(other.head()).toBe(before)
  expect([await codeOf(ws.uncommit(before, { path: 'work/d/x' })), other.head()]).toEqual(['stale', before])
})
