// Files that run later outside any sandbox: tools and commands read them and never change them.

import * as fs from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { codeOf, errorOf, openWork, populate, tree, until } from '../support/scratch.mjs'
import { confined, latch, openWith, sh } from './support.mjs'

const protect = ['.mcp.json', '.husky/', '/.vscode/']
const FILES = { '.mcp.json': '{}', '.husky/pre-commit': 'lint', 'pkg/.mcp.json': '{}', 'pkg/a': 'a', alias: { link: '.husky' } }

describe('file methods', () => {
  const CHANGES = {
    write: (ws) => ws.write('work/.mcp.json', 'x'),
    'a new file': (ws) => ws.write('work/.vscode/tasks.json', 'x'),
    edit: (ws) => ws.edit('work/.husky/pre-commit', 'lint', 'x'),
    delete: (ws) => ws.delete('work/.mcp.json'),
    'a delete of the folder above': (ws) => ws.delete('work/pkg', { recursive: true }),
    'a move away': (ws) => ws.move('work/.husky', 'work/hooks'),
    'a move in': (ws) => ws.move('work/pkg/a', 'work/.husky/pre-push'),
    'a copy of the folder above': (ws) => ws.copy('work/pkg', 'work/other'),
    mkdir: (ws) => ws.mkdir('work/.vscode'),
  }
  test.for(Object.keys(CHANGES))('refuse %s', async (name) => {
    const { ws, dir } = await openWork(FILES, { protect })
    const error = await errorOf(CHANGES[name](await ws.startRun()))
    expect(error).toMatchObject({ code: 'read_only', message: expect.stringContaining('protect') })
    expect(tree(dir)).toEqual(FILES)
  })

  test("read them, and history follows a person's change", async () => {
    const { ws, dir } = await openWork(FILES, { protect })
    await ws.sync()
    populate(dir, { '.mcp.json': 'theirs' })
    expect((await ws.sync()).changes).toEqual([{ path: 'work/.mcp.json', kind: 'modified' }])
    expect((await ws.read('work/.mcp.json')).content).toBe('theirs')
    expect(await codeOf(ws.write('work/pkg/.vscode/x', ''))).toBe('ok')
  })

  test('are described as such', async () => {
    const { ws } = await openWork(FILES, { protect })
    expect(ws.describe()).toContain('.mcp.json')
  })
})

describe.for([true, false])('commands, traced: %s', (trace) => {
  const setUp = () => openWith('bubblewrap', FILES, { mount: { protect }, commands: { trace } })

  confined.for(['echo x > .mcp.json', 'rm .mcp.json', 'mv .husky h', 'mv pkg other', ': > alias/new', 'chmod +x .mcp.json', 'ln .mcp.json twin'])(
    'cannot `%s`',
    async (script) => {
      const { ws, dir } = await setUp()
      const result = await ws.exec(sh(`cat .mcp.json; ${script}`))
      expect(result.stdout).toBe('{}')
      expect(result.exitCode).not.toBe(0)
      expect(tree(dir)).toMatchObject(FILES)
    },
  )

  confined.for(['mkdir .vscode; echo planted > .vscode/tasks.json', 'mkdir x; echo planted > x/tasks.json; mv x .vscode'])(
    'lose what they create by `%s` to the trash',
    async (script) => {
      const { ws, dir } = await setUp()
      const run = await ws.startRun()
      const { note, changes } = await run.exec(sh(script))
      expect(changes).toEqual([])
      expect(note).toContain('work/.vscode/tasks.json')
      expect(fs.readFileSync(/\(now (.*?)\)/.exec(note)[1], 'utf8')).toBe('planted\n')
      expect(tree(dir)).toEqual(FILES)
    },
  )
})

confined("a job cannot change a person's newer save, nor keep a file that it plants", async () => {
  const { ws, dir } = await openWith('bubblewrap', FILES, { mount: { protect } })
  const { wait, release } = latch()
  const script = `${wait}; echo x > .mcp.json; mkdir new; echo x > new/.mcp.json; : > done; sleep 600`
  await ws.exec(sh(script), { background: true })
  populate(dir, { saved: 'theirs' })
  fs.renameSync(join(dir, 'saved'), join(dir, '.mcp.json'))
  release()
  await until(() => fs.existsSync(join(dir, 'done')) && !fs.existsSync(join(dir, 'new/.mcp.json')))
  expect(tree(dir)['.mcp.json']).toBe('theirs')
})

confined('one that a person creates during a traced command stays', async () => {
  const { ws, dir } = await openWith('bubblewrap', {}, { mount: { protect } })
  const { wait, release } = latch()
  const result = ws.exec(sh(`: > started; ${wait}`))
  await until(() => fs.existsSync(join(dir, 'started')))
  populate(dir, { '.mcp.json': 'theirs' })
  release()
  await result
  expect(tree(dir)['.mcp.json']).toBe('theirs')
})

confined('a fork is held to it too', async () => {
  const { ws, dir } = await openWith('bubblewrap', FILES, { mount: { protect } })
  const fork = await ws.fork()
  expect(await codeOf(fork.write('work/.mcp.json', 'x'))).toBe('read_only')
  expect((await fork.exec(sh('echo x > .mcp.json; mkdir .vscode; : > .vscode/tasks.json'))).changes).toEqual([])
  await fork.merge()
  expect(tree(dir)).toEqual(FILES)
})

confined('an excluded file that is deleted as a command starts stays gone, and the command runs', async () => {
  const { ws, dir } = await openWith('bubblewrap', {}, { mount: { exclude: ['.env'] } })
  for (let round = 0; round < 60; round++) {
    populate(dir, { '.env': 'secret' })
    const result = ws.exec('true')
    await new Promise((resolve) => setTimeout(resolve, round % 20))
    fs.rmSync(join(dir, '.env'))
    expect((await result).exitCode).toBe(0)
    expect(tree(dir)).toEqual({})
  }
})
