// What every adapter with approval must do with several changes to one file in one step.

import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { blobId, tree } from '../support/scratch.mjs'
import { GIF, HANDLES, openProject } from './project.mjs'

const path = 'work/a.txt'
const edit = (oldString, newString, more) => ['edit', { path, oldString, newString, ...more }]
const editMany = (oldString, newString) => ['edit_many', { edits: [{ path, oldString, newString }] }]
const patch = (hunk) => ['apply_patch', { patch: `*** Begin Patch\n*** Update File: ${path}\n@@\n${hunk}\n*** End Patch` }]

/** A store that keeps only JSON and takes its time, as a database would. `onGet` is called before each read. */
export function storeOfJson(onGet = () => {}) {
  const rows = new Map()
  return {
    rows,
    get: (key) => sleep(1).then(onGet).then(() => (rows.has(key) ? JSON.parse(rows.get(key)) : undefined)),
    set: (key, preview) => sleep(1).then(() => rows.set(key, JSON.stringify(preview))),
    delete: (key) => sleep(1).then(() => rows.delete(key)),
  }
}

/**
 * `step(files, calls, options, answer)` makes the calls in one step. If the user is asked, it awaits `answer()`, a list
 * of booleans, and goes on with new tools. It gives, for each call, 'done' or the text of its failure.
 */
export function testOneStep(step) {
  async function outcome(calls, { text = 'one\ntwo\nthree\n', answer = () => calls.map(() => true), ...options } = {}) {
    const { dir, ws } = await openProject({ 'a.txt': text })
    const results = await step(await ws.startRun(), calls, { previews: storeOfJson(), ...options }, () => answer(dir))
    return [tree(dir)['a.txt'], ...results]
  }
  const stale = expect.stringMatching(/changed/)
  const overlaps = expect.stringMatching(/no longer change the lines that were approved/)

  describe('changes to one file in one step', () => {
    test.each(Object.keys(HANDLES))('all land on a %s, whichever tool makes them', async (kind) => {
      const { dir, ws } = await openProject({ 'a.txt': 'a\nb\nc\nd\ne' })
      const { files, publish } = await HANDLES[kind](ws)
      const calls = [editMany('c', 'C\nC'), patch('-a'), edit('e', 'E'), edit('b', 'B\nB\nB')]
      const previews = storeOfJson()
      expect(await step(files, calls, { previews }, () => calls.map(() => true))).toEqual(calls.map(() => 'done'))
      await publish()
      expect(tree(dir)['a.txt']).toBe('B\nB\nB\nC\nC\nd\nE')
      expect(previews.rows.size).toBe(0)
    })

    test('both land when `decide` approves them, however long it takes', async () => {
      const decide = ({ input }) => sleep(input.oldString === 'one' ? 0 : 100, 'approved')
      expect(await outcome([edit('one', '1\n1'), edit('three', '3')], { decide })).toEqual(['1\n1\ntwo\n3\n', 'done', 'done'])
    })

    test('both land when each names the hash that the model read', async () => {
      const ifHash = blobId('one\ntwo\nthree\n')
      const calls = [edit('one', '1', { ifHash }), edit('three', '3', { ifHash })]
      expect(await outcome(calls)).toEqual(['1\ntwo\n3\n', 'done', 'done'])
    })

    test('a denied one holds up no other', async () => {
      const calls = [edit('one', '1'), edit('two', '2'), edit('three', '3')]
      const [text] = await outcome(calls, { answer: () => [true, false, true] })
      expect(text).toBe('1\ntwo\n3\n')
    })

    test.each([
      ['changes the same line', [edit('two', '2'), edit('two', 'II')], 'one\n2\nthree\n'],
      ['changes another part of the line', [edit('th', 'TH'), edit('ee', 'EE')], 'one\ntwo\nTHree\n'],
      ['would now match more', [edit('one', 'two!'), edit('two', '2', { replaceAll: true })], 'two!\ntwo\nthree\n'],
      ['would now match elsewhere', [patch('-one\n two\n three\n+one'), edit('one', '1')], 'two\nthree\none\n'],
      ['would write the first away', [edit('one', '1'), ['write', { path, content: 'one\ntwo\n3\n' }]], '1\ntwo\nthree\n'],
    ])('one that %s is refused', async (_, calls, text) => {
      expect(await outcome(calls)).toEqual([text, 'done', overlaps])
    })

    test('a deletion does not take an edit with it', async () => {
      expect(await outcome([edit('one', '1'), ['delete', { path }]])).toEqual(['1\ntwo\nthree\n', 'done', stale])
    })

    test('nor does a binary file that is moved onto it', async () => {
      const { dir, ws } = await openProject({ 'dot.gif': GIF })
      const calls = [edit('one', '1'), ['move', { from: 'work/dot.gif', to: path, overwrite: true }]]
      const results = await step(ws, calls, { previews: storeOfJson() }, () => [true, true])
      expect([tree(dir)['a.txt'], ...results]).toEqual(['1\ntwo\nthree\n', 'done', stale])
    })

    test("a person's change before the answer stops both", async () => {
      const answer = (dir) => {
        appendFileSync(join(dir, 'a.txt'), 'mine\n')
        return [true, true]
      }
      expect(await outcome([edit('one', '1'), edit('two', '2')], { answer })).toEqual(['one\ntwo\nthree\nmine\n', stale, stale])
    })

    test.each([edit, editMany])("a person's change right after the first stops the second (%#)", async (first) => {
      const { dir, ws } = await openProject()
      const previews = storeOfJson(() => {
        if (tree(dir)['a.txt'] === '1\ntwo\nthree\n') appendFileSync(join(dir, 'a.txt'), 'mine\n')
      })
      const results = await step(ws, [first('one', '1'), edit('two', '2')], { previews }, () => [true, true])
      expect([tree(dir)['a.txt'], ...results]).toEqual(['1\ntwo\nthree\nmine\n', 'done', stale])
    })

    test('a store that fails after the first has landed does not make it a failure', async () => {
      const previews = storeOfJson()
      const answer = () => {
        previews.set = () => Promise.reject(new Error('The database is down.'))
        return [true, true]
      }
      expect(await outcome([edit('one', '1'), edit('two', '2')], { previews, answer })).toEqual(['1\ntwo\nthree\n', 'done', stale])
    })
  })
}
