import { join } from 'node:path'
import { expect, test } from 'vitest'
import { confined, openWith } from '../commands/support.mjs'
import { gitIn } from '../support/repository.mjs'
import { openWork, tree, until } from '../support/scratch.mjs'
import { button, confirm, file, onDemo, serve, visit } from './support.mjs'

const CART = 'shop/src/cart.js'
const PIXEL = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==', 'base64')

test('a conversation shows its lines in colour, with who wrote them, side by side or unified', async (ctx) => {
  const { page } = await onDemo(ctx)
  const row = (text) => file(page, CART).getByRole('row').filter({ hasText: text })
  expect(await row('discount = 0').textContent()).toMatch(/total\(\) \{.*Turn 1 · coder/)
  expect(await row('in euros').textContent()).toContain('on disk')
  expect(await row('in euros').locator('.hljs-comment').count()).toBeGreaterThan(0)
  await button(page, 'Unified').click()
  expect(await row('discount = 0').textContent()).not.toContain('total() {')
  await button(page, /Add discounts/).click()
  await page.getByText('Totals are rounded').waitFor()
})

test.for([
  ['hunk', (page) => file(page, CART).getByRole('group').first(), ['count = 1']],
  ['file', (page) => file(page, CART), ['count = 1', 'discount']],
  ['all', (page) => page, ['count = 1', 'discount']],
])('reject %s is previewed, keeps the person\'s line, and is brought back', async ([what, within, gone], ctx) => {
  const { page, get } = await onDemo(ctx)
  const before = get(CART)
  await button(within(page), `Reject ${what}`).click()
  await page.getByRole('dialog').getByText('This will change').waitFor()
  expect(get(CART)).toBe(before)
  await confirm(page)
  expect(['count = 1', 'discount', 'in euros'].filter((text) => !get(CART).includes(text))).toEqual(gone)
  await button(within(page), `Bring back ${what}`).click()
  await confirm(page)
  expect(get(CART)).toBe(before)
})

test('a rewind rejects the later turns, and can be taken back', async (ctx) => {
  const { page, get } = await onDemo(ctx)
  const state = () => [get(CART).includes('discount'), get(CART).includes('count = 1'), get('shop/README.md').includes('ten per cent')]
  await button(page, /Add discounts/).click()
  await button(page, 'Rewind to here').click()
  await confirm(page)
  expect(state()).toEqual([true, false, false])
  await button(page, 'Take back').click()
  await confirm(page)
  expect(state()).toEqual([true, true, true])
})

confined('taking back a rejection covers the ignored files too', async (ctx) => {
  const { dir, ws } = await openWith('bubblewrap', { '.gitignore': 'dist\n', 'dist/out': 'built', 'dist/kept': '', a: 'a' })
  const run = await ws.startRun()
  await run.exec(['sh', '-c', 'rm dist/out a'])
  await run.end()
  const after = tree(dir)
  const page = await visit(ctx, (await serve(ws)).url)
  await button(page, 'Reject turn').click()
  await confirm(page)
  expect(tree(dir)['dist/out']).toBe('built')
  await button(page, 'Take back').click()
  await confirm(page)
  expect(tree(dir)).toEqual(after)
})

test('if a file moves after the preview, nothing is done, and the conflict can be edited', async (ctx) => {
  const { page, get, put } = await onDemo(ctx)
  await button(page, /Add discounts/).click()
  await button(page, 'Reject turn').click()
  await page.getByText('This will change').waitFor()
  const edited = get(CART).replace('discount = 0', 'discount = 0.5')
  put(CART, edited)
  await button(page, 'Apply').click()
  await page.getByText('The files have moved').waitFor()
  expect(get(CART)).toBe(edited)

  await page.getByText('Edit the result', { exact: true }).click()
  expect(await button(page, 'Use this result').isDisabled()).toBe(true)
  await page.getByLabel('Result').fill('settled\n')
  await button(page, 'Use this result').click()
  await confirm(page)
  expect(get(CART)).toBe('settled\n')
})

test("a commit has the turns' lines alone, and can be taken back", async (ctx) => {
  const { page, root } = await onDemo(ctx)
  const git = (...args) => gitIn(join(root, 'shop'), ...args)
  await button(page, 'Commit…').click()
  await page.getByLabel('Message').fill('Discounts <b>')
  await confirm(page, 'Commit')
  expect(git('log', '--format=%s')).toBe('Discounts <b>\nStart\n')
  expect(git('diff', '-U0').match(/^\+ .*/gm)).toEqual(['+    let sum = 0 // in euros'])
  await button(page, 'Take back').click()
  await page.getByText('The commit is taken back').waitFor()
  expect(git('log', '--format=%s') + git('diff', '--cached')).toBe('Start\n')
})

test('all of it works by keyboard, and every control has a name', async (ctx) => {
  const { page, get } = await onDemo(ctx)
  // Each file loads by itself, and Tab passes over one that has no button yet.
  await button(file(page, 'shop/README.md'), 'Reject file').waitFor()
  for (const key of ['j', 'j', 'k', 'Tab', 'Enter']) await page.keyboard.press(key)
  await page.getByText('This will change').waitFor()
  await page.keyboard.press('Escape')
  await page.getByRole('dialog').waitFor({ state: 'detached' })
  await page.keyboard.press('Enter')
  await page.getByText('This will change').waitFor()
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await until(() => !get('shop/README.md').includes('ten per cent'))
  for (const tab of [/Turns/, /Pending/, /Folders/]) {
    await button(page, tab).click()
    expect(await page.locator('body').ariaSnapshot()).not.toMatch(/- (button|textbox|searchbox|combobox|checkbox)(:|$| \[)/m)
  }
})

test('a Chinese browser gets Chinese, and a narrow window needs no sideways scrolling', async (ctx) => {
  const { page } = await onDemo(ctx, { locale: 'zh-CN', viewport: { width: 380, height: 700 } })
  await button(page, '拒绝此块').first().waitFor()
  for (const tab of [/轮次/, /待处理/, /^文件夹/]) {
    await button(page, tab).click()
    expect(await page.evaluate(() => [...document.querySelectorAll('html, main')].map((it) => it.scrollWidth - it.clientWidth))).toEqual([0, 0])
  }
})

test('it starts empty, follows a run as it works, shows images, and says when the server has gone', async (ctx) => {
  const { ws } = await openWork({ 'logo.png': PIXEL })
  const { url, stop } = await serve(ws)
  const page = await visit(ctx, url)
  await page.getByText('No turns yet').waitFor()
  const run = await ws.startRun()
  await page.getByText('No file is changed').waitFor()
  await run.writeBinary('work/logo.png', Buffer.concat([PIXEL, Buffer.of(0)]))
  for (const name of [/Before/, /After/]) await until(() => page.getByRole('img', { name }).evaluate((image) => image.naturalWidth === 1))
  stop()
  await page.getByText('The server does not answer').waitFor()
})

test('of 5,000 files, only those in sight are loaded', async (ctx) => {
  const { ws } = await openWork(Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`many/${n}.txt`, `text ${n}\n`])))
  const run = await ws.startRun()
  await run.delete('work/many', { recursive: true })
  const page = await visit(ctx, (await serve(ws)).url)
  await page.getByText('5,000 files').waitFor()
  await page.getByText('text 0', { exact: true }).waitFor()
  expect(await page.evaluate(() => performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('fileReview')).length)).toBeLessThanOrEqual(30)
  await page.getByLabel('Find a file').fill('4999')
  await page.getByText('text 4999').waitFor()
})

