// Answers one event of Claude Code's. Whatever goes wrong, it prints a reply in time and exits with 0.

import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import type * as Api from '../../index.js'
import { answer } from '../adapters/claude/answer.js'
import { type Reply, toPayload } from '../adapters/claude/payload.js'
import { troubleReply, within } from '../adapters/claude/trouble.js'
import { existingStore, hasRules, type HookFlags } from './hook-setup.js'
import { openStore } from './store.js'

const CLOSING_MS = 1000

export async function answerHook(folder: string | undefined, flags: HookFlags): Promise<never> {
  let workspace: Api.Workspace | undefined

  async function respond(): Promise<Reply> {
    const payload = toPayload(parse(await text(process.stdin)))
    // Said once for each prompt, and not at every tool call.
    const remind = (message: string) =>
      payload.event === 'UserPromptSubmit' ? { systemMessage: `mountkeep: ${message}` } : {}

    // The project's folder comes first, because `cwd` follows Claude's `cd`.
    const project = process.env.CLAUDE_PROJECT_DIR || payload.cwd
    const store = existingStore(project, flags) ?? existingStore(payload.cwd, flags)
    if (store === undefined) {
      return remind('there is no workspace here, so nothing is checked or recorded. Run "mountkeep hook --settings".')
    }
    workspace = await openStore(store)
    const reply = await answer(workspace, payload, { instructions: flags.instructions })
    if (folder === undefined && !hasRules(flags)) return reply
    return { ...reply, ...remind("the folder and rules in the hook's command do not count. The store's own are used.") }
  }

  const reply = await within(flags.wait * 1000, respond()).catch(troubleReply)
  await new Promise((written) => process.stdout.write(`${JSON.stringify(reply)}\n`, written))
  await Promise.race([workspace?.close().catch(() => {}), sleep(CLOSING_MS)])
  // A call may still be waiting for the lock. The store survives a process that ends at any moment.
  process.exit(0)
}

function parse(input: string): unknown {
  try {
    return JSON.parse(input)
  } catch {
    // The parser's own message would quote the input.
    throw new Error('Its input is not JSON. To set the hooks up, run "mountkeep hook --settings".')
  }
}
