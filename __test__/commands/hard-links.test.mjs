// A command writes through one name of a file that has several.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect } from 'vitest'
import { open, scratch, tree } from '../support/scratch.mjs'
import { confined, LINUX, policyFor, sh, testUnder } from './support.mjs'

const FILES = { '.gitignore': 'data/\n', a: 'old\n', 'src/other': 'other\n', 'data/own': 'precious\n' }

/** `a` has each of `names` too. */
async function setUp(sandbox, names, { commands, mount } = {}) {
  const dir = scratch(FILES)
  for (const name of names) fs.linkSync(join(dir, 'a'), join(dir, name))
  // So that the watcher is what tells the passes where to look.
  await setTimeout(40)
  const ws = await open({ mounts: [{ name: 'work', path: dir, ...mount }], commands: policyFor(sandbox, commands) })
  await ws.sync()
  return { ws, dir, before: tree(dir), run: await ws.startRun() }
}

async function expectUndone({ ws, run, dir, before }) {
  const { incomplete, uncredited } = await run.undo()
  await ws.sync()
  expect([tree(dir), incomplete, uncredited]).toEqual([before, undefined, undefined])
}

describe.for([...LINUX.map((sandbox) => [sandbox, true]), ['bubblewrap', false]])('under %s, traced: %s', ([sandbox, trace]) => {
  testUnder(sandbox)("the change under each name is the run's", async () => {
    const place = await setUp(sandbox, ['src/b'], { commands: { trace } })
    const { changes, note } = await place.run.exec(sh('echo new > a'))
    expect([changes.map(({ path }) => path), note]).toEqual([['work/a', 'work/src/b'], undefined])
    await expectUndone(place)
  })
})

confined.for([
  'echo new > a',
  'echo new > data/c',
  'echo more >> src/b',
  '(sleep 0.2; echo 1; sleep 0.2; echo 2) >> data/c',
  'ln data/own data/twin; echo new > data/twin',
  'echo new > a; ln data/own twin; echo new > twin',
])('`%s` is undone under tracked and ignored names', async (script) => {
  const place = await setUp('bubblewrap', ['src/b', 'data/c'])
  expect((await place.run.exec(sh(script))).exitCode).toBe(0)
  await expectUndone(place)
})

confined("a write through an ignored name is in the command's changes", async () => {
  const { run } = await setUp('bubblewrap', ['data/c'])
  expect((await run.exec(sh('echo new > data/c'))).changes).toEqual([{ path: 'work/a', kind: 'modified' }])
})

confined('a mode that is set through one name is undone under all', async () => {
  const { run, dir } = await setUp('bubblewrap', ['src/b', 'data/c'])
  const modes = () => ['a', 'src/b', 'data/c'].map((name) => fs.statSync(join(dir, name)).mode)
  const before = modes()
  await run.exec('chmod 777 src/b')
  await run.undo()
  expect(modes()).toEqual(before)
})

confined("a name outside the mounts is in the command's note", async () => {
  const { run, dir } = await setUp('bubblewrap', [])
  fs.linkSync(join(dir, 'data/own'), join(scratch(), 'in-a-package-store'))
  expect((await run.exec(sh('echo new > data/own'))).note).toMatch(/"work\/data\/own".*hard link/)
})

confined("a file whose second name is only the trash's gets no note", async () => {
  const { run } = await setUp('bubblewrap', [])
  expect((await run.exec(sh('mv data/own data/moved; echo new > data/moved'))).note).toBeUndefined()
})

confined('a protected file cannot be written through another name', async () => {
  const { run, dir } = await setUp('bubblewrap', ['.mcp.json'], { mount: { protect: ['.mcp.json'] } })
  expect((await run.exec(sh('echo new > a'))).stderr).toContain('Read-only')
  expect(tree(dir)['.mcp.json']).toBe('old\n')
})
