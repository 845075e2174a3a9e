// `push` and `pull` between two projects, each with a state directory of its own.

import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { project, projectWithRun } from '../support/cli.mjs'
import { populate, tree } from '../support/scratch.mjs'

async function twoMachines() {
  const first = await projectWithRun()
  const remote = join(first.root, 'remote.git')
  execFileSync('git', ['init', '-q', '--bare', remote])
  expect(await first.json('push', remote)).toBe(null)
  return { first, second: project(), remote }
}

test('a new machine gets the files and the runs, undoes one, and hands that back', async () => {
  const { first, second, remote } = await twoMachines()
  expect(await second.cli('pull', remote)).toMatchObject({ code: 1, stderr: expect.stringContaining('--into') })
  expect((await second.cli('pull', 'missing.git', '--into', '.')).code).toBe(1)
  expect(await second.cli('pull', remote, '--into', '.')).toMatchObject({ code: 0, stderr: '' })
  expect(tree(second.dir)).toEqual(tree(first.dir))

  await second.json('undo', 'turn-1', '--yes')
  await second.json('push', remote)
  expect((await first.cli('pull', remote)).stdout).toContain('Pulled: 2 files changed')
  expect(tree(first.dir)).toEqual({ 'src/a.txt': 'one\ntwo\nthree\nfour\nfive\n' })
  expect((await first.cli('pull', remote)).stdout).toContain('Nothing new')
})

test('a new workspace takes a mount name, rules and a store, or a config file', async () => {
  const { first, second, remote } = await twoMachines()
  const store = join(second.root, 'history')
  await second.json('pull', remote, '--into', 'app=../deep/work', '--exclude', '.env', '--store', store)
  const work = join(second.root, 'deep/work')
  expect(tree(work)).toEqual(tree(first.dir))
  populate(work, { '.env': 'secret' })
  expect((await second.json('sync', '--store', store)).changes).toEqual([])

  populate(second.root, { 'mountkeep.json': JSON.stringify({ mounts: [{ name: 'app', path: 'configured' }] }) })
  await second.json('pull', remote, '--config', '../mountkeep.json')
  expect(tree(join(second.root, 'configured'))).toEqual(tree(first.dir))
})

test('a mount that the remote does not know is pointed out', async () => {
  const { second, remote } = await twoMachines()
  expect((await second.cli('pull', remote, '--into', '../work')).stderr).toContain('--into NAME=FOLDER')
})

test("--into never replaces a workspace's rules", async () => {
  const { first, remote } = await twoMachines()
  expect(await first.cli('pull', remote, '--into', '.')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('workspace already'),
  })
  expect((await first.cli('pull', remote, '--exclude', '.env')).code).toBe(2)
})

test('when both sides have moved on, nothing changes', async () => {
  const { first, second, remote } = await twoMachines()
  await second.json('pull', remote, '--into', '.')
  await second.json('undo', '--yes')
  await second.json('push', remote)
  await first.host(`await (await ws.startRun()).write('app/more.txt', 'x')`)
  const before = tree(first.dir)
  for (const command of ['push', 'pull']) {
    expect(await first.cli(command, remote)).toMatchObject({ code: 1, stderr: expect.stringContaining('[conflict]') })
  }
  expect(tree(first.dir)).toEqual(before)
})

test('an edit on disk that clashes is shown and kept', async () => {
  const { first, second, remote } = await twoMachines()
  await second.json('pull', remote, '--into', '.')
  await second.json('undo', '--yes')
  await second.json('push', remote)
  populate(first.dir, { 'src/a.txt': 'one\nmine\nthree\nfour\nfive\n' })
  expect(await first.cli('pull', remote)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/conflict +app\/src\/a.txt/),
  })
  expect(tree(first.dir)).toEqual({ 'src/a.txt': 'one\nmine\nthree\nfour\nfive\n' })
})

test('a remote is never read as an option', async () => {
  const { cli } = await projectWithRun()
  for (const command of ['push', 'pull']) {
    expect(await cli(command, '--', '--version')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('[invalid_argument]'),
    })
  }
})
