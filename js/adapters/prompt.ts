import type { Files } from 'mountkeep'
import { guidance } from './guidance.js'

/**
 * The user's prompt, after the instruction files and rejected changes that the model has not been told of. Each is
 * given once in a conversation, so it belongs in a message, which stays, and not in the system prompt.
 */
export async function guidedPrompt(files: Files, prompt: string): Promise<string> {
  const news = await guidance(files)
  return news ? `${news}\n\n${prompt}` : prompt
}
