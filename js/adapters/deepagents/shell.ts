import { randomUUID } from 'node:crypto'
import { stripVTControlCharacters } from 'node:util'
import type * as Deep from 'deepagents'
import type { Files } from 'mountkeep'
import { exitCodeOf, remarksOn } from '../scripts.js'
import { Backend } from './backend.js'
import { orError } from './errors.js'

const CUT = '[The middle of the output is left out. To see it all, send it to a file and read that.]'
/** What a shell answers when it cannot run a command. */
const REFUSED = 126

/** deepagents offers its `execute` tool to a backend that has this method and an `id`. */
export class ShellBackend extends Backend implements Deep.SandboxBackendProtocolV2 {
  readonly id = `mountkeep-${randomUUID()}`
  readonly #files: Files
  readonly #timeoutMs: number

  constructor(files: Files, timeoutMs: number) {
    super(files)
    this.#files = files
    this.#timeoutMs = timeoutMs
  }

  async execute(script: string): Promise<Deep.ExecuteResponse> {
    const result = await orError(() => this.#files.exec(script, { timeoutMs: this.#timeoutMs }))
    if ('error' in result) return { output: result.error, exitCode: REFUSED, truncated: false }

    const { stdout, stderr, truncated } = result
    const parts = [stdout, stderr && `stderr:\n${stderr}`, ...remarksOn(this.#files, script, result)]
    if (truncated) parts.push(CUT)
    const lines = parts.filter(Boolean).map((part) => stripVTControlCharacters(part).replace(/\n$/, ''))
    return { output: lines.join('\n'), exitCode: exitCodeOf(result), truncated }
  }
}
