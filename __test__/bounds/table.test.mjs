// Every method and tool, on the worst input that we know, in a process that may not take more than 1 GB.
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { needs } from '../support/disks.mjs'
import { open, scratch } from '../support/scratch.mjs'
import { METHODS, TOOLS } from './calls.mjs'
import { SHAPES } from './shapes.mjs'

const MB = 1_000_000
const CHILD = fileURLToPath(new URL('child.mjs', import.meta.url))

async function play(job) {
  const args = [`--data=${1000 * MB}`, process.execPath, CHILD, JSON.stringify({ ...job, home: scratch() })]
  return JSON.parse((await promisify(execFile)('prlimit', args)).stdout)
}

function methodsOf(object) {
  if (object === Object.prototype) return []
  const own = Object.entries(Object.getOwnPropertyDescriptors(object))
  const names = own.filter(([name, { value }]) => typeof value === 'function' && name !== 'constructor').map(([name]) => name)
  return [...names, ...methodsOf(Object.getPrototypeOf(object))]
}

test('the table has every method and tool', async () => {
  const mounts = [{ name: 'work', path: scratch(), autoMaterialize: false }]
  const ws = await open({ mounts, commands: { allow: 'any' } })
  const handles = [ws, await ws.startRun(), await ws.fork()]
  expect(new Set(handles.flatMap(methodsOf))).toEqual(new Set(Object.keys(METHODS)))
  expect(new Set(handles.flatMap((handle) => handle.tools().map(({ name }) => name)))).toEqual(new Set(Object.keys(TOOLS)))
})

const rows = Object.entries({ method: METHODS, tool: TOOLS }).flatMap(([kind, table]) =>
  Object.entries(table).flatMap(([name, entry]) =>
    Object.keys(SHAPES).slice(0, entry.isOnEveryShape ? undefined : 1).map((shape) => ({ kind, name, shape })),
  ),
)

test.for(rows)('the $kind $name is bounded on $shape', async (row, ctx) => {
  needs(ctx, 'prlimit')
  const [tenth, whole] = await Promise.all([play({ ...row, size: 0.9 * MB }), play({ ...row, size: 9 * MB })])
  for (const { code, said } of [...tenth.endings, ...whole.endings]) {
    expect(code).not.toBe('internal')
    expect(said).toBeLessThanOrEqual(24_000)
  }
  // The allowance is for when the collector happens to run, and for buffers that grow by doubling.
  expect(whole.bytes).toBeLessThan(12 * Math.max(tenth.bytes, 0) + 200 * MB)
})
