import './offline.mjs'
import { readFileSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { Agent } from '@mastra/core/agent'
import * as mastra from '@mastra/core/workspace'
import { createFilesystem } from 'mountkeep/mastra'
import { describe, expect, test } from 'vitest'
import { scriptedModel } from '../../examples/support/scripted-model.mjs'
import { tree } from '../support/scratch.mjs'
import { EDITED, FILES, GIF, HANDLES, mirrorRoot, openProject } from './project.mjs'

/** Runs a Mastra agent through these calls of its own workspace tools. `seen` is each result, as the model got it. */
async function runAgent(files, calls, tools) {
  const model = scriptedModel(calls.map(([name, input]) => [`mastra_workspace_${name}`, input]))
  const workspace = new mastra.Workspace({ filesystem: createFilesystem(files), tools })
  const agent = new Agent({ id: 'coder', name: 'Coder', instructions: 'Work.', model, workspace })
  const { text } = await agent.generate('Go.', { maxSteps: 20 })
  expect(text).toBe('Done.')
  const request = model.doGenerateCalls.at(-1)
  const results = request.prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []))
  return { request, seen: results.map(({ output }) => JSON.stringify(output)) }
}

describe('in an agent', () => {
  test.each(Object.keys(HANDLES))('on a %s it reads, edits, is refused and is undone', async (kind) => {
    const { dir, ws } = await openProject()
    const { files, publish, undo } = await HANDLES[kind](ws)
    const { seen, request } = await runAgent(files, [
      ['read_file', { path: '/work/a.txt' }],
      ['edit_file', { path: 'work/a.txt', old_string: 'two', new_string: '2' }],
      ['read_file', { path: '/work/.env' }],
    ])
    expect(seen).toEqual([/three/, /Replaced 1/, /exclude has the line/].map((text) => expect.stringMatching(text)))
    expect(JSON.stringify(request.prompt)).toContain('Your files are in these mounts')

    await publish()
    expect(tree(dir)).toEqual(EDITED)
    await undo()
    expect(tree(dir)).toEqual(FILES)
  })

  test.each([
    ['an exclude', {}],
    ['an include', { include: ['*.txt'] }],
  ])('listings and both kinds of search keep to %s', async (_, mount) => {
    const { ws } = await openProject({ 'sub/b.txt': 'TOKEN=public\n' }, mount)
    const { seen } = await runAgent(ws, [
      ['list_files', { path: '.', maxDepth: 5, showHidden: true }],
      ['grep', { pattern: 'TOKEN', includeHidden: true }],
      ['grep', { pattern: 'TOKEN(?==)', path: '/work', includeHidden: true }],
    ])
    const match = expect.stringContaining('work/sub/b.txt:1')
    expect(seen).toEqual([expect.stringContaining('b.txt'), match, match])
    expect(seen.join()).not.toMatch(/\.env|s3cret/)
  })

  test('requireReadBeforeWrite lets a new file and a read one through', async () => {
    const { dir, ws } = await openProject()
    const edit = ['edit_file', { path: 'work/a.txt', old_string: 'two', new_string: '2' }]
    const create = ['write_file', { path: 'work/b.txt', content: 'b' }]
    const calls = [create, edit, ['read_file', { path: 'work/a.txt' }], edit]
    const strict = { requireReadBeforeWrite: true }
    const tools = { mastra_workspace_write_file: strict, mastra_workspace_edit_file: strict }
    const { seen } = await runAgent(ws, calls, tools)
    expect(seen[1]).toMatch(/has not been read/)
    expect(tree(dir)).toEqual({ ...EDITED, 'b.txt': 'b' })
  })

  test('an image is sent as one, and an edit keeps UTF-16', async () => {
    const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
    const { dir, ws } = await openProject({ 'dot.gif': GIF, 'wide.txt': utf16('café\n') })
    const calls = [
      ['read_file', { path: 'work/dot.gif' }],
      ['edit_file', { path: 'work/wide.txt', old_string: 'café', new_string: 'thé' }],
    ]
    const { request } = await runAgent(ws, calls, { mastra_workspace_read_file: { mediaTypes: ['image/gif'] } })
    expect(JSON.stringify(request.prompt)).toContain(GIF.toString('base64'))
    expect(readFileSync(join(dir, 'wide.txt'))).toEqual(utf16('thé\n'))
  })

  test('a read-only run is offered no tool that writes', async () => {
    const { ws } = await openProject()
    const { request } = await runAgent(await ws.startRun({ access: 'read-only' }), [])
    const names = request.tools.map(({ name }) => name)
    expect(names).toContain('mastra_workspace_read_file')
    expect(names).not.toContain('mastra_workspace_write_file')
  })
})

