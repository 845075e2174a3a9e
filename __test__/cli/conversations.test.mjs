// Ranges of runs, redo, revert, blame, commit and --patch.

import { execFileSync } from 'node:child_process'
import { describe, expect, test } from 'vitest'
import { hasUtilLinux, project, projectWithRun } from '../support/cli.mjs'
import { populate, tree } from '../support/scratch.mjs'

const ORIGINAL = { 'src/a.txt': 'one\ntwo\nthree\nfour\nfive\n' }
const pathsOf = (changes) => changes.map(({ path }) => path.replace('app/', ''))

/** Each run creates a file named after it. The turns are one conversation, and the others are of none. */
async function projectWithTurns() {
  const made = project()
  await made.host(`
    const runs = [['turn-1'], ['other'], ['turn-2', 'turn-1'], ['turn-3', 'turn-2'], ['z..z']]
    for (const [id, continues] of runs) {
      const run = await ws.startRun({ id, continues })
      await run.write('app/' + id, id + '\\n')
      await run.end()
    }`)
  return made
}

function withRepository(made) {
  const git = (...args) => execFileSync('git', args, { cwd: made.dir, env: made.env, encoding: 'utf8' })
  const now = tree(made.dir)
  git('init', '-qb', 'main')
  git('config', 'user.name', 'Pat')
  git('config', 'user.email', 'pat@example.com')
  populate(made.dir, ORIGINAL)
  git('add', 'src')
  git('commit', '-qm', 'Start')
  populate(made.dir, now)
  return { ...made, git }
}

describe('a range', () => {
  test('keeps to a conversation where there is one, and otherwise goes by start order', async () => {
    const { json } = await projectWithTurns()
    const files = async (...args) => pathsOf(await json('diff', ...args))
    expect(await files('turn-1..turn-2')).toEqual(['turn-1', 'turn-2'])
    expect(await files('turn-2..turn-2')).toEqual(['turn-2'])
    expect(await files('othe..turn-2')).toEqual(['other', 'turn-2'])
    expect(await files('turn-1..')).toEqual(['turn-1', 'turn-2', 'turn-3'])
    expect(await files('turn-3..')).toEqual(['turn-3'])
    expect(await files('other..')).toEqual(['other', 'turn-2', 'turn-3', 'z..z'])
    expect(await files('turn-2', '--conversation')).toEqual(['turn-1', 'turn-2'])
    for (const typed of ['z..z', 'z..z..']) expect(await files(typed)).toEqual(['z..z'])
    expect(await files('turn-3..z..z')).toEqual(['turn-3', 'z..z'])
  })

  test('that is backwards, incomplete or unknown changes nothing', async () => {
    const { dir, cli } = await projectWithTurns()
    const before = tree(dir)
    for (const [args, code, text] of [
      [['turn-3..turn-1'], 1, 'earlier run first'],
      [['turn-1..nope'], 1, 'no run "nope"'],
      [['..turn-2'], 2, '--conversation'],
      [['turn-1..', '--conversation'], 2, 'not a range'],
    ]) {
      expect(await cli('undo', ...args, '--yes')).toMatchObject({ code, stderr: expect.stringContaining(text) })
    }
    expect(tree(dir)).toEqual(before)
  })

  test('is rewound and redone as one version', async () => {
    const { dir, cli, json } = await projectWithTurns()
    const before = tree(dir)
    const count = (await json('log')).versions.length
    expect((await cli('undo', 'turn-2..', '--yes')).stderr).toContain('Undo 2 runs: turn-2, turn-3')
    expect(Object.keys(tree(dir)).sort()).toEqual(['other', 'turn-1', 'z..z'])
    await json('redo', '--yes')
    expect(tree(dir)).toEqual(before)
    expect((await json('log')).versions).toHaveLength(count + 2)
  })
})

