// Merges in which the two sides' changes touch.

import { expect, test } from 'vitest'
import { openWork, populate, tree } from '../support/scratch.mjs'

const lines = (text) => `${text.replaceAll('|', '\n')}\n`

/** Each gives the outcome of merging an agent's `ours` with a person's `theirs`. */
const INDEPENDENT = {
  async fork(base, ours, theirs) {
    const { ws, dir } = await openWork({ a: base })
    const fork = await ws.fork()
    await fork.write('work/a', ours)
    populate(dir, { a: theirs })
    return { ...(await fork.merge()), text: tree(dir).a }
  },
  async draft(base, ours, theirs) {
    const { ws, dir } = await openWork({ a: base }, { autoMaterialize: false })
    await ws.write('work/a', ours)
    populate(dir, { a: theirs })
    await ws.sync()
    return { ...(await ws.materialize()), text: tree(dir).a }
  },
}

async function undone(before, byRun, byPerson) {
  const { ws, dir } = await openWork({ a: lines(before) })
  const run = await ws.startRun()
  await run.write('work/a', lines(byRun))
  populate(dir, { a: lines(byPerson) })
  return { ...(await run.undo()), text: tree(dir).a, diff: await run.diff() }
}

for (const [kind, merge] of Object.entries(INDEPENDENT)) {
  test.for([
    ['the same new line, beside a change', 'f(){|ship()|}', 'f(){|charge()|ship()|}', 'f(x){|charge()|ship()|}'],
    ['a line added to a block that is deleted', 'if a:|  one|if b:|  two|end', 'if a:|  one|end', 'if a:|  one|if b:|  two|  three|end'],
    ['a line added before a changed one', 'a|b|c', 'a|new|b|c', 'a|B|c'],
  ])(`${kind}: %s is a conflict`, async ([, ...texts]) => {
    const [base, one, other] = texts.map(lines)
    for (const [ours, theirs] of [[one, other], [other, one]]) {
      expect(await merge(base, ours, theirs)).toMatchObject({ conflicts: [{ kind: 'both_changed' }], text: theirs })
    }
  })

  test(`${kind}: changed neighbours merge and are listed, and changes apart are not listed`, async () => {
    const touching = await merge(...['a|b|c', 'A|b|c', 'a|B|c'].map(lines))
    expect(touching).toMatchObject({ conflicts: [], adjacent: ['work/a'], text: lines('A|B|c') })
    const apart = await merge(...['a|b|c', 'A|b|c', 'a|b|C'].map(lines))
    expect(apart).toMatchObject({ conflicts: [], text: lines('A|b|C') })
    expect(apart.adjacent).toBeUndefined()
  })
}

test("undo keeps a neighbour's insertion, and lists the file", async () => {
  expect(await undone('a|b', 'a|run|b', 'a|run|person|b')).toMatchObject({ adjacent: ['work/a'], text: lines('a|person|b') })
  expect(await undone('def f():|  x', 'def g():|  x', 'def g():|  new|  x')).toMatchObject({ text: lines('def f():|  new|  x') })
})

test.for([
  ['hangs beneath a line that goes', 'if a:|  one', 'if a:|  one|if b:|  two', 'if a:|  one|if b:|  two|  three'],
  ['continues a statement that goes', 'if a:|  x', 'if a:|  x|if b:|  y', 'if a:|  x|if b:|  y|else:|  three'],
  ['decorates a function that goes', 'def b', '@login|def a|def b', '@cache|@login|def a|def b'],
  ['is in a section that goes', '[a]|x=1', '[a]|x=1|[b]|y=1', '[a]|x=1|[b]|y=1|w=1'],
  ['hangs there after a comment', 'def a():|  x', 'def a():|  x|def b():|  y', 'def a():|  x|def b():|  y|#  old|  three'],
  ['would stand twice', 'start|charge()|ship()', 'start|wait()|ship()', 'start|wait()|charge()|ship()'],
])('undo meets a conflict where an insertion %s, and the diff is still only the run', async ([, before, byRun, byPerson]) => {
  const { conflicts, text, diff } = await undone(before, byRun, byPerson)
  expect(conflicts).toHaveLength(1)
  expect(text).toBe(lines(byPerson))
  expect(diff[0].patch).not.toMatch(/^\+( {2}three|charge)/m)
})
