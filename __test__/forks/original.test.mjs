// A fork's command never runs the original's code unnoticed.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { confined, policyFor, sh, testUnder, visibleScratch } from '../commands/support.mjs'
import { needs } from '../support/disks.mjs'
import { open, tree } from '../support/scratch.mjs'
import { isOverlay, openProject, PYTHON } from './project.mjs'

const DEPENDENCIES = ['app/**/node_modules', 'app/.venv']
const WAYS = [
  ['shared', { share: DEPENDENCIES }, false],
  ['carried', { carry: DEPENDENCIES }, false],
  ['copied into a complete fork', { complete: true }, false],
  ['overlays', { complete: true }, true],
]

async function changedFork(sandbox, options, isLarge) {
  const place = await openProject(sandbox, { isLarge })
  const fork = await place.ws.fork(options)
  await fork.edit('app/src/library.py', 'original', 'forked')
  await fork.edit('app/packages/sum/index.js', 'original', 'forked')
  return { ...place, fork }
}

describe.each(WAYS)('with dependencies that are %s', (_, options, isLarge) => {
  confined("bubblewrap runs the fork's code, at either path", async ({ skip }) => {
    needs({ skip }, 'python3')
    const { fork, dir } = await changedFork('bubblewrap', options, isLarge)
    expect([isOverlay(fork, 'node_modules'), isOverlay(fork, '.venv')]).toEqual([isLarge, isLarge])
    expect(await fork.exec(PYTHON)).toMatchObject({ stdout: 'forked\n' })
    for (const root of ['.', dir, fork.directories.app]) {
      const result = await fork.exec([process.execPath, `${root}/packages/web/main.js`])
      expect([result.stdout, result.stderr, result.note]).toEqual(['forked dep\n', '', undefined])
      expect((await fork.exec(sh('cat "$1/.env" "$1/node_modules/dep/.env"', root))).stdout).toBe('')
    }
  })

  testUnder('landlock')('Landlock hides the original, and the note says why', async ({ skip }) => {
    needs({ skip }, 'python3')
    const { fork } = await changedFork('landlock', options, isLarge)
    expect(isOverlay(fork, 'node_modules')).toBe(false)
    const hidden = { exitCode: 1, note: expect.stringMatching(/^Only bubblewrap.*the original's files are hidden/) }
    expect(await fork.exec(PYTHON)).toMatchObject(options.complete ? { stdout: 'forked\n' } : hidden)
    const { stdout, note } = await fork.exec([process.execPath, 'packages/web/main.js'])
    expect([stdout, Boolean(note)]).toEqual(options.share ? ['', true] : ['forked dep\n', false])
  })

  testUnder('none')('with no sandbox the note warns', async () => {
    const { fork } = await changedFork('none', options, isLarge)
    expect(isOverlay(fork, 'node_modules')).toBe(false)
    expect(await fork.exec('true')).toMatchObject({ exitCode: 0, note: expect.stringContaining("the original's files") })
  })
})

confined("what a command writes at the original's path is the fork's, and its tools take that path", async () => {
  const { ws, dir } = await openProject('bubblewrap')
  const before = tree(dir)
  const fork = await ws.fork({ access: { write: ['app/src'] } })
  const { stdout, changes } = await fork.exec(sh('echo new > "$1/src/new.py"; echo no > "$1/top.py"; ls "$1/src/new.py"', dir))
  expect([changes, tree(dir)]).toEqual([[{ path: 'app/src/new.py', kind: 'created' }], before])
  for (const path of [stdout.trim(), `${fork.directories.app}/src/new.py`]) {
    expect((await fork.callTool('read', { path })).text).toContain('new')
  }
  expect((await fork.callTool('read', { path: `${dir}/.env` })).code).toBe('outside_include')
})

confined("a program that only the fork has runs by the original's path", async () => {
  const { ws, dir } = await openProject('bubblewrap')
  const fork = await ws.fork()
  await fork.exec(sh('printf "#!/bin/sh\\necho ran" > new.sh; chmod +x new.sh'))
  expect((await fork.exec([`${dir}/new.sh`])).stdout).toBe('ran\n')
})

confined("a build in a fork with shared dependencies is seen through the original's links", async () => {
  const { ws, dir } = await openProject('bubblewrap')
  const fork = await ws.fork({ share: DEPENDENCIES })
  expect((await fork.exec(sh('mkdir build; echo forked > build/out.js; cat "$1/build/out.js"', dir))).stdout).toBe('forked\n')
  expect((await fork.exec('mkdir node_modules/.vite-temp')).note).toContain('`complete`')
})

confined('nested mounts, and a store inside a mount, keep their places at the original path', async () => {
  const dir = visibleScratch({ 'a.txt': 'outer\n', 'lib/inner/b.txt': 'inner\n', 'docs/c.txt': 'shared\n' })
  const mounts = [{ name: 'app', path: dir }, { name: 'inner', path: join(dir, 'lib/inner') }, { name: 'docs', path: join(dir, 'docs'), history: false }]
  const ws = await open({ mounts, store: join(dir, '.state/store'), commands: policyFor('bubblewrap') })
  const fork = await ws.fork({ complete: true })
  await fork.write('inner/b.txt', 'forked\n')
  const script = 'cat a.txt lib/inner/b.txt docs/c.txt .state/store/HEAD; echo > docs/c.txt; echo new > lib/inner/new; echo > "$TMPDIR/a" && pwd'
  expect(await fork.exec(sh(script))).toMatchObject({ stdout: `outer\nforked\nshared\n${dir}\n`, changes: [{ path: 'inner/new' }] })
  expect(fs.readFileSync(join(dir, 'docs/c.txt'), 'utf8')).toBe('shared\n')
  await fork.merge()
  await fork[Symbol.asyncDispose]()
  expect(await ws.forks()).toEqual([])
})

testUnder('none')("with no sandbox, a complete fork's Python environment names the fork", async () => {
  const { ws, dir } = await openProject('none', { settings: { spareForks: 1 } })
  const script = (root) => `#!${root}/.venv/bin/python\n# ${dir}-other\n`
  fs.mkdirSync(join(dir, '.venv/bin'))
  fs.writeFileSync(join(dir, '.venv/bin/pip'), script(dir), { mode: 0o755 })
  for (let round = 0; round < 3; round++) {
    const fork = await ws.fork({ complete: true })
    const pip = join(fork.directories.app, '.venv/bin/pip')
    expect([fs.readFileSync(pip, 'utf8'), fs.statSync(pip).mode & 0o777]).toEqual([script(fork.directories.app), 0o755])
    await fork.discard()
  }
})
