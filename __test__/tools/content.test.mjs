// What a model is shown of files that are not plain UTF-8 text, and what comes of its writing them back.

import { randomBytes } from 'node:crypto'
import { crc32, deflateSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { codeOf, openWork, tree } from '../support/scratch.mjs'
import { pagesOf, range, succeed, textOf } from './support.mjs'

const bytes = (latin1) => Buffer.from(latin1, 'latin1')
const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex')

test('a short GBK file is read as GBK', async () => {
  const gbk = hex(
    'bbe1d2e9cad2d4a4d4bccbb5c3f7 0a c3bfb4ced7eeb6e0bfc9d2d4d4a4d4bc 2032 20 d0a1cab1 0a c7ebcce1c7b0cda8d6aac7b0cca8b5c4cdaccac2',
  )
  const { ws } = await openWork({ a: gbk })
  expect(await ws.read('work/a')).toMatchObject({ encoding: 'gbk', content: '会议室预约说明\n每次最多可以预约 2 小时\n请提前通知前台的同事' })
  expect(await textOf(ws, 'read', { path: 'work/a' })).toContain('not UTF-8: read as gbk')
  expect(await codeOf(ws.edit('work/a', ' 2 ', ' 三 ', { encoding: 'utf-8' }))).toBe('unencodable')
  expect(await codeOf(ws.write('work/a', '三', { append: true, encoding: 'utf-8' }))).toBe('unencodable')
})

test('`encoding` overrides the guess, in every method and tool that takes it', async () => {
  const { ws, dir } = await openWork({ a: bytes('// \xc8\xf2\xee\xe3\xee\nint x;\n') })
  const encoding = 'koi8-r'
  expect((await ws.read('work/a', { encoding: 'cp1251' })).content).toBe('// Итого\nint x;\n')
  expect(await textOf(ws, 'read', { path: 'work/a', encoding })).toContain('хРНЦН')
  expect(await textOf(ws, 'grep', { pattern: 'хРН', encoding })).toContain('work/a:1:')
  await succeed(ws, 'edit', { path: 'work/a', oldString: 'хРНЦН', newString: 'а', encoding })
  await succeed(ws, 'write', { path: 'work/a', content: 'б', append: true, encoding })
  expect(tree(dir, 'latin1').a).toBe('// \xc1\nint x;\n\xc2')
  expect(await codeOf(ws.read('work/a', { encoding: 'klingon' }))).toBe('invalid_argument')
})

test('a stray byte is told of, and survives a write that leaves its line alone', async () => {
  const { ws, dir } = await openWork({ a: bytes('na\xc3\xafve\ncaf\xe9\nx = 1\n') })
  const { content, lossy } = await ws.read('work/a')
  expect(lossy).toBe(true)
  expect(await textOf(ws, 'read', { path: 'work/a' })).toContain('lossy')
  await ws.write('work/a', `new\n${content.replace('1', '2')}`)
  expect(tree(dir, 'latin1').a).toBe('new\nna\xc3\xafve\ncaf\xe9\nx = 2\n')
})

test('the write tool keeps the line endings that the read tool did not show', async () => {
  const { ws, dir } = await openWork({ a: 'one\r\ntwo\r\n', mixed: 'one\ntwo\r\nthree\n' })
  expect(await textOf(ws, 'read', { path: 'work/a' })).toContain('CRLF')
  expect(await textOf(ws, 'write', { path: 'work/a', content: 'one\n2\nthree\n' })).toContain('CRLF')
  await succeed(ws, 'write', { path: 'work/a', content: 'four\n', append: true })
  await succeed(ws, 'write', { path: 'work/mixed', content: 'one\ntwo\n3\n' })
  expect(tree(dir)).toEqual({ a: 'one\r\n2\r\nthree\r\nfour\r\n', mixed: 'one\ntwo\r\n3\n' })
  await succeed(ws, 'write', { path: 'work/a', content: 'one\n', exactEndings: true })
  await ws.write('work/mixed', 'two\n')
  expect(tree(dir)).toEqual({ a: 'one\n', mixed: 'two\n' })
})

test.for([
  [bytes('const hit = "\0"\n'), 'NUL byte', 'utf-8'],
  [Buffer.from('const hit = 1\n', 'utf16le'), 'UTF-16 with no BOM', 'utf-16le'],
])('grep says why it skipped a file that was named', async ([content, why, encoding]) => {
  const { ws } = await openWork({ a: content })
  expect(await ws.grep('hit', { path: 'work/a' })).toEqual({ matches: [], incomplete: [{ path: 'work/a', code: 'not_text' }] })
  expect(await textOf(ws, 'grep', { pattern: 'hit', path: 'work/a' })).toMatch(new RegExp(`^Skipped.*${why}`))
  expect(await textOf(ws, 'grep', { pattern: 'hit', path: 'work/a', encoding })).toContain('work/a:1:const hit')
})

test.for([
  ['\treturn total', '    return total', 'a tab where your text has a space'],
  ['price:\u00a010', 'price: 10', 'a no-break space (U+00A0) where'],
  ['const total\u00a0= 2\nconst tota = 2', 'const total = 2', 'Line 2 has a no-break space'],
  ['let\u200b total = 1', 'let total = 1', 'U+200B'],
])('edit names a difference that cannot be seen in %j', async ([line, oldString, named]) => {
  const { ws } = await openWork({ a: `first\n${line}\nlast\n` })
  const result = await ws.callTool('edit', { path: 'work/a', oldString, newString: '' })
  expect(result).toMatchObject({ code: 'no_match', text: expect.stringContaining(named) })
})

function png(width, height, row = () => Buffer.alloc(width * 3, 200)) {
  const word = (number) => hex(number.toString(16).padStart(8, '0'))
  const chunk = (name, data) => [word(data.length), bytes(name), data, word(crc32(Buffer.concat([bytes(name), data])))]
  const header = Buffer.concat([word(width), word(height), hex('0802000000')])
  const pixels = deflateSync(Buffer.concat(range(height, () => [Buffer.alloc(1), row()]).flat()), { level: 1 })
  return Buffer.concat([hex('89504e470d0a1a0a'), ...chunk('IHDR', header), ...chunk('IDAT', pixels), ...chunk('IEND', hex(''))])
}

test.for([
  ['tall', () => png(128, 12_000), /128x12000, scaled to 21x2000/],
  ['tall and wide', () => png(1280, 12_000), /1280x12000, scaled to 213x2000/],
  ['heavy', () => png(1200, 1200, () => randomBytes(3600)), /1200x1200/],
])('a %s image is sent within the limits, and the method gives the file', { timeout: 120_000 }, async ([, make, said]) => {
  const file = make()
  const { ws } = await openWork({ 'a.png': file })
  const { text, image } = await succeed(ws, 'read_image', { path: 'work/a.png' })
  expect(text).toMatch(said)
  expect(image.data.length).toBeLessThanOrEqual(5_000_000)
  await ws.writeBinary('work/sent', Buffer.from(image.data, 'base64'))
  const sent = await ws.readImage('work/sent')
  expect(sent.mimeType).toBe(image.mimeType)
  expect(Math.max(sent.width, sent.height)).toBeLessThanOrEqual(2000)
  expect((await ws.readImage('work/a.png')).data.equals(file)).toBe(true)
})

test('an image that was cut short is not sent', async () => {
  const { ws } = await openWork({ 'a.png': png(64, 64, () => randomBytes(192)).subarray(0, 4000) })
  expect(await ws.callTool('read_image', { path: 'work/a.png' })).toMatchObject({ code: 'not_image' })
})

test.for([{}, { maxFileSize: 1000 }])("a notebook's plot is left out, with the call that reads it (%j)", async (mount) => {
  const plot = randomBytes(225_000).toString('base64')
  const notebook = JSON.stringify({ cells: [{ source: 'é😀', png: plot }, { source: 'the second cell' }] }, null, 1)
  const { ws } = await openWork({ 'n.ipynb': notebook }, mount)
  const [page, ...more] = await pagesOf(ws, 'read', { path: 'work/n.ipynb' })
  expect(more).toEqual([])
  expect(page).toContain('the second cell')

  const call = JSON.parse(/300000 characters of base64 left out: read (\{.*\})\]/.exec(page)[1])
  expect((await succeed(ws, 'read', call, { maxChars: 400_000 })).data.content).toBe(plot)
  expect(await ws.callTool('write', { path: 'work/n.ipynb', content: page })).toMatchObject({ code: 'invalid_argument' })
})

test('paging goes on rightly around what is left out', async () => {
  const text = range(6, (index) => `${'word '.repeat(90)}<${index}> ${randomBytes(3000).toString('base64')} `).join('')
  const { ws } = await openWork({ a: text })
  const pages = await pagesOf(ws, 'read', { path: 'work/a' }, 700)
  const shown = pages.map((page) => page.slice(page.indexOf('\t') + 1)).join('')
  expect(shown.match(/<\d>/g)).toEqual(range(6, (index) => `<${index}>`))
  expect(shown.match(/word/g)).toHaveLength(540)
  expect(shown.length).toBeLessThan(4000)
})