describe("it does what Mastra's LocalFilesystem does", () => {
  const TREE = { 'a.txt': 'a\n', 'b.md': 'b\n', 'sub/c.txt': 'c\n', 'sub/deep/d.txt': 'd\n', 'empty/': '' }
  const comparable = (value) => {
    if (Array.isArray(value)) return value.toSorted((a, b) => a.name.localeCompare(b.name))
    return value?.modifiedAt ? [value.name, value.type, value.mimeType, value.type === 'file' && value.size] : value
  }
  const outcomeOf = (promise) => promise.then(comparable, (error) => [error.constructor, error.code])

  test.each([
    ['readFile', 'work/a.txt'],
    ['readFile', './work/a.txt', { encoding: 'utf-8' }],
    ['readFile', 'work/a.txt', { encoding: 'hex' }],
    ['readFile', 'work/absent'],
    ['readFile', 'absent'],
    ['readFile', 'work/sub'],
    ['writeFile', 'work/new/e.txt', 'e'],
    ['writeFile', 'work/a.txt', new Uint8Array([65])],
    ['writeFile', 'work/a.txt', 'x', { overwrite: false }],
    ['writeFile', 'work/e.txt', 'x', { overwrite: false, recursive: false }],
    ['writeFile', 'work/new/e.txt', 'x', { recursive: false }],
    ['writeFile', 'work/a.txt', 'x', { expectedMtime: new Date(0) }],
    ['writeFile', 'work/e.txt', 'x', { expectedMtime: new Date(0) }],
    ['appendFile', 'work/a.txt', 'more'],
    ['appendFile', 'work/e.txt', Buffer.from('e')],
    ['deleteFile', 'work/a.txt'],
    ['deleteFile', 'work/absent'],
    ['deleteFile', 'work/absent', { force: true }],
    ['deleteFile', 'work/empty'],
    ['copyFile', 'work/a.txt', 'work/b.md'],
    ['copyFile', 'work/a.txt', 'work/b.md', { overwrite: false }],
    ['copyFile', 'work/absent', 'work/e.txt'],
    ['copyFile', 'work/sub', 'work/copy'],
    ['copyFile', 'work/sub', 'work/copy', { recursive: true }],
    ['moveFile', 'work/a.txt', 'work/b.md'],
    ['moveFile', 'work/a.txt', 'work/b.md', { overwrite: false }],
    ['moveFile', 'work/sub', 'work/new/moved'],
    ['moveFile', 'work/absent', 'work/e.txt'],
    ['mkdir', 'work/x/y'],
    ['mkdir', 'work/x/y', { recursive: false }],
    ['mkdir', 'work/sub'],
    ['mkdir', 'work/a.txt'],
    ['rmdir', 'work/empty'],
    ['rmdir', 'work/sub'],
    ['rmdir', 'work/sub', { recursive: true }],
    ['rmdir', 'work/absent'],
    ['rmdir', 'work/absent', { force: true }],
    ['rmdir', 'work/a.txt'],
    ['readdir', '.'],
    ['readdir', 'work/'],
    ['readdir', 'work', { extension: ['.md'] }],
    ['readdir', 'work/./sub', { recursive: true }],
    ['readdir', 'work', { recursive: true, maxDepth: 1, extension: 'txt' }],
    ['readdir', 'work/absent'],
    ['readdir', 'work/a.txt'],
    ['exists', 'work/sub'],
    ['exists', 'work/absent'],
    ['stat', 'work/b.md'],
    ['stat', 'work/sub'],
    ['stat', 'work/absent'],
  ].map(([method, ...args]) => [method, args]))('%s %j', async (method, args) => {
    const { dir, ws } = await openProject({ ...TREE, '.env': '' }, { exclude: [] })
    const basePath = mirrorRoot(tree(dir))
    const expected = await outcomeOf(new mastra.LocalFilesystem({ basePath })[method](...args))
    expect(await outcomeOf(createFilesystem(ws)[method](...args))).toEqual(expected)
    expect(tree(dir)).toEqual(tree(join(basePath, 'work')))
  })
})

