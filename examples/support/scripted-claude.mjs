// A scripted model for the Claude Agent SDK, so that its real program runs with no key.

import { once } from 'node:events'
import { createServer } from 'node:http'
import { networkInterfaces } from 'node:os'
import { json } from 'node:stream/consumers'

/** The start of a command line that runs a program with no network but a loopback of its own. It needs Linux. */
export const OFFLINE = 'bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc --tmpfs /run'.split(' ')

/**
 * Serves the Messages API on the loopback. Once a prompt holds a key of `scripts`, it makes that script's tool calls,
 * one in each reply. Pass `env` to the SDK. `requests` gets all that the model is sent.
 * @param {Record<string, Array<[string, object]>>} scripts
 * @param {string} home
 */
export async function scriptedClaude(scripts, home) {
  // Claude's program talks to more than its model, and nothing of a test or an example should leave this machine.
  if (process.env.SCRIPTED_CLAUDE !== 'offline' || Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
    throw new Error(`Run this with no network: SCRIPTED_CLAUDE=offline ${OFFLINE.join(' ')} node FILE`)
  }
  /** @type {any[]} */
  const requests = []
  const waiting = structuredClone(scripts)
  let calls = 0

  const server = createServer(async (request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url ?? '')) return void response.writeHead(404).end()
    const body = /** @type {any} */ (await json(request))
    requests.push(body)
    const prompts = body.messages.filter((/** @type {any} */ { role }) => role === 'user')
    const said = JSON.stringify(prompts)
    const [latest = ''] = Object.keys(waiting)
      .filter((key) => said.includes(key))
      .sort((a, b) => said.lastIndexOf(b) - said.lastIndexOf(a))
    const call = body.tools?.length ? waiting[latest]?.shift() : undefined
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of reply(body.model, `${process.pid}_${++calls}`, call)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: home,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
    ANTHROPIC_API_KEY: 'none',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  }
  return { env, requests }
}

/**
 * @param {string} model
 * @param {string} id
 * @param {[string, object]} [call]
 */
function reply(model, id, call) {
  const usage = { input_tokens: 1, output_tokens: 1 }
  const block = call ? { type: 'tool_use', id: `toolu_${id}`, name: call[0], input: {} } : { type: 'text', text: '' }
  const delta = call
    ? { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) }
    : { type: 'text_delta', text: 'Done.' }
  return [
    { type: 'message_start', message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ]
}