describe('redo', () => {
  test('goes back through the undos, the latest first', async () => {
    const { cli, json } = await projectWithTurns()
    for (const id of ['turn-3', 'turn-1']) await json('undo', id, '--yes')
    expect((await cli('redo')).code).toBe(1)
    expect((await cli('redo', '--dry-run')).stdout).toContain('+turn-1')
    expect(pathsOf((await json('redo', '--yes')).changes)).toEqual(['turn-1'])
    expect(pathsOf((await json('redo', '--yes')).changes)).toEqual(['turn-3'])
    expect(await cli('redo', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining('No run is undone') })
  })

  test.each(['turn-1', 'turn-1..'])('finds an undo of a part of %s, and keeps a later edit', async (runs) => {
    const { dir, json, host, read } = await projectWithRun()
    await host(`await (await ws.startRun()).write('app/later.txt', 'x')`)
    await json('undo', runs, '--only', 'src', '--yes')
    populate(dir, { 'src/a.txt': 'one\ntwo\nthree\nfour\nFIVE\n' })
    await json('redo', '--yes')
    expect(read('src/a.txt')).toBe('one\n2\nthree\nfour\nFIVE\n')
  })
})

test('revert takes back one version, once approved', async () => {
  const { dir, cli, json } = await projectWithRun()
  const [{ id }] = (await json('log', 'src/a.txt')).versions
  expect(await cli('revert', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('-2\n+two') })
  expect((await cli('revert', id.slice(0, 12), '--yes')).stdout).toContain('Reverted: 1 file changed')
  expect(tree(dir)).toEqual({ ...ORIGINAL, 'new.txt': 'new\n' })
})

test('blame shows who wrote each line, now or at a version', async () => {
  const { dir, cli, json } = await projectWithRun()
  const first = (await json('log')).versions.at(-1).id
  populate(dir, { 'src/a.txt': 'one\n2\nmine\x1b\n' })
  const { stdout } = await cli('blame', 'src/a.txt')
  expect(stdout).toMatch(/on disk\n  1  one\n.*turn-1 \(tester, "Use digits"\)\n  2  2\n.*on disk\n  3  mine\\x1b\n$/)
  expect((await json('blame', 'src/a.txt'))[1]).toMatchObject({ fromLine: 2, toLine: 2, run: 'turn-1' })
  expect((await cli('blame', 'src/a.txt', '--at', first)).stdout).toMatch(/^.*on disk\n  1  one\n  2  two\n/)
  expect(await cli('blame', 'missing')).toMatchObject({ code: 1, stderr: expect.stringContaining('[not_found]') })
})

describe('commit', () => {
  test("takes the run's lines, and leaves the person's uncommitted", async () => {
    const { dir, cli, git, read } = withRepository(await projectWithRun())
    populate(dir, { 'src/a.txt': 'one\n2\nthree\nfour\nFIVE\n' })
    expect((await cli('commit', '--yes')).code).toBe(2)
    expect((await cli('commit', '-m', 'Digits')).code).toBe(1)
    expect((await cli('commit', '-m', 'Digits', '--dry-run')).stdout).toContain('-two\n+2')
    expect(git('log', '--format=%s')).toBe('Start\n')

    const { stdout } = await cli('commit', '-m', 'Digits', '--yes')
    expect(stdout.split('\n').at(-2)).toBe(
      `Committed: 2 files changed, as commit ${git('rev-parse', 'HEAD').slice(0, 12)}.`,
    )
    expect(git('show', 'HEAD:src/a.txt')).toBe('one\n2\nthree\nfour\nfive\n')
    expect(read('src/a.txt')).toContain('FIVE')
    expect((await cli('commit', '-m', 'Again', '--yes')).stdout).toContain('nothing to commit')
  })

  test('takes a branch, an author, a mount and a part', async () => {
    const { cli, json, git } = withRepository(await projectWithRun())
    const args = [
      'commit',
      'turn-1..',
      '-m',
      'Part',
      '--branch',
      'part',
      '--mount',
      'app',
      '--only',
      'new.txt',
      '--yes',
    ]
    expect((await cli(...args, '--author', 'Nobody')).code).toBe(2)
    await json(...args, '--author', 'A Bot <bot@example.com>')
    expect(git('show', '--name-only', '--format=%an|%ae', 'part')).toBe('A Bot|bot@example.com\n\nnew.txt\n')
    expect(git('log', '--format=%s')).toBe('Start\n')
  })

  test('shows a conflict with the repository, until --prefer settles it', async () => {
    const { dir, cli, json, git } = withRepository(await projectWithRun())
    populate(dir, { 'src/a.txt': 'one\nmine\nthree\nfour\nfive\n' })
    git('commit', '-qam', 'Mine')
    expect(await cli('commit', '-m', 'Digits', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/mine[^]*--prefer/),
    })
    await json('commit', '-m', 'Digits', '--yes', '--prefer', 'incoming')
    expect(git('show', 'HEAD:src/a.txt')).toContain('2')
  })

  test.runIf(hasUtilLinux)('stops if the run writes more while the question stands', async () => {
    const { host, terminal, git } = withRepository(project(ORIGINAL))
    await host(`await (await ws.startRun({ id: 'open' })).edit('app/src/a.txt', 'two', '2')`)
    const { asked, type, ended } = terminal(['commit', '-m', 'Digits'])
    await asked()
    await host(`await (await ws.openRun('open')).edit('app/src/a.txt', 'five', 'unseen')`)
    type('y\n')
    expect((await ended).code).toBe(1)
    expect(git('log', '--format=%s')).toBe('Start\n')
  })
})

