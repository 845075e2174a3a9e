// What models really send.

import { expect, test } from 'vitest'
import { openWork, seeded, tree } from '../support/scratch.mjs'
import { range, succeed, textOf } from './support.mjs'

const EDIT = { path: 'work/a', oldString: 'one', newString: '1' }

test.each([
  { path: 'work/a', offset: '2', limit: ' 1.0 ' },
  { path: 'work/a', offset: 2, limit: 1, at: null, offsetChars: null },
  { path: 'work/a', offset: 2, limit: 1, at: '', offsetChars: 'null', limitChars: '' },
  '{"path":"work/a","offset":2,"limit":1}',
  JSON.stringify('{"path":"work/a","offset":"2","limit":1}'),
])('read takes %j', async (input) => {
  const { ws } = await openWork({ a: 'one\ntwo\nthree\n' })
  expect((await succeed(ws, 'read', input)).data.content).toBe('two\n')
})

test.each([[JSON.stringify([EDIT])], [[JSON.stringify(EDIT)]], [EDIT], [[{ ...EDIT, occurrences: '1' }]]])(
  'edit_many takes %j as its list',
  async (edits) => {
    const { ws, dir } = await openWork({ a: 'one' })
    await succeed(ws, 'edit_many', { edits })
    expect(tree(dir)).toEqual({ a: '1' })
  },
)

test('flags may be strings, no input may be anything empty, and text stays text', async () => {
  const { ws, dir } = await openWork({ a: 'x' })
  await succeed(ws, 'write', { path: 'work/a', content: 'null', append: 'True' })
  await succeed(ws, 'write', { path: 'work/b', content: '{"a": 1}', append: 'false' })
  await succeed(ws, 'write', { path: 'work/c', content: '' })
  expect(tree(dir)).toEqual({ a: 'xnull', b: '{"a": 1}', c: '' })
  for (const input of [undefined, null, '', '{}']) expect(await textOf(ws, 'ls', input)).toBe('work/ (read-write)')
})

test.each([
  ['Read', {}, /nearest is `read`.*The tools are: read, /],
  ['edit', { path: 'work/a', oldStrng: 'x', newString: '' }, /nearest is `oldString`/],
  ['delete', { path: 'work/a', force: true }, /"force" is no known key/],
  ['sync', { acceptRoot: true }, /"acceptRoot" is no known key/],
  ['materialize', { force: true }, /"force" is no known key/],
  ['write', { path: 'work/a', content: null }, /`content` is required/],
  ['read', { path: 'work/a', limit: 'ten' }, /`limit` is wrong.*whole number/],
  ['read', ['work/a'], /must be a JSON object. Its keys: path, /],
  ['record', { kind: 'note', text: '' }, /only a run/],
])('%s refuses %j with advice', async (name, input, advice) => {
  const { ws } = await openWork({ a: 'x' }, { autoMaterialize: false })
  expect(await ws.callTool(name, input)).toEqual({ isError: true, code: 'invalid_argument', text: expect.stringMatching(advice) })
})

test('an abort and a closed workspace are results too', async () => {
  const { ws } = await openWork()
  expect((await ws.callTool('ls', {}, { signal: AbortSignal.abort() })).code).toBe('aborted')
  await ws.close()
  expect(await ws.callTool('ls', {}, { maxChars: 3 })).toMatchObject({ code: 'closed', text: expect.stringMatching(/^.{3}$/) })
})

test.each([1, 2, 3])('callTool never rejects, and keeps to its budget (seed %i)', async (seed) => {
  const { ws } = await openWork({ a: 'one\n😀 two\r\n', 'd/b': 'one' }, { autoMaterialize: false })
  const [run, random] = [await ws.startRun(), seeded(seed)]
  const tools = run.tools()
  const texts = ['work', 'work/a', 'work/d', 'work/d/b', 'work/\n', 'main', 'one', 'note', '*', '', '(', '😀', 'after:']
  const odd = [null, true, -1, 0.5, 1e308, 2 ** 53, '1e999', '[', '\0', '\ud800', 'work/../x', 'x'.repeat(5000)]
  const anything = (depth) => {
    if (depth > 2 || random() < 0.6) return random.pick([...texts, ...odd])
    const items = range(random.int(3), () => anything(depth + 1))
    return random() < 0.5 ? items : Object.fromEntries(items.map((item) => [random.pick(['path', '__proto__', '']), item]))
  }
  const plausible = (schema) => {
    if (random() < 0.07) return anything(0)
    if (schema.type === 'array') return range(random.int(3), () => plausible(schema.items))
    if (schema.type !== 'object') return random.pick({ string: texts, integer: [0, 1, 2, 5, 2 ** 53], boolean: [true, false] }[schema.type])
    const fields = Object.entries(schema.properties).filter(([key]) => schema.required?.includes(key) || random() < 0.3)
    return Object.fromEntries(fields.map(([key, field]) => [key, plausible(field)]))
  }
  for (let round = 0; round < 1000; round++) {
    const { name, inputSchema } = random.pick(tools)
    const [input, maxChars] = [plausible(inputSchema), random.pick([0, 1, 2, 30, 100, 24_000])]
    const result = await run.callTool(random() < 0.03 ? anything(0) : name, input, { maxChars, dryRun: random() < 0.5 })
    const call = `${name} ${JSON.stringify(input)}`
    expect(result.code, call).not.toBe('internal')
    expect(result.isError, call).toBe(result.code !== undefined)
    expect(result.text.length, call).toBeLessThanOrEqual(maxChars)
  }
})
