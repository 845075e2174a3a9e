// Who may talk to the page's server.

import { createHash, timingSafeEqual } from 'node:crypto'
import type { IncomingMessage } from 'node:http'

const LOOPBACK_NAME = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/
const LOOPBACK_ADDRESS = /^(::1$|(::ffff:)?127\.)/

export const SECURITY_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
}

/** Another site can point its own name at this machine, or post to it from a page of its own. */
export function comesFromThePage({ headers, socket }: IncomingMessage, hosts: string[]): boolean {
  const { host = '', origin } = headers
  const isLocal = LOOPBACK_NAME.test(host) && LOOPBACK_ADDRESS.test(socket.remoteAddress ?? '')
  const isOwnOrigin = origin === undefined || origin === `http://${host}` || origin === `https://${host}`
  return (isLocal || hosts.includes(host)) && isOwnOrigin
}

/** It is no cookie, since every other port on this machine would be sent that. */
export function hasToken({ headers }: IncomingMessage, token: string): boolean {
  const digest = (text: string) => createHash('sha256').update(text).digest()
  return timingSafeEqual(digest(headers.authorization ?? ''), digest(`Bearer ${token}`))
}
