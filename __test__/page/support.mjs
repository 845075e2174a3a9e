// A real browser on the page of a real workspace.

import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { createHandler } from 'mountkeep/ui'
import { chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import { makeDemo } from '../../examples/page/demo.mjs'
import { needs } from '../support/disks.mjs'
import { populate, scratch } from '../support/scratch.mjs'

/** No name resolves, so the browser's own background requests go nowhere. */
const OFFLINE = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server']

let browser
afterAll(() => browser?.close())

/** The test fails if the page throws, breaks its content security policy or asks another server for anything. */
export async function visit(ctx, url, options = {}) {
  needs(ctx, 'chromium')
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim()
  browser ??= await chromium.launch({ executablePath, args: OFFLINE })
  const context = await browser.newContext({ locale: 'en-GB', viewport: { width: 1360, height: 860 }, ...options })
  const page = await context.newPage()
  const troubles = []
  page.on('pageerror', ({ message }) => troubles.push(message))
  page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && troubles.push(message.text()))
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || troubles.push(request.url()))
  onTestFinished(async () => {
    await context.close()
    expect(troubles).toEqual([])
  })
  await page.goto(url)
  return page
}

export async function serve(workspace, options) {
  const handler = createHandler(workspace, options)
  const server = createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const stop = () => server.close().closeAllConnections()
  onTestFinished(stop)
  const { port } = server.address()
  return { port, stop, token: handler.token, url: `http://127.0.0.1:${port}/review/#${handler.token}` }
}

export const button = (within, name) => within.getByRole('button', { name, exact: typeof name === 'string' })
export const file = (page, path) => page.getByRole('main').getByRole('region', { name: path, exact: true })

/** Clicks a button of the dialog, and waits until that has closed. */
export async function confirm(page, name = 'Apply') {
  await button(page.getByRole('dialog'), name).click()
  await page.getByRole('dialog').waitFor({ state: 'detached' })
}

export async function demo() {
  const root = scratch()
  const ws = await makeDemo(root)
  onTestFinished(() => ws.close())
  const get = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined)
  return { root, ws, get, put: (path, content) => populate(root, { [path]: content }), ...(await serve(ws)) }
}

export async function onDemo(ctx, options) {
  const made = await demo()
  return { ...made, page: await visit(ctx, made.url, options) }
}
