// `undo` at the command line, after a run's commands.

import { expect } from 'vitest'
import { confined as test } from '../commands/support.mjs'
import { project } from '../support/cli.mjs'
import { inChild } from '../support/scratch.mjs'

const host = ({ dir, env }, commands, body) =>
  inChild(`const ws = await Workspace.open(input); ${body}; await ws.close()`, {
    input: { mounts: [{ name: 'app', path: dir }], commands: { allow: 'any', ...commands } },
    env,
  })

test('the latest run is one that removed only ignored files', async () => {
  const made = project({ '.gitignore': 'data/\n', 'data/rows': 'precious' })
  await host(made, {}, `
    await (await ws.startRun()).write('app/earlier', 'stays')
    await (await ws.startRun()).exec('rm -r data')
    await (await ws.startRun()).exec('true')`)
  expect(await made.cli('undo', '--yes')).toMatchObject({ code: 0, stdout: expect.stringContaining('app/data/rows') })
  expect((await made.cli('undo', '--yes')).stdout).toContain('already undone')
  expect([made.read('data/rows'), made.read('earlier')]).toEqual(['precious', 'stays'])
})

test('ignored files that an untraced command removed are shown as left', async () => {
  const made = project({ '.gitignore': 'data/\n', 'data/rows': 'precious' })
  await host(made, { trace: false }, `
    await (await ws.startRun()).write('app/earlier', 'stays')
    await (await ws.startRun()).exec('rm -r data')`)
  expect((await made.cli('undo', '--yes')).stdout).toMatch(/left +app\/data/)
  expect(made.read('earlier')).toBe('stays')
})

test('what could be credited to nobody is shown', async () => {
  const made = project()
  await host(made, { trace: false }, `
    const run = await ws.startRun()
    await run.jobOutput((await run.exec('touch late', { background: true })).id, { waitMs: 60000 })`)
  expect((await made.cli('undo', '--yes')).stdout).toMatch(/left +app\/late: created/)
})
