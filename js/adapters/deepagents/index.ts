import type { BackendProtocolV2, SandboxBackendProtocolV2 } from 'deepagents'
import type { Files } from 'mountkeep'
import { hasShell } from '../scripts.js'
import { Backend } from './backend.js'
import { ShellBackend } from './shell.js'

export { createMiddleware } from './middleware.js'

export interface BackendOptions {
  /** False leaves `execute` out although the policy has a shell, as deepagents' `permissions` require. Default true. */
  execute?: boolean
  /** Stops a command after this long, since deepagents has no way to. Default 300,000. */
  timeoutMs?: number
}

/**
 * A workspace, run or fork as the `backend` of `createDeepAgent`. Its paths are "/<mount>/<path inside it>". It has
 * `execute` where the policy has a shell.
 */
export function createBackend(
  files: Files,
  { execute = true, timeoutMs = 300_000 }: BackendOptions = {},
): Required<BackendProtocolV2> & Partial<Pick<SandboxBackendProtocolV2, 'id' | 'execute'>> {
  return execute && hasShell(files) ? new ShellBackend(files, timeoutMs) : new Backend(files)
}
