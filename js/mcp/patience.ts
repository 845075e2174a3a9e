// Clients give up on a request after 60 seconds, and cancelling it would kill its command.

import type { ServerContext } from '@modelcontextprotocol/server'
import type * as Api from '../../index.js'

const LONGEST_WAIT_MS = 45_000
const PROGRESS_EVERY_MS = 2000

/** A command becomes a job in time, unless the configuration says when. */
export function withEarlyJobs(config: Api.WorkspaceConfig): Api.WorkspaceConfig {
  const { commands } = config
  if (typeof commands !== 'object' || commands === null || Array.isArray(commands)) return config
  return { ...config, commands: { ...commands, detachAfterMs: commands.detachAfterMs ?? LONGEST_WAIT_MS } }
}

export function withBoundedWait(input: Record<string, unknown>): Record<string, unknown> {
  const isTooLong = (key: string, value: unknown) => /^wait_?ms$/i.test(key) && Number(value) > LONGEST_WAIT_MS
  return Object.fromEntries(
    Object.entries(input).map(([key, value]) => [key, isTooLong(key, value) ? LONGEST_WAIT_MS : value]),
  )
}

/** Tells a client that asked for progress how long the request has taken. Returns the function that stops that. */
export function reportProgress({ mcpReq }: ServerContext, onError: (error: Error) => void): () => void {
  const progressToken = mcpReq['_meta']?.progressToken
  if (progressToken === undefined) return () => {}
  let seconds = 0
  const timer = setInterval(() => {
    seconds += PROGRESS_EVERY_MS / 1000
    const params = { progressToken, progress: seconds, message: `Running for ${seconds} s` }
    mcpReq.notify({ method: 'notifications/progress', params }).catch(onError)
  }, PROGRESS_EVERY_MS)
  return () => clearInterval(timer)
}
