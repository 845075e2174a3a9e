import { existsSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { codeOf, scratch, until } from '../support/scratch.mjs'
import { button, confirm, file, onDemo } from './support.mjs'

afterEach(() => void vi.unstubAllEnvs())

async function onFolders(ctx) {
  const made = await onDemo(ctx, { permissions: ['clipboard-read', 'clipboard-write'] })
  await button(made.page, /Folders/).click()
  return made
}

test('a folder is chosen, labelled, moved, copied, revealed and removed', async (ctx) => {
  const { page, ws, root, put, get } = await onFolders(ctx)
  put('My Docs/a.md', 'a')
  await button(page, 'Add folder…').click()
  await page.getByLabel('Path').fill(root)
  await button(page, 'Browse').click()
  await button(page, 'My Docs').click()
  await page.getByLabel('Read only').check()
  await page.getByLabel('Leave out').fill(`*.pem\n${join(root, 'My Docs/keys')}`)
  await confirm(page, 'Add folder')
  const codes = [ws.write('My-Docs/a.md', ''), ws.read('My-Docs/a.pem'), ws.read('My-Docs/keys')].map(codeOf)
  expect(await Promise.all(codes)).toEqual(['read_only', 'outside_include', 'outside_include'])

  const card = file(page, 'My-Docs')
  await card.getByText('*.pem').waitFor()
  await card.getByLabel('Label').fill('Handbook')
  await page.keyboard.press('Enter')
  await button(card, 'Move up').click()
  await until(() => ws.getMounts()[1].label === 'Handbook')
  await page.locator('.folder').nth(1).and(card).waitFor()
  await button(card, 'Copy path').click()
  await until(async () => (await page.evaluate(() => navigator.clipboard.readText())) === join(root, 'My Docs'))

  const desktop = scratch({ 'xdg-open': { content: '#!/bin/sh\nprintf %s "$1" > "$0.said"\n', mode: 0o755 } })
  vi.stubEnv('PATH', desktop)
  await button(card, 'Reveal').click()
  await page.getByText('Opened in the file manager').waitFor()
  const said = join(desktop, 'xdg-open.said')
  expect(await until(() => existsSync(said) && readFileSync(said, 'utf8'))).toBe(join(root, 'My Docs'))

  expect(await button(file(page, 'shop'), 'Remove…').count()).toBe(0)
  await button(card, 'Remove…').click()
  await confirm(page, 'Remove')
  expect([ws.getMounts().length, get('My Docs/a.md')]).toEqual([2, 'a'])
})

test.for([['nowhere', 'whole path'], ['/no/such/folder', 'does not exist']])('the path %s is refused with its reason', async ([path, reason], ctx) => {
  const { page } = await onFolders(ctx)
  await button(page, 'Add folder…').click()
  await page.getByLabel('Path').fill(path)
  await page.keyboard.press('Enter')
  await page.getByRole('dialog').getByText(reason).waitFor()
})

test('a missing folder says so and recovers, and a redirected one can be accepted', async (ctx) => {
  const { page, root, ws } = await onFolders(ctx)
  const [here, away] = [join(root, 'shop'), join(root, 'away')]
  const alert = file(page, 'shop').getByRole('alert')
  renameSync(here, away)
  await alert.getByText('is gone').waitFor()
  renameSync(away, here)
  await alert.waitFor({ state: 'detached' })

  renameSync(here, away)
  symlinkSync(away, here)
  await button(alert, /Accept/).click()
  await confirm(page, 'Accept the new folder')
  expect(ws.getMounts()[0].state).toBe('available')
})

test('a secret is left out by a path that starts with ~, as the folder is named', async (ctx) => {
  const { page, ws, root, put } = await onFolders(ctx)
  put('papers/keys/a', 'secret')
  vi.stubEnv('HOME', root)
  await button(page, 'Add folder…').click()
  await page.getByLabel('Path').fill('~/papers')
  await page.getByLabel('Leave out').fill('~/papers/keys')
  await confirm(page, 'Add folder')
  expect(await codeOf(ws.read('papers/keys/a'))).toBe('outside_include')
})
