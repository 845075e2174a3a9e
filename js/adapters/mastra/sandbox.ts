import { randomUUID } from 'node:crypto'
import type * as Mastra from '@mastra/core/workspace' with { 'resolution-mode': 'import' }
import type { Files } from 'mountkeep'
import { explainPaths, hasShell } from '../scripts.js'
import type { MastraModule } from './errors.js'
import { createProcesses } from './processes.js'

export interface SandboxOptions {
  /** Added to every command's environment. */
  env?: Record<string, string | undefined>
}

const CWD = 'To start elsewhere, give `cwd` a path as the file tools take it.'

export function sandboxOf(
  mastra: MastraModule,
  files: Files,
  { env }: SandboxOptions = {},
): Mastra.MastraSandbox | undefined {
  if (!hasShell(files)) return undefined
  const processes = createProcesses(mastra, files)
  const createdAt = new Date()

  class Sandbox extends mastra.MastraSandbox {
    readonly id = `mountkeep-${randomUUID()}`
    readonly name = 'MountkeepSandbox'
    readonly provider = 'mountkeep'
    status: Mastra.ProviderStatus = 'pending'

    /** There is nothing to start: each command gets a sandbox of its own. */
    override async start(): Promise<void> {}

    override stop(): Promise<void> {
      return processes.killAll()
    }

    override destroy(): Promise<void> {
      return processes.killAll()
    }

    override async executeCommand(
      command: string,
      args: string[] = [],
      options: Mastra.ExecuteCommandOptions = {},
    ): Promise<Mastra.CommandResult> {
      await this.ensureRunning()
      const script = [command, ...args.map(quote)].join(' ')
      return processes.run(script, { ...options, env: { ...this.getEnv(), ...options.env } })
    }

    override getInstructions(): string {
      return `${explainPaths(files)} ${CWD}`
    }

    override getInfo(): Mastra.SandboxInfo {
      const { id, name, provider, status } = this
      return { id, name, provider, status, createdAt }
    }
  }
  return new Sandbox({ name: 'MountkeepSandbox', processes, env })
}

function quote(argument: string): string {
  return `'${argument.replaceAll("'", String.raw`'\''`)}'`
}
