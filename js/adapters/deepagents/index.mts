import type { CreateDeepAgentParams } from 'deepagents'
import type { Files } from 'mountkeep'
import type { GuidanceOptions } from '../guidance.js'
import { createMiddleware as createForCommonJs } from './middleware.js'

export { type BackendOptions, createBackend } from './index.js'

type Middleware = NonNullable<CreateDeepAgentParams['middleware']>[number]

/**
 * Tells a deep agent of the mounts and their paths, of AGENTS.md and CLAUDE.md as they become relevant, and of what a
 * person has rejected. Give it the handle that the backend has.
 */
export function createMiddleware(files: Files, options?: GuidanceOptions): Middleware {
  // It is a plain object, but LangChain's types for ESM and for CommonJS do not accept each other.
  return createForCommonJs(files, options) as unknown as Middleware
}
