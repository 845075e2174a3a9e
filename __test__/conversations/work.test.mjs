// Several runs as one, and undo and redo any number of times.
import { chmodSync, existsSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { DRAFTS, fsck, stage, synced, versionIds } from '../history/support/stage.mjs'
import { codeOf, open } from '../support/scratch.mjs'
import { F, changedLines, page, together, turn } from './turns.mjs'

describe('several runs', () => {
  test('have one diff, with their lines and nobody else\'s', async () => {
    const { ws, put } = await synced({ [F]: page() })
    const first = await turn(ws, { 'line 5': 'first' })
    put(F, page({ 5: 'first', 6: 'person', 20: 'person too' }))
    await turn(ws, { 'line 25': 'other run' })
    const second = await turn(ws, { 'first': 'second', 'line 30': 'second too' })
    const diffs = await (await together(ws, second, first)).diff()
    expect(changedLines(diffs)).toEqual(['-line 5', '+second', '-line 30', '+second too'])
    expect(diffs).toMatchObject([{ path: F, added: 2, removed: 2 }])
  })

  test('that edited one line have one preview without conflicts, and one version', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const work = await together(ws, await turn(ws, { 'line 5': 'eight' }), await turn(ws, { eight: 'nine' }))
    const before = await versionIds(ws)
    const preview = await work.undo({ dryRun: true })
    expect(preview.conflicts).toEqual([])
    expect(changedLines(preview.diffs)).toEqual(['-nine', '+line 5'])
    const { version } = await work.undo({ ifHashes: preview.before })
    expect(await versionIds(ws)).toEqual([version, ...before])
    expect(get(F)).toBe(page())
    expect((await ws.runs()).runs.map(({ undoneBy }) => undoneBy)).toEqual([version, version])
  })

  test('are undone all or not at all', async () => {
    const { ws, put, get } = await synced({ [F]: page() })
    const first = await turn(ws, { 'line 5': 'first' })
    const second = await ws.startRun()
    await second.write('work/new.txt', 'new\n')
    put(F, page({ 5: 'person' }))
    expect((await (await together(ws, first, second)).undo()).conflicts).toMatchObject([{ path: F }])
    expect([get(F), get('work/new.txt')]).toEqual([page({ 5: 'person' }), 'new\n'])
  })

  test('that made a file and removed it show nothing of it', async () => {
    const { ws } = await synced({ [F]: page() })
    const [first, second] = [await ws.startRun(), await ws.startRun()]
    await first.write('work/new.txt', 'new\n')
    await second.delete('work/new.txt')
    const work = await together(ws, first, second)
    expect(await work.diff()).toEqual([])
    expect((await work.undo()).changes).toEqual([])
  })

  test('must all exist, and be no forks', async () => {
    const { ws } = await synced({ [F]: page() })
    expect(await codeOf(ws.openRuns(['nobody']))).toBe('unknown_id')
    expect(await codeOf(together(ws, await ws.fork()))).toBe('unknown_id')
    expect(await codeOf(ws.openRuns('one'))).toBe('invalid_argument')
  })

  test('a conversation is a run and all that it continues, oldest first', async () => {
    const { ws } = await synced({ [F]: page() })
    await ws.startRun({ id: 'one' })
    await ws.startRun({ id: 'aside', continues: 'one' })
    await ws.startRun({ id: 'two', continues: 'one' })
    await ws.startRun({ id: 'three', continues: 'two' })
    expect((await ws.conversation('three')).map(({ id, continues }) => [id, continues])).toEqual([['one', undefined], ['two', 'one'], ['three', 'two']])
    expect(await codeOf(ws.conversation('nobody'))).toBe('unknown_id')
  })
})

