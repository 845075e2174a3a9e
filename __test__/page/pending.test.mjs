// Conflicts, drafts and forks.
import { expect, test } from 'vitest'
import { until } from '../support/scratch.mjs'
import { button, confirm, file, onDemo } from './support.mjs'

async function onPending(ctx, item) {
  const made = await onDemo(ctx)
  await button(made.page, /Pending/).click()
  await button(made.page, item).click()
  return made
}

async function edit(page) {
  await page.getByText('Edit the result').click()
  await page.getByLabel('Result').fill('- Open in May\n')
  await button(page, 'Use this result').click()
}

test.for([
  ['April', (page) => button(page, 'Keep what is on disk').click()],
  ['March', (page) => button(page, 'Write the draft').click()],
  ['May', edit],
])('a conflict shows both sides, and is settled for %s', async ([month, choose], ctx) => {
  const { page, ws, get } = await onPending(ctx, 'notes/plan.md')
  await page.getByRole('row', { name: /April.*March/ }).waitFor()
  await choose(page)
  await page.getByText('is settled').waitFor()
  expect(get('notes/plan.md')).toContain(month)
  expect((await ws.status()).mounts[1]).toMatchObject({ conflicts: [], drafts: [{ path: 'notes/ideas.md' }] })
})

test('a save after the sides were shown is not overwritten', async (ctx) => {
  const { page, get, put } = await onPending(ctx, 'notes/plan.md')
  await page.getByRole('row', { name: /April/ }).waitFor()
  await page.route('**/settle', (route) => (put('notes/plan.md', 'saved just now\n'), route.continue()))
  await button(page, 'Write the draft').click()
  await page.getByText('The files have moved').waitFor()
  expect(get('notes/plan.md')).toBe('saved just now\n')
})

test.for([['Write the draft', '# Ideas\n\n- Gift boxes\n'], ['Keep what is on disk', undefined]])('a draft: %s', async ([choice, content], ctx) => {
  const { page, ws, get } = await onPending(ctx, 'notes/ideas.md')
  await page.getByText('Gift boxes').first().waitFor()
  await button(page, choice).click()
  await page.getByText('is settled').waitFor()
  expect(get('notes/ideas.md')).toBe(content)
  expect((await ws.status()).mounts[1].drafts).not.toContainEqual(expect.objectContaining({ path: 'notes/ideas.md' }))
})

test('a fork is merged or discarded only as it was shown', async (ctx) => {
  const { page, ws, get } = await onPending(ctx, /prices in cents/)
  const fork = await ws.openFork((await ws.forks())[0].id)
  await file(page, 'shop/src/prices.js').getByText('900').waitFor()
  await button(page, 'Merge fork').click()
  await page.getByText('This will change').waitFor()
  await fork.edit('shop/src/prices.js', '900', '950')
  await button(page, 'Apply').click()
  await page.getByText('The files have moved').waitFor()
  expect(get('shop/src/prices.js')).toContain('cup: 9 ')
  await page.getByRole('dialog').getByText('950').waitFor()
  await confirm(page)
  expect(get('shop/src/prices.js')).toContain('cup: 950')

  await button(page, 'Discard fork…').click()
  await page.getByText('cannot be taken back').waitFor()
  await fork.write('shop/late.txt', 'late\n')
  await confirm(page, 'Discard fork')
  expect(await ws.forks()).toHaveLength(1)
  await button(page, 'Discard fork…').click()
  await confirm(page, 'Discard fork')
  await until(async () => (await ws.forks()).length === 0)
})

test('a double click settles one file, and not the next too', async (ctx) => {
  const { page, get } = await onPending(ctx, 'notes/plan.md')
  await button(page, 'Write the draft').click()
  await page.getByText('not on disk yet').waitFor()
  await button(page, 'Write the draft').dispatchEvent('click', { detail: 2 })
  await button(page, 'Keep what is on disk').click()
  await page.getByText('ideas.md is settled').waitFor()
  expect(get('notes/ideas.md')).toBeUndefined()
})

test('a new conflict does not replace the one that is being edited', async (ctx) => {
  const { page, ws, put } = await onDemo(ctx)
  await button(page, /Pending/).click()
  await page.getByText('Edit the result').click()
  await page.getByLabel('Result').fill('half typed')
  put('notes/ideas.md', 'mine\n')
  await ws.sync()
  await page.getByRole('heading', { name: 'Drafts' }).waitFor({ state: 'detached' })
  expect(await page.getByLabel('Result').inputValue()).toBe('half typed')
})

test.for(['a\nX\nc\r\nd\n', 'a\r\nX\r\nc', 'X\r\n'])('an edited result keeps the line ends of %j', async (shape, ctx) => {
  const { page, ws, get, put } = await onDemo(ctx)
  await ws.write('notes/ends.txt', shape.replace('X', 'theirs'))
  put('notes/ends.txt', shape.replace('X', 'mine'))
  await ws.sync()
  await button(page, /Pending/).click()
  await button(page, 'notes/ends.txt').click()
  await page.getByText('Edit the result').click()
  await page.getByLabel('Result').fill(shape.replace('X', 'both').replaceAll('\r', ''))
  await button(page, 'Use this result').click()
  await page.getByText('is settled').waitFor()
  expect(get('notes/ends.txt')).toBe(shape.replace('X', 'both'))
})
