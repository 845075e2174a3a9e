// The page, in a host's own server, on a demo that is removed afterwards: npm run demo

import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createHandler } from 'mountkeep/ui'
import { makeDemo } from './page/demo.mjs'

const root = mkdtempSync(join(tmpdir(), 'mountkeep-demo-'))
const workspace = await makeDemo(root)
const page = createHandler(workspace)

const server = createServer((request, response) => {
  if (request.url?.startsWith('/review/')) page(request, response)
  else response.writeHead(404).end()
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const stopped = once(process, 'SIGINT')
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
console.log(`Open http://127.0.0.1:${port}/review/#${page.token}\nThe demo's files are in ${root}, until Ctrl-C.`)

await stopped
server.close().closeAllConnections()
await workspace.close()
rmSync(root, { recursive: true })
