// History on mounts that are read-only, or keep none.
import { describe, expect, test } from 'vitest'
import { blobId, codeOf, git, open } from '../support/scratch.mjs'
import { stage, textAt, versionIds } from './support/stage.mjs'

describe('a read-only mount', () => {
  test.each(['restore', 'revert', 'switchBranch'])('follows the disk through a %s', async (way) => {
    const { ws, put, tree } = await stage({ 'work/a': 'old', 'docs/a': 'old' }, { mounts: { work: {}, docs: { mode: 'read-only' } } })
    const { id } = await ws.checkpoint()
    await ws.createBranch('before')
    for (const path of ['work/a', 'docs/a', 'docs/b']) put(path, 'new')
    const { version } = await ws.sync()
    expect(await textAt(ws, 'docs/a', id)).toBe('old')

    await ws[way]({ restore: id, revert: version, switchBranch: 'before' }[way])
    await ws.materialize({ force: true })
    expect(tree()).toEqual({ 'work/a': 'old', 'docs/a': 'new', 'docs/b': 'new' })
    expect(await ws.read('docs/a')).toMatchObject({ content: 'new', state: 'synced' })
    await ws.sync()
    expect([await textAt(ws, 'docs/b', (await ws.status()).branch), (await ws.status()).mounts[1].drafts]).toEqual(['new', []])
  })

  test('is left alone by the undo of a run from when it was writable', async () => {
    const place = await stage({ 'work/a': 'old' })
    await (await place.ws.startRun({ id: 'r' })).write('work/a', 'new')
    const ws = await place.reopen({ mode: 'read-only' })
    expect((await (await ws.openRun('r')).undo()).changes).toEqual([])
    expect(place.get('work/a')).toBe('new')
  })

  test('is named by that undo, which can be finished once it is writable again', async () => {
    const place = await stage({ 'work/a': 'old' })
    await (await place.ws.startRun({ id: 'r' })).write('work/a', 'new')
    const ws = await place.reopen({ mode: 'read-only' })
    expect((await (await ws.openRun('r')).undo()).incomplete).toEqual([{ path: 'work/a', code: 'read_only' }])
    expect((await ws.runs()).runs[0].undoneBy).toBeUndefined()

    const writable = await place.reopen({})
    expect((await (await writable.openRun('r')).undo()).incomplete).toBeUndefined()
    expect(place.get('work/a')).toBe('old')
  })

  test('keeps a run from counting as undone when its other mount has been taken back', async () => {
    const { ws, config, tree } = await stage({ 'work/a': 'old', 'docs/a': 'old' }, { mounts: { work: {}, docs: {} } })
    const run = await ws.startRun({ id: 'r' })
    for (const path of ['work/a', 'docs/a']) await run.write(path, 'new')
    await ws.close()
    const [work, docs] = config.mounts
    const reopened = await open({ ...config, mounts: [work, { ...docs, mode: 'read-only' }] })

    expect((await (await reopened.openRun('r')).undo()).incomplete).toEqual([{ path: 'docs/a', code: 'read_only' }])
    expect(tree()).toEqual({ 'work/a': 'old', 'docs/a': 'new' })
    expect((await reopened.runs()).runs[0].undoneBy).toBeUndefined()
  })
})

describe('a mount with no history', () => {
  const mounts = { work: {}, plain: { history: false } }

  test('is changed on disk alone, and nothing of it is stored', async () => {
    const { ws, tree, store } = await stage({ 'work/a': 'a', 'plain/a': 'before' }, { mounts })
    await ws.checkpoint()
    const versions = await versionIds(ws)
    const calls = [() => ws.write('plain/b', 'written'), () => ws.edit('plain/a', 'before', 'after'), () => ws.move('plain/b', 'plain/c'), () => ws.delete('plain/a')]
    for (const call of calls) {
      const { onDisk, version, changes } = await call()
      expect([onDisk, version, changes.length > 0]).toEqual([true, undefined, true])
    }
    expect((await ws.sync()).changes).toEqual([])
    expect([tree(), await versionIds(ws)]).toEqual([{ 'work/a': 'a', 'plain/c': 'written' }, versions])
    const objects = git(store, 'cat-file', '--batch-all-objects', '--batch-check')
    expect(['a', 'before', 'after', 'written'].filter((content) => objects.includes(blobId(content)))).toEqual(['a'])
  })

  test('is left alone by restore and undo', async () => {
    const { ws, tree } = await stage({ 'work/a': 'old', 'plain/a': 'old' }, { mounts })
    const { id } = await ws.checkpoint()
    const run = await ws.startRun()
    await run.editMany(['work/a', 'plain/a'].map((path) => ({ path, oldString: 'old', newString: 'new' })))
    await run.undo()
    await ws.restore(id)
    expect(tree()).toEqual({ 'work/a': 'old', 'plain/a': 'new' })
  })

  test('cannot keep drafts', async () => {
    expect(await codeOf(stage({}, { mounts: { plain: { history: false, autoMaterialize: false } } }))).toBe('invalid_config')
  })
})
