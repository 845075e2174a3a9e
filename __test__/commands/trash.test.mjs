// Files that history passes over, which a traced command removes or overwrites.

import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect } from 'vitest'
import { disk } from '../support/disks.mjs'
import { repository } from '../support/repository.mjs'
import { git, open, populate, scratch, tree, until } from '../support/scratch.mjs'
import { confined, latch, LINUX, openWith, policyFor, sh, testUnder } from './support.mjs'

const PROJECT = {
  '.gitignore': 'data/\n*.log\n',
  'a.txt': 'a',
  'data/rows.csv': 'precious',
  'data/deep/tool': { content: 'run', mode: 0o750 },
  'data/link': { link: 'rows.csv' },
  'data/empty/': '',
}
const CACHE_TAG = 'Signature: 8a477f597d28d172789f06886806bc55\n'
const inTrash = (ws) => {
  const trash = join(ws.store, 'mountkeep-local/trash')
  return fs.existsSync(trash) ? Object.values(tree(trash)) : []
}

describe.for(LINUX)('under %s', (sandbox) => {
  const test = testUnder(sandbox)

  const HARMS = {
    'rm -rf data': 3,
    'rm -rf data/deep/ data/./rows.csv data//link': 3,
    'mv data gone.log': 3,
    'mv -T data/deep data/empty; rm -r data/empty': 1,
    'echo x > data/rows.csv': 1,
    'echo x > data/link': 1,
    ': > data/rows.csv': 1,
    'sed -i s/precious/x/ data/rows.csv': 1,
    'printf x | dd of=data/rows.csv conv=notrunc status=none': 1,
    'cp a.txt new.log; mv new.log data/rows.csv': 1,
    'ln data/rows.csv twin.log; rm data/rows.csv; echo x > twin.log': 1,
    'exec 3>> data/rows.csv; rm data/rows.csv; echo x >&3': 1,
    // As npm and pip replace a package.
    'mv data/deep data/.old; mkdir data/deep; echo x > data/deep/tool; : > data/deep/more; rm -r data/.old': 1,
    'mkdir -p data/.new/a; echo x > data/.new/tool; : > data/.new/a/b; rm -r data/deep; mv data/.new data/deep': 1,
    'rm -rf data; mkdir data; echo x > data/rows.csv; rm data/rows.csv': 3,
  }
  test.for(Object.keys(HARMS))('`%s` is counted and undone', async (script) => {
    const { ws, dir } = await openWith(sandbox, PROJECT)
    const before = tree(dir)
    const run = await ws.startRun()
    expect(await run.exec(sh(script))).toMatchObject({ exitCode: 0, changes: [], displaced: { kept: HARMS[script], lost: 0 } })
    expect((await run.undo()).incomplete).toBeUndefined()
    expect(tree(dir)).toEqual(before)
    expect(fs.statSync(join(dir, 'data/deep/tool')).mode & 0o777).toBe(0o750)
    expect(git(ws.store, 'log', '--all', '--name-only', '--format=')).not.toContain('data/')
  })

  test('`git clean -fdx` is undone, and the model is told', async () => {
    const dir = repository(PROJECT)
    const before = tree(join(dir, 'data'))
    const ws = await open({ mounts: [{ name: 'work', path: dir }], commands: policyFor(sandbox) })
    const run = await ws.startRun()
    const { text } = await run.callTool('exec', { command: 'git clean -fdxq' })
    expect(text).toMatch(/3 .*trash/)
    await run.undo()
    expect(tree(join(dir, 'data'))).toEqual(before)
  })

  test('a file that a command makes oversize is undone', async () => {
    const { ws, dir } = await openWith(sandbox, { small: 'small' }, { mount: { maxFileSize: 100 } })
    const run = await ws.startRun()
    const { changes } = await run.exec(sh('seq 1000 > small; seq 1000 > new'))
    expect(changes).toEqual([{ path: 'work/new', kind: 'created' }, { path: 'work/small', kind: 'modified' }])
    await run.undo()
    expect(tree(dir)).toEqual({ small: 'small' })
    expect(inTrash(ws).filter((content) => content.endsWith('\n1000\n'))).toHaveLength(2)
  })

  test('one that it then removes or moves is reported as it was left', async () => {
    const { ws, dir } = await openWith(sandbox, { small: 'small' }, { mount: { maxFileSize: 100 } })
    const run = await ws.startRun()
    const { changes } = await run.exec(sh('seq 1000 | tee small gone > part; sleep 0.5; rm small gone; mv part whole'))
    expect(changes).toEqual([{ path: 'work/small', kind: 'deleted' }, { path: 'work/whole', kind: 'created' }])
    await run.undo()
    expect(tree(dir)).toEqual({ small: 'small' })
  })

  test.for(['rm big', 'echo x > big', 'seq 2000 > big'])('an oversize file is back after `%s`', async (script) => {
    const big = 'x'.repeat(1000)
    const { ws, dir } = await openWith(sandbox, { big }, { mount: { maxFileSize: 100 } })
    const run = await ws.startRun()
    expect((await run.exec(sh(script))).displaced).toEqual({ kept: 1, lost: 0 })
    await run.undo()
    expect(tree(dir)).toEqual({ big })
  })
})