test('names, goals and contents stay text', async (ctx) => {
  const markup = '<img src=x onerror=alert(1)>'
  const { ws } = await openWork()
  const run = await ws.startRun({ goal: markup, agent: markup })
  await run.write(`work/${markup}.html`, `${markup}\u202e\n`)
  await run.record('note', markup)
  const page = await visit(ctx, (await serve(ws)).url)
  await page.getByRole('cell', { name: `${markup}‹202e›` }).waitFor()
  expect(await page.locator('img').count()).toBe(0)
})

test('a change of line ends is shown, and a minified line is not coloured', async (ctx) => {
  const { ws } = await openWork({ 'ends.txt': 'a\r\n', 'kept.txt': 'a\r\n' })
  const run = await ws.startRun()
  await run.write('work/ends.txt', 'a\n')
  await run.write('work/kept.txt', 'b\r\n')
  await run.write('work/min.js', `[${'1,'.repeat(5000)}]\n`)
  const page = await visit(ctx, (await serve(ws)).url)
  const row = (name) => file(page, `work/${name}`).getByRole('row')
  expect(await row('ends.txt').textContent()).toContain('a‹CRLF›')
  expect(await row('kept.txt').textContent()).not.toContain('CRLF')
  await row('min.js').waitFor()
  expect(await row('min.js').locator('.hljs-number').count()).toBe(0)
})

test('the focus stays in a file that has been rejected', async (ctx) => {
  const { page } = await onDemo(ctx)
  await button(file(page, CART), 'Reject file').press('Enter')
  await confirm(page)
  await button(file(page, CART), 'Bring back file').waitFor()
  expect(await page.evaluate(() => document.activeElement.textContent)).toBe('Bring back file')
})