describe('the boundary', () => {
  test.each([
    ['outside_include', '/work/.env'],
    ['traversal', '/work/../work/a.txt'],
    ['symlink', '/work/link'],
  ])('%s is a PermissionError whose cause is ours', async (code, path) => {
    const { ws } = await openProject({ link: { link: 'a.txt' } })
    const error = await createFilesystem(ws).readFile(path).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(mastra.PermissionError)
    expect(error).toMatchObject({ message: error.cause.message, cause: { code } })
  })

  test('a left-out file does not exist, and a forced rmdir says that it stayed', async () => {
    const files = { 'sub/.env': 'secret', 'sub/b.txt': 'b', 'sub/c.log': 'c' }
    const { dir, ws } = await openProject(files, { ignore: ['*.log'] })
    const filesystem = createFilesystem(ws)
    expect(await filesystem.exists('/work/sub/.env')).toBe(false)
    const removal = filesystem.rmdir('/work/sub', { recursive: true, force: true })
    await expect(removal).rejects.toThrow(mastra.DirectoryNotEmptyError)
    expect(tree(join(dir, 'sub'))).toEqual({ '.env': 'secret', 'c.log': 'c' })
  })

  test("expectedMtime takes stat's time until the file changes", async () => {
    const { dir, ws } = await openProject()
    const filesystem = createFilesystem(ws)
    utimesSync(join(dir, 'a.txt'), 1000.5, 1000.5)
    const expectedMtime = (await filesystem.stat('/work/a.txt')).modifiedAt
    await filesystem.writeFile('/work/a.txt', 'first', { expectedMtime })
    const second = filesystem.writeFile('/work/a.txt', 'second', { expectedMtime })
    await expect(second).rejects.toThrow(mastra.StaleFileError)
    expect(tree(dir)['a.txt']).toBe('first')
  })
})

test('grep does not count hidden files against its cap', async () => {
  const { ws } = await openProject({ '.hidden': 'two\n'.repeat(1500), 'b.txt': 'two\n' })
  const options = { pattern: 'TWO', path: '/work/', caseSensitive: false, includeHidden: false }
  expect(await createFilesystem(ws).grep({ ...options, maxTotalMatches: 1, contextLines: 1 })).toEqual([
    { path: 'a.txt', matches: [{ line: 2, column: 0, text: 'two', before: ['one'], after: ['three'] }] },
  ])
})

test('on a draft mount a folder is gone once it is removed, empty or full of drafts', async () => {
  const { dir, ws } = await openProject({}, { autoMaterialize: false })
  const filesystem = createFilesystem(ws)
  await filesystem.mkdir('/work/empty')
  await filesystem.mkdir('/work/full/inner')
  await filesystem.writeFile('/work/full/inner/b.txt', 'b')
  await filesystem.rmdir('/work/empty')
  await filesystem.rmdir('/work/full', { recursive: true })
  expect([await filesystem.exists('/work/empty'), await filesystem.exists('/work/full')]).toEqual([false, false])
  expect(tree(dir)).toEqual(FILES)
})

test('on a read-only mount, deleting a missing file is a PermissionError', async () => {
  const { ws } = await openProject({}, { mode: 'read-only' })
  await expect(createFilesystem(ws).deleteFile('/work/absent')).rejects.toThrow(mastra.PermissionError)
})