confined('an undo of one hunk leaves the trash alone', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec(sh('echo b > a.txt; rm data/rows.csv'))
  const [{ hunks }] = await run.diff({ hunks: true })
  expect((await run.undo({ hunks: [hunks[0].id] })).changes).toEqual([{ path: 'work/a.txt', kind: 'modified' }])
  expect(fs.existsSync(join(dir, 'data/rows.csv'))).toBe(false)
})

confined("the run's first copy is the one that comes back, over several commands", async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec(sh('echo 1 > data/rows.csv'))
  await run.exec(sh('echo 22 > data/rows.csv'))
  await run.exec('rm data/rows.csv')
  await run.undo()
  expect(tree(dir)['data/rows.csv']).toBe('precious')
})

confined('what the run itself made, what it only read, and a marked cache are not kept', async () => {
  const { ws } = await openWith('bubblewrap', { ...PROJECT, 'data/cache/CACHEDIR.TAG': CACHE_TAG, 'data/cache/x/y': 'cached' })
  const run = await ws.startRun()
  await run.exec(sh('echo own > own.log; exec 3<> data/rows.csv'))
  expect((await run.exec('rm -r own.log data/cache')).displaced).toBeUndefined()
  expect(inTrash(ws).filter((content) => /^(own\n|cached|precious)$/.test(content))).toEqual([])
})

confined('the ignored files that a run made go to the trash with its undo, unless someone has changed them', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const before = tree(dir)
  // So that the folders are plainly older than the run.
  await setTimeout(50)
  const run = await ws.startRun()
  await run.exec(sh('mkdir -p data/out/x; echo built > data/out/x/y; : > data/empty/z; echo agent > theirs.log'))
  await run.exec(sh('echo again >> data/out/x/y'))
  populate(dir, { 'theirs.log': 'a person' })
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/theirs.log', code: 'changed' }])
  expect(tree(dir)).toEqual({ ...before, 'theirs.log': 'a person' })
  expect(inTrash(ws)).toContain('built\nagain\n')
})

confined('an ignored file or folder that is moved into sight goes back', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const before = tree(dir)
  const run = await ws.startRun()
  const { changes } = await run.exec(sh('mv data/rows.csv data/deep .; sleep 0.1'))
  expect(changes.map(({ path }) => path)).toEqual(['work/deep/tool', 'work/rows.csv'])
  expect((await run.undo()).uncredited).toBeUndefined()
  expect(tree(dir)).toEqual(before)
})

describe('an ignored file that a run made, and that comes to light later', () => {
  const MAKE = 'echo new > a.log'

  confined.for([
    [[MAKE, 'rm .gitignore', 'rm a.log']],
    [[MAKE, 'rm .gitignore', 'echo more >> a.log']],
    [[MAKE], ['rm .gitignore'], ['rm a.log']],
    [['echo new > data/rows.csv'], ['rm .gitignore'], ['rm data/rows.csv']],
  ])('goes with the undo of %j', async (scripts) => {
    const { ws, dir } = await openWith('bubblewrap', PROJECT)
    const before = tree(dir)
    const runs = []
    for (const commands of scripts) {
      runs.unshift(await ws.startRun())
      for (const command of commands) await runs[0].exec(sh(command))
    }
    for (const run of runs) expect((await run.undo()).incomplete).toBeUndefined()
    expect(tree(dir)).toEqual(before)
  })

  confined('goes although a file tool has changed it', async () => {
    const { ws, dir } = await openWith('bubblewrap', PROJECT)
    const before = tree(dir)
    const run = await ws.startRun()
    await run.exec(sh(MAKE))
    await run.write('work/a.log', 'edited')
    expect((await run.undo()).incomplete).toBeUndefined()
    expect(tree(dir)).toEqual(before)
  })

  confined('stays if a person has changed it before', async () => {
    const { ws, dir } = await openWith('bubblewrap', PROJECT)
    const run = await ws.startRun()
    await run.exec(sh(MAKE))
    fs.appendFileSync(join(dir, 'a.log'), 'person\n')
    await run.exec('rm .gitignore')
    await run.undo()
    expect(tree(dir)['a.log']).toBe('new\nperson\n')
  })
})

