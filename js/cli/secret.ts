// Reads a text that must reach neither the screen, the shell's history nor the list of processes.

import { isUtf8 } from 'node:buffer'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkspaceError } from '../error.js'
import { Refusal } from './failure.js'
import { stderr, styled } from './printer.js'

/** A paste may arrive in parts. What came after the reader had gone would be echoed, and then run by the shell. */
const PASTE_PAUSE_MS = 100

export async function readSecret(prompt: string): Promise<string> {
  if (process.stdin.isTTY) return readUnechoed(prompt)
  const bytes = await buffer(process.stdin)
  if (!isUtf8(bytes)) throw new Refusal('Standard input is not UTF-8 text.')
  // `echo` and editors end a line that the text itself does not.
  return bytes.toString().replace(/\r?\n$/, '')
}

async function readUnechoed(prompt: string): Promise<string> {
  // This turns the terminal's echo off, and has no output to echo to itself. So it comes before the prompt.
  const reader = createInterface({ input: process.stdin, terminal: true, historySize: 0 })
  const lines: string[] = []
  try {
    stderr.write(styled('bold', prompt), ' ')
    await new Promise<void>((resolve, reject) => {
      reader.on('line', (line) => lines.push(line)).once('line', () => resolve())
      reader.once('close', () => reject(new Refusal('Nothing was changed.')))
      reader.once('SIGINT', () => reject(new WorkspaceError('aborted', 'Nothing was changed.')))
    })
    for (let seen = 0; seen < lines.length; await sleep(PASTE_PAUSE_MS)) seen = lines.length
    const [text = '', ...more] = [...lines, reader.line]
    if (more.some(Boolean)) throw new Refusal('That was several lines. Give such a text through a pipe or a file.')
    return text
  } finally {
    reader.close()
    stderr.line()
  }
}
