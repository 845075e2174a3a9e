import type { InputProcessor } from '@mastra/core/processors' with { 'resolution-mode': 'import' }
import type { Files } from 'mountkeep'
import { guidance } from '../guidance.js'

/**
 * For an agent's `inputProcessors`. Before each step it tells the model of AGENTS.md and CLAUDE.md as they become
 * relevant, and of what a person has rejected. Give it the handle that the filesystem has.
 */
export function createProcessor(files: Files): InputProcessor {
  return {
    id: 'mountkeep-guidance',
    async processInputStep({ messageList, sendSignal }) {
      // Each piece is given only once, so it goes in a signal, which memory keeps. A system message lasts one step.
      const contents = sendSignal && (await guidance(files))
      if (contents) await sendSignal({ type: 'reactive', contents })
      return messageList
    },
  }
}