confined("a database's rows come back, although their removal is only in its log", async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const sql = (code) => ['-c', `import os, sqlite3; d = sqlite3.connect('data/db', isolation_level=None); ${code}`]
  const ask = (code) => execFileSync('python3', sql(code), { cwd: dir, encoding: 'utf8' })
  ask("d.executescript('pragma journal_mode = wal; create table t (x); insert into t values (7)')")
  const run = await ws.startRun()
  expect((await run.exec(['python3', ...sql("d.execute('drop table t'); os._exit(0)")])).exitCode).toBe(0)
  expect((await run.undo()).incomplete).toBeUndefined()
  expect(ask("print(d.execute('select x from t').fetchall())")).toBe('[(7,)]\n')
})

confined('a Python environment is kept, although uv marks it as a cache', async () => {
  const { ws } = await openWith('bubblewrap', { ...PROJECT, 'data/CACHEDIR.TAG': CACHE_TAG, 'data/pyvenv.cfg': '' })
  expect((await (await ws.startRun()).exec('rm -r data')).displaced).toEqual({ kept: 5, lost: 0 })
})

confined("an undo that stops at a person's change between two of the run's says so", async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec(sh('printf " 1" >> data/rows.csv'))
  fs.appendFileSync(join(dir, 'data/rows.csv'), ' person')
  await run.exec(sh('printf " 2" >> data/rows.csv'))
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data/rows.csv', code: 'changed' }])
  expect(tree(dir)['data/rows.csv']).toBe('precious 1 person')
})

confined.for([
  'rm data/rows.csv; mkdir data/rows.csv; : > data/rows.csv/x',
  'rm -r data/deep; echo x > data/deep',
  // As when npm takes over from pnpm, and the reverse.
  'rm data/link; mkdir data/link; : > data/link/x',
  'rm -r data/deep; ln -s empty data/deep',
])('`%s`, which swaps a file and a folder, is undone and redone', async (script) => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const before = tree(dir)
  const run = await ws.startRun()
  await run.exec(sh(script))
  const after = tree(dir)
  expect([(await run.undo()).incomplete, tree(dir)]).toEqual([undefined, before])
  expect([(await run.redo()).incomplete, tree(dir)]).toEqual([undefined, after])
})

confined('a rename that fails does not make the folder at its target count as new', async () => {
  const { ws, dir } = await openWith('bubblewrap', { ...PROJECT, 'other/f': 'f' })
  const before = tree(dir)
  const run = await ws.startRun()
  expect((await run.exec('mv -T other data')).exitCode).toBe(1)
  expect([(await run.undo()).changes, tree(dir)]).toEqual([[], before])
})

confined.for([
  [['rm .gitignore; echo new > a.log'], { 'a.log': 'new\n' }],
  [['echo new > a.log', 'rm .gitignore'], { 'a.log': 'new\n' }],
  [['rm .gitignore; echo new > a.log', 'rm a.log'], {}],
])('a new file that stops being ignored is undone and redone: %j', async ([scripts, after]) => {
  const { ws, dir } = await openWith('bubblewrap', { '.gitignore': '*.log\n' })
  const run = await ws.startRun()
  for (const script of scripts) await run.exec(sh(script))
  expect([(await run.undo()).incomplete, tree(dir)]).toEqual([undefined, { '.gitignore': '*.log\n' }])
  expect([(await run.redo()).incomplete, tree(dir)]).toEqual([undefined, after])
})

confined.for(['rm -r src; mkdir src; printf a > src/a', 'cp -r src new.log; rm -r src; mv new.log src'])(
  'a versioned file that `%s` makes again as it was stays',
  async (script) => {
    const { ws, dir } = await openWith('bubblewrap', { '.gitignore': '*.log\n', 'src/a': 'a' })
    const before = tree(dir)
    const run = await ws.startRun()
    await run.exec(sh(script))
    expect([(await run.undo()).incomplete, tree(dir)]).toEqual([undefined, before])
  },
)

