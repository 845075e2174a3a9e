// Files that history passes over, which an untraced command removes. Nothing keeps them, and the calls say so.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect } from 'vitest'
import { repository } from '../support/repository.mjs'
import { giveAway, inChild, open, populate, scratch, tree, until } from '../support/scratch.mjs'
import { BEST, latch, openWith, policyFor, sh, testUnder } from './support.mjs'

const PROJECT = {
  '.gitignore': 'data/\n*.log\n',
  'a.txt': 'a',
  'src/main.js': 'main',
  'src/debug.log': 'log',
  'data/rows.csv': 'precious',
  'data/deep/more.csv': 'precious',
  'data/deep/link': { link: 'more.csv' },
}
const CACHE_TAG = 'Signature: 8a477f597d28d172789f06886806bc55\n'
const lost = (count) => ({ kept: 0, lost: count })
const gone = (...names) => names.map((name) => ({ path: join('work', name), code: 'not_found' }))
/** Until a folder's stat data can vouch for its listing. */
const settled = () => setTimeout(60)

describe.for([BEST, 'none'])('without a trace, under %s', (sandbox) => {
  const test = testUnder(sandbox)
  async function setUp(more = {}) {
    const { dir, config, ws } = await openWith(sandbox, { ...PROJECT, ...more }, { commands: { trace: false } })
    return { dir, config, ws, run: await ws.startRun() }
  }

  test.for([
    ['rm -r data', 3, ['data']],
    ['rm data/deep/more.csv', 1, ['data/deep/more.csv']],
    ['rm -r data/*', 3, ['data/deep', 'data/rows.csv']],
    ['rm -r src', 1, ['src/debug.log']],
    ['rm data/rows.csv; mkdir data/rows.csv', 1, ['data/rows.csv']],
  ])('%s is counted, and its undo names the places', async ([script, count, places]) => {
    const { ws, dir, run } = await setUp()
    await settled()
    await ws.exec('true')
    expect((await run.exec(sh(script))).displaced).toEqual(lost(count))
    expect((await run.undo()).incomplete).toEqual(gone(...places))
    expect(tree(dir)).toMatchObject({ 'a.txt': 'a', 'src/main.js': 'main' })
  })

  test('the model is told of a `git clean`, and an undo in another host names it', async () => {
    const dir = repository({ '.gitignore': PROJECT['.gitignore'] })
    populate(dir, { 'data/rows.csv': 'precious', 'new.txt': 'new' })
    const config = { mounts: [{ name: 'work', path: dir }], commands: policyFor(sandbox, { trace: false }) }
    const ws = await open(config)
    const run = await ws.startRun()
    const { text } = await run.callTool('exec', { command: 'git clean -fdx' })
    expect(text).toContain('1 file outside history (ignored or oversize). No copy could be kept')
    const other = await open({ ...config, store: ws.store })
    expect((await (await other.openRun(run.id)).undo()).incomplete).toEqual(gone('data'))
    expect(fs.readFileSync(join(dir, 'new.txt'), 'utf8')).toBe('new')
  })

  test('the undo still names them once the trash has gone', async () => {
    const { ws, run } = await setUp()
    await run.exec('rm -r data')
    fs.rmSync(join(ws.store, 'mountkeep-local/trash'), { recursive: true })
    expect((await run.undo()).incomplete).toEqual(gone('data'))
  })

  test.for([
    ['mv data/rows.csv rows.csv', ['rows.csv']],
    ['mv data old', ['old/deep/link', 'old/deep/more.csv', 'old/rows.csv']],
  ])('the undo of %s leaves the only copy on disk', async ([script, moved]) => {
    const { dir, run } = await setUp()
    await settled()
    // On macOS, an older time of writing moves a file's birth back too.
    const copy = process.platform === 'darwin' ? 'cp' : 'cp -p'
    await run.exec(sh(`${script}; mv a.txt b.txt; echo other > c.txt; ${copy} src/main.js d.txt`))
    expect((await run.undo()).uncredited).toEqual(moved.map((name) => ({ path: `work/${name}`, kind: 'created' })))
    expect(fs.readFileSync(join(dir, moved.at(-1)), 'utf8')).toBe('precious')
    expect(fs.readdirSync(dir).filter((name) => name.endsWith('.txt'))).toEqual(['a.txt'])
  })

  test('a file that has outgrown history is lost, although an older copy comes back', async () => {
    const { ws, dir, run } = await setUp()
    await ws.sync()
    fs.appendFileSync(join(dir, 'a.txt'), Buffer.alloc(11 << 20))
    expect((await run.exec('rm a.txt')).displaced).toEqual(lost(1))
    expect((await run.undo()).incomplete).toEqual(gone('a.txt'))
    expect(tree(dir)['a.txt']).toBe('a')
  })

  test('a private folder comes back private, unless the run made it', async () => {
    const { ws, dir } = await setUp({ 'src/private/key': '' })
    for (const folder of ['src/private', 'data']) fs.chmodSync(join(dir, folder), 0o700)
    await settled()
    const run = await ws.startRun()
    await settled()
    await run.exec(sh('mkdir -m 700 own; : > own/file'))
    await run.exec('rm -r src own data')
    await run.undo()
    expect(fs.statSync(join(dir, 'src/private')).mode & 0o777).toBe(0o700)
    expect(fs.readdirSync(dir).sort()).toEqual(['.gitignore', 'a.txt', 'src'])
    await run.redo()
    expect(fs.readdirSync(dir).sort()).toEqual(['.gitignore', 'a.txt'])
  })

  test('a folder that one run made and the next removed stays away when both are undone', async () => {
    const { ws, dir, run } = await setUp()
    await run.exec(sh('mkdir -m 755 made; : > made/file'))
    await settled()
    const next = await ws.startRun()
    await next.exec('rm -r made')
    await (await ws.openRuns([run.id, next.id])).undo()
    expect(fs.existsSync(join(dir, 'made'))).toBe(false)
  })

  test("another host's job does not make older files doubtful", async () => {
    const { ws, config, run } = await setUp()
    await run.exec('sleep 600', { background: true })
    const other = await open({ ...config, store: ws.store })
    expect((await other.exec('rm -r data')).displaced).toEqual(lost(3))
  })

  test("a dev server's files that come and go are not blamed on a command", async () => {
    const { dir, run } = await setUp()
    const [server, command] = [latch(), latch()]
    await run.exec(sh(`: > data/hot; ${server.wait}; rm data/hot; sleep 600`), { background: true })
    await until(() => fs.existsSync(join(dir, 'data/hot')))
    const result = run.exec(sh(`: > started; rm src/debug.log; ${command.wait}`))
    await until(() => fs.existsSync(join(dir, 'started')))
    server.release()
    await until(() => !fs.existsSync(join(dir, 'data/hot')))
    command.release()
    expect((await result).displaced).toEqual(lost(1))
    expect(await run.undo()).toMatchObject({ incomplete: gone('src/debug.log'), uncredited: [{ path: 'work/data/hot' }] })
  })

  test("a file that the run made is a loss once a person has changed it", async () => {
    const { dir, run } = await setUp()
    await run.exec(sh('echo KEY= > data/theirs; echo 1 > data/own; sleep 0.06'))
    await run.exec(sh('echo 2 > data/own'))
    fs.appendFileSync(join(dir, 'data/theirs'), 'filled in')
    expect((await run.exec('rm data/theirs data/own')).note).toContain('at or in "work/data/theirs".')
  })

  test('an undo of some files names only the losses that it asks for', async () => {
    const { run } = await setUp()
    await run.exec('rm -r data a.txt')
    expect((await run.undo({ only: ['work/data/deep'] })).incomplete).toEqual(gone('data'))
    expect((await run.undo({ only: ['work/a.txt'] })).incomplete).toBeUndefined()
  })

  test("what the run made is no loss to it, but a person's file and another run's are", async () => {
    const { ws, dir, run } = await setUp()
    await (await ws.startRun()).exec('touch other.log')
    await run.exec('touch own.log')
    populate(dir, { 'person.log': 'theirs' })
    await run.exec('true')
    expect((await run.exec('rm own.log other.log person.log')).displaced).toEqual(lost(2))
    expect((await run.undo()).incomplete).toEqual(gone('other.log', 'person.log'))
  })

  test("a temporary file of the run's parallel command is no loss", async () => {
    const { dir, run } = await setUp()
    const [first, second] = [latch(), latch()]
    const slow = run.exec(sh(`: > temp.log; ${first.wait}; rm temp.log`))
    await until(() => fs.existsSync(join(dir, 'temp.log')))
    const beside = run.exec(sh(`: > started; ${second.wait}`))
    await until(() => fs.existsSync(join(dir, 'started')))
    first.release()
    await slow
    second.release()
    expect((await beside).displaced).toBeUndefined()
  })

  test('an ignored file that a tool removes meanwhile is no loss', async () => {
    const { dir, run } = await setUp()
    const { wait, release } = latch()
    const slow = run.exec(sh(`: > started; ${wait}`))
    await until(() => fs.existsSync(join(dir, 'started')))
    await run.delete('work/src/debug.log')
    release()
    expect((await slow).displaced).toBeUndefined()
    expect((await run.undo()).incomplete).toBeUndefined()
    expect(tree(dir)['src/debug.log']).toBe('log')
  })

  test("caches and editors' leftovers are no loss, but a Python environment is", async () => {
    const { run } = await setUp({
      '.gitignore': 'target/\n.venv/\ndata/\n',
      '.a.txt.swp': '',
      'target/CACHEDIR.TAG': CACHE_TAG,
      'target/debug/app': '',
      '.venv/CACHEDIR.TAG': CACHE_TAG,
      '.venv/pyvenv.cfg': '',
    })
    expect((await run.exec(sh('cp target/CACHEDIR.TAG data; rm -r target .a.txt.swp'))).displaced).toBeUndefined()
    expect((await run.exec('rm -r .venv')).displaced).toEqual(lost(2))
  })

  test('a folder that can no longer be listed is no loss', async () => {
    const [dir, home] = [scratch(PROJECT), scratch()]
    giveAway(dir, home)
    const commands = policyFor(sandbox, { trace: false })
    const work = async ({ Workspace, input }) => {
      const ws = await Workspace.open(input)
      const results = []
      for (const mode of ['0', '100', '755']) results.push(await ws.exec(['chmod', mode, 'data']))
      await ws.close()
      return results.map(({ exitCode, displaced }) => displaced ?? exitCode)
    }
    const input = { mounts: [{ name: 'work', path: dir }], store: join(home, 'store'), commands }
    expect(await inChild(work, { input, unprivileged: true })).toEqual([0, 0, 0])
  })

  test('a command that becomes a job keeps its count', async () => {
    let detachAfterMs = 100
    // On a busy machine it may become a job before it has removed anything.
    const { run, id, release } = await until(async () => {
      const [{ run }, { wait, release }] = [await setUp(), latch()]
      const { id, displaced } = await run.exec(sh(`rm -r data; ${wait}`), { detachAfterMs: (detachAfterMs *= 2) })
      return displaced?.lost === 3 && { run, id, release }
    })
    release()
    expect(await run.jobOutput(id, { waitMs: 60_000 })).toMatchObject({ state: 'exited', displaced: lost(3) })
    expect((await run.undo()).uncredited).toBeUndefined()
  })

  test("what goes beside a job may be a person's doing, so it is only named", async () => {
    const { dir, run } = await setUp()
    const { wait, release } = latch()
    const { id } = await run.exec(sh(`${wait}; rm -r data`), { background: true })
    populate(dir, { 'person.log': 'theirs' })
    release()
    expect((await run.jobOutput(id, { waitMs: 60_000 })).displaced).toBeUndefined()
    expect((await run.undo()).uncredited).toEqual([{ path: 'work/data', kind: 'deleted' }])
    expect((await run.exec('rm person.log')).displaced).toEqual(lost(1))
  })
})

