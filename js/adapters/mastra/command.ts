import { setImmediate } from 'node:timers/promises'
import type * as Mastra from '@mastra/core/workspace' with { 'resolution-mode': 'import' }
import type { CommandResult, ExecOptions, Files } from 'mountkeep'
import { messageOf } from '../message.js'
import { toWorkspacePath } from '../paths.js'
import { hasCode } from '../refusals.js'
import { exitCodeOf, KILLED, remarksOn } from '../scripts.js'
import type { MastraModule } from './errors.js'

/** Mastra's handle on one command. Call one of these three, once. */
export interface Command extends Mastra.ProcessHandle {
  /** Runs it to its end, and not as a job: where commands are not traced, only that credits its changes to the run. */
  run(): Promise<Mastra.CommandResult>
  /** Starts it as a job. */
  spawn(): Promise<void>
  /** Follows a job that was started elsewhere, such as in an earlier turn. */
  adopt(id: string): Promise<void>
}

export type CommandClass = new (files: Files, script: string, options?: Mastra.SpawnProcessOptions) => Command

const LONG_WAIT_MS = 60_000
/** An adopted job has no listener of ours, so its output is asked for this often. */
const POLL_MS = 100

/** A function, because the base class differs between Mastra's ESM and CommonJS builds. */
export function defineCommand(mastra: MastraModule): CommandClass {
  return class extends mastra.ProcessHandle implements Command {
    pid = ''
    exitCode: number | undefined
    readonly #files: Files
    readonly #script: string
    readonly #options: Mastra.SpawnProcessOptions
    readonly #startedAt = Date.now()
    readonly #foreground = new AbortController()
    #ended!: Promise<Mastra.CommandResult>

    constructor(files: Files, script: string, options: Mastra.SpawnProcessOptions = {}) {
      super(options)
      this.command = script
      this.#files = files
      this.#script = script
      this.#options = options
    }

    run(): Promise<Mastra.CommandResult> {
      const { abortSignal } = this.#options
      const ending = this.#files.exec(this.#script, {
        ...toExecOptions(this.#options),
        signal: this.#foreground.signal,
        onOutput: (chunk, stream) => this.#emit(chunk, stream),
      })
      this.#ended = ending.then(
        (result) => this.#finish(result),
        (error: unknown) => {
          if (hasCode(error, 'aborted')) return this.#report(KILLED, 'stopped')
          throw error
        },
      )
      return this.wait({ abortSignal })
    }

    async spawn(): Promise<void> {
      // Output waits until the caller has the handle: Mastra's listeners use it, and `reader` starts empty.
      let early: Array<() => void> | undefined = []
      const { id } = await this.#files.exec(this.#script, {
        ...toExecOptions(this.#options),
        background: true,
        interactive: this.#options.stdinMode !== 'ignore',
        onOutput: (chunk, stream) => {
          if (early) early.push(() => this.#emit(chunk, stream))
          else this.#emit(chunk, stream)
        },
      })
      this.pid = id
      this.#follow(async () => {
        await setImmediate()
        for (const emit of early ?? []) emit()
        early = undefined
        for (;;) {
          const page = await this.#files.jobOutput(id, { waitMs: LONG_WAIT_MS })
          if (page.state !== 'running') return page
        }
      })
    }

    async adopt(id: string): Promise<void> {
      this.pid = id
      let cursor: string | undefined
      const catchUp = async (waitMs: number) => {
        for (;;) {
          const page = await this.#files.jobOutput(id, { cursor, waitMs })
          cursor = page.cursor
          if (page.stdout) this.#emit(page.stdout, 'stdout')
          if (page.stderr) this.#emit(page.stderr, 'stderr')
          if (!page.truncated) return page
        }
      }
      let page = await catchUp(0)
      this.#follow(async () => {
        while (page.state === 'running') page = await catchUp(POLL_MS)
        return page
      })
      if (page.state !== 'running') await this.#ended
    }

    override wait(_options?: Parameters<Mastra.ProcessHandle['wait']>[0]): Promise<Mastra.CommandResult> {
      return this.#ended
    }

    async kill(): Promise<boolean> {
      if (this.exitCode !== undefined) return false
      if (this.pid) await this.#files.jobStop(this.pid)
      else this.#foreground.abort()
      return (await this.#ended).killed === true
    }

    async sendStdin(data: string): Promise<void> {
      await this.#files.jobInput(this.pid, data)
    }

    override async closeStdin(): Promise<void> {
      if (this.exitCode === undefined) await this.#files.jobInput(this.pid, '', { end: true })
    }

    #follow(untilEnd: () => Promise<CommandResult>): void {
      this.#ended = untilEnd()
        .then((result) => this.#finish(result))
        .catch((error: unknown) => {
          // The workspace has closed, or the job has passed to the next run. Nobody may be waiting to hear of it.
          this.#remark([`[${messageOf(error)}]`])
          return this.#report(KILLED, 'stopped')
        })
    }

    #emit(chunk: string, stream: 'stdout' | 'stderr'): void {
      try {
        if (stream === 'stdout') this.emitStdout(chunk)
        else this.emitStderr(chunk)
      } catch {
        // Mastra has kept the chunk by now. A listener's failure must not pass for the command's end.
      }
    }

    #remark(lines: string[]): void {
      if (lines.length > 0) this.#emit(`${/[^\n]$/.test(this.stderr) ? '\n' : ''}${lines.join('\n')}\n`, 'stderr')
    }

    #finish(result: CommandResult): Mastra.CommandResult {
      this.#remark(remarksOn(this.#files, this.#script, result))
      return this.#report(exitCodeOf(result), result.state)
    }

    /** The output is what Mastra kept of the whole stream, so that its count of what it dropped is true. */
    #report(exitCode: number, state: CommandResult['state']): Mastra.CommandResult {
      this.exitCode = exitCode
      return {
        command: this.#script,
        success: exitCode === 0,
        exitCode,
        stdout: this.stdout,
        stderr: this.stderr,
        executionTimeMs: Date.now() - this.#startedAt,
        killed: state !== 'exited',
        timedOut: state === 'timed_out',
      }
    }
  }
}

function toExecOptions({ cwd, env = {}, timeout }: Mastra.SpawnProcessOptions): ExecOptions {
  const defined = Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined)
  return {
    cwd: toWorkspacePath(cwd ?? '') || undefined,
    env: Object.fromEntries(defined),
    // To Mastra 0 is no limit. A model's seconds may come to a fraction of a millisecond.
    timeoutMs: timeout ? Math.ceil(timeout) : undefined,
  }
}