confined('a FIFO that a command made is named, and the rest is undone', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec(sh('echo b > a.txt; mkfifo data/pipe'))
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data/pipe', code: 'changed' }])
  expect(fs.readFileSync(join(dir, 'a.txt'), 'utf8')).toBe('a')
})

confined('ignored files never enter history while a command removes their folder, rules first', async () => {
  const { ws, dir } = await openWith('bubblewrap', { 'env/.gitignore': '*\n', 'env/f': 'precious' }, { mount: { watchDebounceMs: 10 } })
  const before = tree(dir)
  const run = await ws.startRun()
  expect((await run.exec(sh('rm env/.gitignore; sleep 0.5; rm -r env'))).changes).toEqual([])
  await run.undo()
  expect([tree(dir), git(ws.store, 'log', '--all', '--name-only', '--format=')]).toEqual([before, expect.not.stringContaining('env/f')])
})

confined("a link that a later run's undo has brought back is still the earlier run's", async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const before = tree(dir)
  const [first, second] = [await ws.startRun(), await ws.startRun()]
  await first.exec('ln -sfn deep data/link')
  await second.exec('rm data/link')
  await setTimeout(20)
  await second.undo()
  expect([(await first.undo()).incomplete, tree(dir)]).toEqual([undefined, before])
})

confined.for([
  ['src/tool', 0.015],
  ['src/tool/beneath', 0],
])("a folder that is moved to where %s was a moment ago is the run's", async ([name, seconds]) => {
  const { ws, dir } = await openWith('bubblewrap', { ...PROJECT, [name]: 'versioned' })
  const before = tree(dir)
  const run = await ws.startRun()
  await run.exec(['python3', '-c', `import os, shutil, time; shutil.rmtree('src'); time.sleep(${seconds}); os.rename('data/deep', 'src')`])
  expect([(await run.undo()).uncredited, tree(dir)]).toEqual([undefined, before])
})

confined("a folder in a file's place stays, and is named, if a person has put a file into it", async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec(sh('rm data/rows.csv; mkdir data/rows.csv; echo b > a.txt'))
  populate(dir, { 'data/rows.csv/theirs': 'a person' })
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data/rows.csv', code: 'changed' }])
  expect(tree(dir)).toMatchObject({ 'a.txt': 'a', 'data/rows.csv/theirs': 'a person' })
})

confined.for(['true', 'rm -r env'])('a versioned folder that is made again as an ignored one comes back, after a run of `%s`', async (later) => {
  const { ws, dir } = await openWith('bubblewrap', { 'env/f': 'old', 'env/link': { link: 'nowhere' } })
  const [ids, before] = [[], tree(dir)]
  for (const scripts of [["rm -r env; mkdir env; echo '*' > env/.gitignore", 'echo new > env/f; ln -s f env/link'], [later]]) {
    const run = await ws.startRun()
    for (const script of scripts) await run.exec(sh(script))
    ids.push(run.id)
  }
  const [after, runs] = [tree(dir), await ws.openRuns(ids)]
  for (const [turn, expected] of [['undo', before], ['redo', after], ['undo', before]]) {
    const { conflicts, incomplete } = await runs[turn]()
    expect([conflicts, incomplete, tree(dir)]).toEqual([[], undefined, expected])
  }
})

confined('a folder that a person replaces between two calls of a command is looked at anew', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const { wait, release } = latch()
  const run = await ws.startRun()
  const result = run.exec(sh(`rm data/link; ${wait}; rm data/theirs`))
  await until(() => !fs.readdirSync(join(dir, 'data')).includes('link'))
  await setTimeout(10)
  fs.renameSync(join(dir, 'data'), join(dir, 'old.log'))
  populate(dir, { 'data/theirs': 'a person' })
  release()
  await result
  await run.undo()
  expect(tree(dir)['data/theirs']).toBe('a person')
})

confined('a place that someone has changed since is left, and named', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec('rm -rf data')
  populate(dir, { 'data/rows.csv': 'a person' })
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data/rows.csv', code: 'changed' }])
  expect(tree(dir)).toMatchObject({ 'data/rows.csv': 'a person', 'data/deep/tool': 'run' })
  expect(inTrash(ws)).toContain('precious')
})

confined('a dry run, `only` and `commands: false` hold for the trash too', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun()
  await run.exec('rm -rf data')
  expect((await run.undo({ dryRun: true })).changes).toContainEqual({ path: 'work/data/rows.csv', kind: 'created' })
  expect((await run.undo({ commands: false })).changes).toEqual([])
  expect(fs.existsSync(join(dir, 'data'))).toBe(false)
  await run.undo({ only: ['work/data/deep'] })
  expect(tree(join(dir, 'data'))).toEqual({ 'deep/tool': 'run' })
  await run.undo()
  expect(tree(dir)['data/rows.csv']).toBe('precious')
})