describe.runIf(hasUtilLinux)('--patch', () => {
  const GAP = '.\n'.repeat(10)
  const text = (words) => [...words].map((word) => `${word}\n`).join(GAP)

  /** One run has changed each of the three lines of two files to a capital, as three hunks each. */
  async function projectWithHunks() {
    const made = project({ one: text('abc'), two: text('def') })
    await made.host(`
      const run = await ws.startRun()
      await run.write('app/one', ${JSON.stringify(text('ABC'))})
      await run.write('app/two', ${JSON.stringify(text('DEF'))})`)
    const letters = () => (made.read('one') + made.read('two')).replace(/[.\n]/g, '')
    return { ...made, letters }
  }

  /** A terminal keeps what is typed ahead, and hands it over line by line. */
  function answer({ terminal }, args, keys) {
    const { type, ended } = terminal(args, { NO_COLOR: '1' })
    type([...keys].map((key) => `${key}\n`).join(''))
    return ended
  }

  test.each([
    ['ynydy', 0, 'aBcDEF'],
    ['nanyny', 0, 'AbcDeF'],
    ['?xdyqy', 0, 'ABCdEF'],
    ['aan', 1, 'ABCDEF'],
    ['q', 1, 'ABCDEF'],
  ])('undo, answered %s', async (keys, code, letters) => {
    const made = await projectWithHunks()
    expect(await answer(made, ['undo', '--patch'], keys)).toMatchObject({
      code,
      screen: expect.stringContaining('-a\r\n+A'),
    })
    expect(made.letters()).toBe(letters)
  })

  test('undo offers what is left, and redo what is undone', async () => {
    const made = await projectWithHunks()
    await answer(made, ['undo', '-p', '--yes', '--only', 'two'], 'ynn')
    expect((await answer(made, ['undo', '-p', '--yes', '--only', 'two'], 'ny')).screen).toContain('(2/2)')
    expect(made.letters()).toBe('ABCdEf')
    await answer(made, ['redo', '-p', '--yes'], 'ny')
    expect(made.letters()).toBe('ABCdEF')
  })

  test('commit takes the chosen hunks', async () => {
    const made = withRepository(await projectWithRun())
    expect((await answer(made, ['commit', '-p', '-m', 'Digits'], 'nyy')).code).toBe(0)
    expect(made.git('show', '--name-only', '--format=')).toBe('src/a.txt\n')
  })

  test('needs a terminal, even with --yes', async () => {
    const { cli, letters } = await projectWithHunks()
    expect(await cli('undo', '--patch', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('terminal'),
    })
    expect(letters()).toBe('ABCDEF')
  })
})
