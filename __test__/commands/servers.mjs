// Servers on loopback, for commands to reach or to be kept from.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { onTestFinished } from 'vitest'

/** On the host's loopback until the test ends. `answer` gives a body for a path, or nothing for a 404. */
export async function serve(answer = () => 'from the host') {
  const requests = []
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers })
    const body = await answer(decodeURIComponent(request.url), `http://127.0.0.1:${server.address().port}`)
    if (request.url.startsWith('/simple/')) response.setHeader('content-type', 'text/html')
    response.writeHead(body === undefined ? 404 : 200).end(body)
  }).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close().closeAllConnections())
  await once(server, 'listening')
  const { port } = server.address()
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, requests }
}

/** A command that answers every request on a port with `text`, and prints a line once it listens. */
export const serverOf = (text, port = 3000, host = '127.0.0.1') => [
  process.execPath,
  '-e',
  `http.createServer((_, response) => response.end('${text}')).listen(${port}, '${host}', () => console.log('up'))`,
]