confined('another process can put it back later', async () => {
  const { ws, dir, config } = await openWith('bubblewrap', PROJECT)
  const run = await ws.startRun({ id: 'r' })
  await run.exec('rm -rf data')
  await run.end()
  await ws.close()
  await (await (await open({ ...config, store: ws.store })).openRun('r')).undo()
  expect(tree(dir)['data/rows.csv']).toBe('precious')
})

confined('an undo names what it cannot put back into a mount that has become read-only', async () => {
  const { ws, config } = await openWith('bubblewrap', PROJECT)
  await (await ws.startRun({ id: 'r' })).exec('rm data/rows.csv')
  await ws.close()
  const mounts = config.mounts.map((mount) => ({ ...mount, mode: 'read-only' }))
  const run = await (await open({ ...config, mounts, store: ws.store })).openRun('r')
  expect((await run.undo()).incomplete).toEqual([{ path: 'work/data/rows.csv', code: 'read_only' }])
})

confined('it holds no left-out file', async () => {
  const { ws, dir } = await openWith('bubblewrap', PROJECT, { mount: { exclude: ['*.key'] } })
  const run = await ws.startRun()
  const job = await run.exec(sh('until [ -e data/late.key ]; do sleep 0.01; done; rm data/late.key'), { background: true })
  fs.writeFileSync(join(dir, 'late'), 'secret')
  fs.renameSync(join(dir, 'late'), join(dir, 'data/late.key'))
  await run.jobOutput(job.id, { waitMs: Infinity })
  expect(inTrash(ws)).not.toContain('secret')
})

confined('it works where the store is on another disk', async (ctx) => {
  const dir = populate(disk(ctx, 'tmpfs'), PROJECT)
  const before = tree(dir)
  const ws = await open({ mounts: [{ name: 'work', path: dir }], commands: policyFor('bubblewrap') })
  const run = await ws.startRun()
  expect((await run.exec('rm -rf data')).displaced).toEqual({ kept: 3, lost: 0 })
  await run.undo()
  expect(tree(dir)).toEqual(before)
})

describe('its limits', () => {
  const megabytes = (count) => 'x'.repeat(count << 20)
  const setUp = async (files, settings) => {
    const dir = scratch({ '.gitignore': '*.log\n', ...files })
    return { dir, ws: await open({ mounts: [{ name: 'work', path: dir }], commands: policyFor('bubblewrap'), ...settings }) }
  }

  confined('a file that does not fit is counted as lost, and the undo names it', async () => {
    const { ws } = await setUp({ 'big.log': megabytes(3), 'small.log': 'x' }, { maxStoreBytes: 2 << 20 })
    const run = await ws.startRun()
    const { text } = await run.callTool('exec', { command: 'rm big.log small.log' })
    expect(text).toMatch(/1 .*(not|gone)/)
    expect(await run.undo()).toMatchObject({
      changes: [{ path: 'work/small.log' }],
      incomplete: [{ path: 'work/big.log', code: 'too_large' }],
    })
  })

  confined("an older run's trash makes way, and its undo says so", async () => {
    const { ws, dir } = await setUp({ 'a.log': megabytes(2), 'b.log': megabytes(2) }, { maxStoreBytes: 3 << 20 })
    const [older, newer] = [await ws.startRun(), await ws.startRun()]
    await older.exec('rm a.log')
    await newer.exec('rm b.log')
    expect((await older.undo()).incomplete).toEqual([{ path: 'work/a.log', code: 'not_found' }])
    await newer.undo()
    expect(fs.readdirSync(dir).sort()).toEqual(['.gitignore', 'b.log'])
  })

  confined('it expires after keepDays', async () => {
    const { ws } = await setUp({ 'a.log': 'precious' }, { keepDays: 1 })
    const run = await ws.startRun()
    await run.exec('rm a.log')
    await ws.gc()
    expect(inTrash(ws)).toContain('precious')
    const trash = join(ws.store, 'mountkeep-local/trash')
    const earlier = new Date(Date.now() - 25 * 3_600_000)
    for (const name of Object.keys(tree(trash))) fs.utimesSync(join(trash, name), earlier, earlier)
    await ws.gc()
    expect(inTrash(ws)).toEqual([])
  })
})
