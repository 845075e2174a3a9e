import type { CreateDeepAgentParams } from 'deepagents'
import type { Files } from 'mountkeep'
import { guidance, type GuidanceOptions } from '../guidance.js'
import { explainPaths, hasShell } from '../scripts.js'

export type Middleware = NonNullable<CreateDeepAgentParams['middleware']>[number]

/**
 * Tells a deep agent of the mounts and their paths, of AGENTS.md and CLAUDE.md as they become relevant, and of what a
 * person has rejected. Give it the handle that the backend has.
 */
export function createMiddleware(files: Files, { instructions = true }: GuidanceOptions = {}): Middleware {
  return {
    name: 'MountkeepMiddleware',

    // Each piece is given only once, so it goes in the thread's messages, which last. The system prompt does not.
    async beforeModel() {
      const content = instructions ? await guidance(files) : ''
      // LangGraph makes a message of this shape. Its class is in a package that we do not depend on.
      return content ? { messages: [{ role: 'user', content } as never] } : undefined
    },

    wrapModelCall(request, handler) {
      const lines = [files.describe(), 'The file tools take these paths with a slash in front: /<mount>/<path>.']
      if (hasShell(files)) lines.push(explainPaths(files))
      return handler({ ...request, systemMessage: request.systemMessage.concat(`\n\n${lines.join('\n')}`) })
    },
  }
}
