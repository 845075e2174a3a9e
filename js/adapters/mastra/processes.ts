import type * as Mastra from '@mastra/core/workspace' with { 'resolution-mode': 'import' }
import type { Files } from 'mountkeep'
import { type Command, defineCommand } from './command.js'
import type { MastraModule } from './errors.js'

export interface Processes extends Mastra.SandboxProcessManager {
  /** Runs a script in the foreground. */
  run(script: string, options: Mastra.ExecuteCommandOptions): Promise<Mastra.CommandResult>
  /** Stops what was started through this manager, and no other job of the handle. */
  killAll(): Promise<void>
}

/** The handle's jobs as Mastra's background processes. A process's `pid` is the job's id. */
export function createProcesses(mastra: MastraModule, files: Files): Processes {
  const Command = defineCommand(mastra)
  const started = new Set<Command>()

  class JobManager extends mastra.SandboxProcessManager implements Processes {
    async run(script: string, options: Mastra.ExecuteCommandOptions): Promise<Mastra.CommandResult> {
      const command = new Command(files, script, options)
      started.add(command)
      return command.run().finally(() => started.delete(command))
    }

    override async spawn(script: string, options?: Mastra.SpawnProcessOptions): Promise<Mastra.ProcessHandle> {
      const command = new Command(files, script, options)
      await command.spawn()
      this._tracked.set(command.pid, command)
      started.add(command)
      const forget = () => started.delete(command)
      command.wait().then(forget, forget)
      return command
    }

    override async list(): Promise<Mastra.ProcessInfo[]> {
      return Array.from(this._tracked.values(), ({ pid, command, exitCode }) => ({
        pid,
        command,
        exitCode,
        running: exitCode === undefined,
      }))
    }

    /** `describe()` tells the model of jobs that an earlier turn kept, so their ids must work too. */
    override async get(pid: string): Promise<Mastra.ProcessHandle | undefined> {
      const known = this._tracked.get(pid)
      if (known) return known
      const job = (await files.jobs()).find(({ id }) => id === pid)
      if (!job) return undefined
      const command = new Command(files, job.argv.map((stage) => stage.join(' ')).join(' | '))
      await command.adopt(pid)
      this._tracked.set(pid, command)
      return command
    }

    async killAll(): Promise<void> {
      await Promise.all(Array.from(started, (command) => command.kill()))
    }
  }
  return new JobManager()
}
