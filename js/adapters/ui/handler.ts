import { randomBytes } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { type Workspace, WorkspaceError } from 'mountkeep'
import { messageOf } from '../message.js'
import { comesFromThePage, hasToken, SECURITY_HEADERS } from './guard.js'
import { routes } from './routes.js'

export interface HandlerOptions {
  /** `Host` headers to accept beside loopback's, from any address, as behind the host's own proxy and login. */
  hosts?: string[]
}

export interface Handler {
  (request: IncomingMessage, response: ServerResponse): void
  /** New for each handler. The page's address is the handler's, with a last `/`, and then `#` and this. */
  readonly token: string
}

interface Answer {
  status: number
  type: string
  body: string | Buffer
}

const PAGE_FOLDER = join(__dirname, '../../page')
const FILES = new Map([
  ['', { file: 'index.html', type: 'text/html' }],
  ['page.js', { file: 'page.js', type: 'text/javascript' }],
  ['page.css', { file: 'page.css', type: 'text/css' }],
])

const json = (status: number, value: unknown): Answer => ({
  status,
  type: 'application/json',
  body: JSON.stringify(value ?? null),
})
const refusal = (status: number, code: string, message: string) => json(status, { code, message })

/** The page for one workspace, for `http.createServer` or beneath any path of a host's own server. */
export function createHandler(workspace: Workspace, { hosts = [] }: HandlerOptions = {}): Handler {
  const token = randomBytes(24).toString('base64url')

  async function answer(request: IncomingMessage): Promise<Answer> {
    if (!comesFromThePage(request, hosts))
      return refusal(403, 'forbidden', 'This page is served only to its own address.')
    const name = request.url?.split('?', 1).join().split('/').at(-1) ?? ''
    const asset = request.method === 'GET' ? FILES.get(name) : undefined
    if (asset) return { status: 200, type: asset.type, body: await readFile(join(PAGE_FOLDER, asset.file)) }
    if (!hasToken(request, token)) return refusal(401, 'unauthorized', 'Open the whole address that was printed.')
    if (request.method !== 'POST' || !Object.hasOwn(routes, name))
      return refusal(404, 'not_found', 'There is no such call.')
    // A host's own middleware may have read the body.
    const input: unknown = 'body' in request && request.readableEnded ? request.body : JSON.parse(await text(request))
    return json(200, await routes[name as keyof typeof routes](workspace, input as never))
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    void answer(request)
      .catch(failure)
      .then(({ status, type, body }) =>
        response.writeHead(status, { ...SECURITY_HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body),
      )
  }
  return Object.assign(handle, { token })
}

function failure(error: unknown): Answer {
  if (error instanceof WorkspaceError) return refusal(409, error.code, error.message)
  if (error instanceof SyntaxError) return refusal(400, 'invalid_argument', 'The request is not JSON.')
  return refusal(500, 'internal', messageOf(error))
}