testUnder(BEST)('what goes where an untraced command cannot write is not its loss', async () => {
  const { ws, dir } = await openWith(BEST, PROJECT, { commands: { trace: false } })
  const run = await ws.startRun({ access: { write: ['work/src'] } })
  const { wait, release } = latch()
  const slow = run.exec(sh(`: > src/started; ${wait}`))
  await until(() => fs.existsSync(join(dir, 'src/started')))
  fs.rmSync(join(dir, 'data'), { recursive: true })
  release()
  expect((await slow).displaced).toBeUndefined()
})

testUnder('none')('a name that is not Unicode counts', async () => {
  const { ws, dir } = await openWith('none', { 'odd/': '' })
  fs.writeFileSync(Buffer.concat([Buffer.from(join(dir, 'odd/')), Buffer.of(0xff)]), '')
  const run = await ws.startRun()
  expect((await run.exec('rm -r odd')).displaced).toEqual(lost(1))
  expect((await run.undo()).incomplete).toEqual(gone('odd'))
})

testUnder('none')('left-out files and a `.git` are counted, and only their folder is named', async () => {
  const files = { 'a.txt': '', 'app/kept': '', 'app/.env': 'secret', 'app/keys/one': 'secret', 'app/.git/HEAD': '' }
  const { ws } = await openWith('none', files, { mount: { exclude: ['.env', 'keys/'] } })
  const run = await ws.startRun()
  expect((await run.exec('rm -r app/.env app/keys app/.git')).displaced).toEqual(lost(3))
  expect((await run.undo({ only: ['work/app/kept'] })).incomplete).toBeUndefined()
  expect((await run.undo()).incomplete).toEqual(gone('app'))
})
