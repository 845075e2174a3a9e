import { createInterface } from 'node:readline'
import { Refusal } from './failure.js'
import { stderr, styled } from './printer.js'

/** Returns only if a person at a terminal says yes. */
export async function confirm(question: string): Promise<void> {
  if (!canAsk()) {
    throw new Refusal('Nothing was changed: there is no terminal to ask on. Add --yes to go ahead.')
  }
  if (!/^y(es)?$/.test((await ask(question, 'y/N')) ?? '')) throw new Refusal('Nothing was changed.')
}

export function canAsk(): boolean {
  return process.stdin.isTTY && stderr.isTerminal
}

/** The answer in lower case, or undefined at the end of input. */
export async function ask(question: string, choices: string): Promise<string | undefined> {
  stderr.write(styled('bold', question), ` [${choices}] `)
  const answer = await readLine()
  if (answer === undefined) stderr.line()
  return answer?.trim().toLowerCase()
}

/** The terminal keeps its own line editing, so Ctrl-C and Ctrl-D act as they do anywhere. */
function readLine(): Promise<string | undefined> {
  const reader = createInterface({ input: process.stdin, terminal: false })
  return new Promise<string | undefined>((resolve) => {
    reader.once('line', resolve).once('close', () => resolve(undefined))
  }).finally(() => reader.close())
}
