// A long list of changes is parsed only when it is read. It must behave as any other property.
import { expect, test } from 'vitest'
import { openWork } from '../support/scratch.mjs'

const NAMES = Array.from({ length: 1000 }, (_, number) => `${'é'.repeat(80)}${1000 + number}`)
const CHANGES = NAMES.map((name) => ({ path: `work/${name}`, kind: 'created' }))

async function firstSync() {
  const { ws } = await openWork(Object.fromEntries(NAMES.map((name) => [name, ''])))
  return ws.sync()
}

test('a long list of changes waits to be read, and is then one list', async () => {
  const pass = Object.freeze(await firstSync())
  expect(Object.getOwnPropertyDescriptor(pass, 'changes').get).toBeDefined()
  expect(pass.changes).toEqual(CHANGES)
  expect(pass.changes).toBe(pass.changes)
})

test('it can be copied, serialised and replaced', async () => {
  const pass = await firstSync()
  for (const copy of [{ ...pass }, structuredClone(pass), JSON.parse(JSON.stringify(pass))]) {
    expect(copy).toMatchObject({ changes: CHANGES, conflicts: [] })
  }
  pass.changes = []
  expect(pass.changes).toEqual([])
})
