import { expect, test } from 'vitest'
import { synced } from '../history/support/stage.mjs'
import { codeOf, git, seeded } from '../support/scratch.mjs'
import { F, page, together, turn } from './turns.mjs'

const who = async (ws, path = F, options = {}) => (await ws.blame(path, options)).map((it) => [it.fromLine, it.toLine, it.run ?? it.source])

test('names the run or the person behind each line, saved just now or earlier', async () => {
  const { ws, put, first } = await synced({ [F]: page() })
  await turn(ws, { 'line 5': 'run' }, { id: 'one' })
  put(F, page({ 5: 'run', 6: 'person' }))
  expect(await who(ws)).toEqual([[1, 4, 'disk'], [5, 5, 'one'], [6, 6, 'disk'], [7, 40, 'disk']])
  expect(await who(ws, F, { at: first })).toEqual([[1, 40, 'disk']])
})

test('follows a rename, with an edit too', async () => {
  const { ws, put, remove } = await synced({ [F]: page() })
  await turn(ws, { 'line 5': 'run' }, { id: 'one' })
  await ws.move(F, 'work/g.txt')
  remove('work/g.txt')
  put('work/h.txt', page({ 5: 'run', 40: 'person' }))
  expect(await who(ws, 'work/h.txt')).toEqual([[1, 4, 'disk'], [5, 5, 'one'], [6, 39, 'disk'], [40, 40, 'disk']])
})

test('gives lines back to their writers after an undo and a redo', async () => {
  const { ws } = await synced({ [F]: page() })
  await turn(ws, { 'line 5': 'first' }, { id: 'one' })
  const second = await ws.startRun({ id: 'two' })
  await second.edit(F, 'first', 'second')
  await second.write('work/new.txt', 'new\n')
  await second.undo()
  expect((await who(ws))[1]).toEqual([5, 5, 'one'])
  await second.redo()
  expect((await who(ws))[1]).toEqual([5, 5, 'two'])
  expect(await who(ws, 'work/new.txt')).toEqual([[1, 1, 'two']])
})

test('is as it was after an undo and a redo of look-alike lines and files', async () => {
  const { ws } = await synced({ [F]: page(), 'work/g.txt': page({ 1: 'g' }) })
  const runs = [await turn(ws, { 'line 9': 'line 9\n\ntest a\nend' }), await turn(ws, { 'line 5': 'line 5\n\ntest b\nend' }), await ws.startRun()]
  const earlier = await ws.blame('work/g.txt')
  await runs[2].delete('work/g.txt')
  await runs[2].write('work/h.txt', page({ 1: 'h' }))
  const before = await ws.blame(F)
  const work = await together(ws, ...runs)
  await work.undo()
  expect(await ws.blame('work/g.txt')).toEqual(earlier)
  await work.redo()
  expect(await ws.blame(F)).toEqual(before)
})

test('names a merged fork', async () => {
  const { ws } = await synced({ [F]: page() })
  const fork = await ws.fork()
  await fork.edit(F, 'line 5\n', 'fork\n')
  await fork.merge()
  expect((await who(ws))[1]).toEqual([5, 5, fork.id])
})

test('refuses what has no lines in history', async () => {
  const files = { 'work/empty': '', 'work/a.bin': '\0\0\0x', 'work/sub/a': 'a', 'work/a.log': 'a\n' }
  const { ws } = await synced(files, { ignore: ['*.log'] })
  expect(await who(ws, 'work/empty')).toEqual([])
  const codes = await Promise.all(['a.bin', 'sub', 'absent', 'a.log'].map((name) => codeOf(ws.blame(`work/${name}`))))
  expect(codes).toEqual(['not_text', 'directory', 'not_found', 'not_found'])
})

test('agrees with git on random edits, and so does the log of a path', async () => {
  const { ws, store } = await synced({ [F]: page() })
  const random = seeded(1)
  const lines = page().split(/(?<=\n)/)
  for (let i = 0; i < 150; i++) {
    lines.splice(random.int(lines.length), random.int(3), ...Array.from({ length: 1 + random.int(2) }, (_, n) => `new ${i}.${n}\n`))
    await ws.write(random() < 0.6 ? F : 'work/sub/other.txt', lines.join(''))
  }
  const ours = (await ws.blame(F)).flatMap(({ fromLine, toLine, id }) => Array(toLine - fromLine + 1).fill(id))
  const { versions } = await ws.log({ path: F, limit: Infinity })
  await ws.close()
  expect(ours).toEqual(git(store, 'blame', '-ls', '--root', 'main', '--', F).match(/^\w{40}/gm))
  expect(versions.map(({ id }) => id)).toEqual(git(store, 'log', '--format=%H', 'main', '--', F).match(/\w{40}/g))
})
