// A trouble of ours never stops Claude: the wait is bounded, and the person is told.

import { messageOf } from '../message.js'
import type { Reply } from './payload.js'

export const DEFAULT_WAIT_MS = 10_000

/** Claude's own limit for a hook. It lies beyond ours, so that our message gets through. */
export function timeoutSeconds(waitMs: number): number {
  return Math.ceil(waitMs / 1000) + 20
}

export async function within<Result>(waitMs: number, work: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined
  const message = `No answer in ${waitMs / 1000} s: the store is busy, or has much to take in ("mountkeep sync" does that).`
  const late = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(message)), waitMs)
  })
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

export function troubleReply(error: unknown): Reply {
  const [cause] = messageOf(error).split('\n')
  return { systemMessage: `mountkeep may not have checked or recorded this step. ${cause}` }
}