describe('undo and redo', () => {
  test.each([['on disk', {}], ['as drafts', DRAFTS]])('alternate %s, beside a person', async (_, settings) => {
    const { ws, store } = await synced({ [F]: page(), 'work/old.txt': 'old\n' }, settings)
    const run = await ws.startRun()
    await run.edit(F, 'line 5\n', 'run\n')
    await run.move('work/old.txt', 'work/sub/new.txt')
    const person = {}
    const state = async () => [(await ws.read(F)).content, (await ws.glob('**')).paths.sort(), 'undoneBy' in (await run.summary())]
    for (const line of [10, 20, 30]) {
      await run.undo()
      expect(await state()).toEqual([page(person), [F, 'work/old.txt'], true])
      await ws.edit(F, `line ${line}\n`, `person ${line}\n`)
      person[line] = `person ${line}`
      await run.redo()
      expect(await state()).toEqual([page({ ...person, 5: 'run' }), [F, 'work/sub/new.txt'], false])
      expect((await run.redo()).changes).toEqual([])
    }
    await ws.close()
    fsck(store)
  })

  test('an undo that was reverted can be made again, and a reverted revert can be redone', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const run = await turn(ws, { 'line 5': 'run' })
    const back = await ws.revert((await run.undo()).version)
    expect((await run.summary()).undoneBy).toBeUndefined()
    await ws.revert(back.version)
    expect(get(F)).toBe(page())
    await run.redo()
    await ws.revert((await run.undo()).version)
    expect((await run.undo()).changes).toMatchObject([{ path: F }])
    expect(get(F)).toBe(page())
  })

  test('a restore to before an undo lets it be made again', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const run = await turn(ws, { 'line 5': 'run' })
    const { id } = await ws.checkpoint()
    await run.undo()
    await ws.restore(id)
    await run.undo()
    expect(get(F)).toBe(page())
  })

  test('an undo while the edit was stashed does not use it up', async () => {
    const { ws, put, get } = await synced({ [F]: page() })
    const run = await turn(ws, { 'line 5': 'run' })
    put(F, page())
    expect((await run.undo()).changes).toEqual([])
    put(F, page({ 5: 'run' }))
    await run.undo()
    expect(get(F)).toBe(page())
  })

  test('an undo on one branch leaves the run to be undone on another', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const run = await turn(ws, { 'line 5': 'run' })
    await ws.createBranch('side')
    await run.undo()
    await ws.switchBranch('side')
    await run.undo()
    expect(get(F)).toBe(page())
  })

  test('an undo is refused on a branch that never had the run', async () => {
    const { ws } = await synced({ [F]: page() })
    await ws.createBranch('earlier')
    const run = await turn(ws, { 'line 5': 'run' })
    await ws.switchBranch('earlier')
    await expect(run.undo()).rejects.toMatchObject({ code: 'invalid_argument', message: expect.stringContaining('another branch') })
  })

  test('a file whose edit was stashed is left to undo later, although another file was undone', async () => {
    const { ws, put, get } = await synced({ [F]: page() })
    const run = await ws.startRun()
    await run.write(F, page({ 5: 'run' }))
    await run.write('work/new.txt', '')
    put(F, page())
    expect((await run.undo()).changes).toEqual([{ path: 'work/new.txt', kind: 'deleted' }])
    put(F, page({ 5: 'run' }))
    await run.undo()
    expect(get(F)).toBe(page())
  })

  test('a mount that has become read-only is passed over', async () => {
    const { ws, config, get } = await stage({}, { mounts: { work: {}, notes: {} } })
    const run = await ws.startRun()
    for (const path of [F, 'notes/a']) await run.write(path, 'run')
    await ws.close()
    const reopened = await open({ ...config, mounts: [config.mounts[0], { ...config.mounts[1], mode: 'read-only' }] })
    expect((await (await reopened.openRun(run.id)).undo()).changes).toEqual([{ path: F, kind: 'deleted' }])
    expect(get('notes/a')).toBe('run')
  })

  test('one of several that were undone together is redone alone', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const runs = [await turn(ws, { 'line 5': 'first' }), await turn(ws, { 'line 20': 'second' })]
    await (await together(ws, ...runs)).undo()
    await runs[1].redo()
    expect(get(F)).toBe(page({ 20: 'second' }))
    await (await together(ws, ...runs)).redo()
    expect(get(F)).toBe(page({ 5: 'first', 20: 'second' }))
  })

  test('changes that cancel out are undone and redone like the rest', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const [first, second] = [await turn(ws, { 'line 5': 'first' }), await ws.startRun()]
    const third = await ws.startRun()
    await second.write('work/new.txt', 'new\n')
    await third.delete('work/new.txt')
    await (await together(ws, first, second, third)).undo()
    await second.redo()
    expect(get('work/new.txt')).toBe('new\n')
    await second.undo()
    await (await together(ws, first, second, third)).redo()
    await third.undo()
    expect(get('work/new.txt')).toBe('new\n')
  })

  test('a line that a later run took back returns with its own run', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const runs = [await turn(ws, { 'line 5': 'a', 'line 20': 'b' }), await turn(ws, { a: 'line 5' })]
    await (await together(ws, ...runs)).undo()
    await runs[0].redo()
    expect(get(F)).toBe(page({ 5: 'a', 20: 'b' }))
  })

  test('lines that were put in side by side come back in their order', async () => {
    const { ws, get } = await synced({ [F]: page() })
    const runs = [await turn(ws, { 'line 5': 'line 5\na' }), await turn(ws, { a: 'a\nb' })]
    for (const run of runs.toReversed()) await run.undo()
    await runs[1].redo()
    await (await together(ws, ...runs)).redo()
    expect(get(F)).toBe(page({ 5: 'line 5\na\nb' }))
  })

  test('a redo over a person\'s change of the same line is a conflict, until it is settled', async () => {
    const { ws, put, get } = await synced({ [F]: page() })
    const run = await turn(ws, { 'line 5': 'run' })
    await run.undo()
    put(F, page({ 5: 'person' }))
    expect((await run.redo()).conflicts).toMatchObject([{ path: F, kind: 'both_changed' }])
    expect(get(F)).toBe(page({ 5: 'person' }))
    await run.redo({ prefer: 'incoming' })
    expect(get(F)).toBe(page({ 5: 'run' }))
  })

  test('bring back what a command did to modes, binaries and ignored files', async () => {
    const files = { [F]: page(), 'work/.gitignore': 'data/\n', 'work/data/rows': 'rows', 'work/a.bin': '\0old' }
    const { ws, at, get, mode } = await synced(files, { gitignore: true }, { commands: { allow: 'any', shell: true } })
    chmodSync(at(F), 0o644)
    const run = await ws.startRun()
    await run.exec('chmod 755 f.txt; rm -r data; printf "\\0new" > a.bin')
    const isKept = (await ws.capabilities()).attribution === 'traced'
    for (let round = 0; round < 2; round++) {
      await run.undo()
      expect([mode(F), get('work/a.bin'), get('work/data/rows')]).toEqual([0o644, '\0old', isKept ? 'rows' : undefined])
      await run.redo()
      expect([mode(F), get('work/a.bin'), existsSync(at('work/data'))]).toEqual([0o755, '\0new', false])
    }
  })
})
