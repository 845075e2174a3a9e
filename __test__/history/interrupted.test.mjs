// A change is killed at each of its steps on the disk in turn. A person then appends to every file, and only after
// that is the store opened again. Their lines must all stay on the disk.
import { spawnSync } from 'node:child_process'
import * as fs from 'node:fs'
import { expect, test } from 'vitest'
import { needs } from '../support/disks.mjs'
import { PACKAGE } from '../support/scratch.mjs'
import { DRAFTS, lines, synced } from './support/stage.mjs'

const [A, B, C] = ['work/a.txt', 'work/b.txt', 'work/c.txt']
const edit = (path, oldString, newString) => ({ path, oldString, newString })
/** Each runs in the child, with `ws`, the version `first`, and the paths. */
const CHANGES = {
  append: ({ ws }) => ws.write(A, 'six\n', { append: true }),
  'a cut': ({ ws }) => ws.edit(A, 'five\n', ''),
  batch: ({ ws }) => ws.editMany([edit(A, 'one', '1'), edit(B, 'five', '5')]),
  create: ({ ws }) => ws.write('work/new/d.txt', 'new\n'),
  delete: ({ ws }) => ws.delete(A),
  move: ({ ws }) => ws.move(A, 'work/moved.txt'),
  'move over': ({ ws }) => ws.move(A, B, { overwrite: true }),
  'copy over': ({ ws }) => ws.copy(A, B, { overwrite: true }),
  restore: ({ ws, first }) => ws.restore(first),
  materialize: ({ ws }) => ws.materialize(),
}
const SYSTEM_CALLS = ['renameat2', 'renameat', 'unlinkat', 'linkat', 'rename']

/** False if the change ended before it made that call so often. */
function killAt(place, change, call, nth) {
  const script = `
    const [A, B, C] = ${JSON.stringify([A, B, C])}, edit = ${edit}
    const ws = await require('mountkeep').Workspace.open(${JSON.stringify(place.config)})
    await (${CHANGES[change]})({ ws, first: '${place.first}' })
    process.exit()`
  const inject = ['-f', '-qq', '-o', '/dev/null', '-e', `trace=${call}`, '-e', `inject=${call}:signal=KILL:when=${nth}`]
  const { status, signal, stderr } = spawnSync('strace', [...inject, process.execPath, '-e', `(async () => {${script}})()`], { cwd: PACKAGE })
  expect(signal ?? status, `${stderr}`).toBeOneOf(['SIGKILL', 0])
  return signal === 'SIGKILL'
}

test.for(Object.keys(CHANGES))("a person's lines outlive the recovery of a killed %s", async (change, ctx) => {
  needs(ctx, 'strace')
  let kills = 0
  for (const call of SYSTEM_CALLS) {
    for (let nth = 1; ; nth++) {
      const place = await synced({ [A]: lines(), [B]: lines({ 1: 'b' }) }, change === 'materialize' ? DRAFTS : {})
      await place.ws.editMany([edit(A, 'three', '3'), edit(B, 'three', '3')])
      await place.ws.write(C, 'c\n')
      await place.ws.close()
      if (!killAt(place, change, call, nth)) break
      kills++

      const appended = [...new Set([A, B, C, ...Object.keys(place.tree()).filter((path) => path.endsWith('.txt'))])]
      for (const path of appended) fs.appendFileSync(place.at(path), "a person's line\n")
      const ws = await place.reopen()
      await ws.materialize()
      for (const path of appended) expect(place.get(path), `${path}, at ${call} ${nth}`).toContain("a person's line\n")
      await ws.close()
    }
  }
  expect(kills).toBeGreaterThan(1)
})
