import type { Command } from 'commander'
import type * as Api from '../../index.js'
import type { GlobalOptions } from './options.js'
import { toWorkspacePath } from './paths.js'
import { stdout, warn } from './printer.js'
import { openStore } from './store.js'
import { shellWord } from './words.js'

/** One command's use of a workspace. */
export class Session {
  constructor(
    readonly workspace: Api.Workspace,
    readonly options: GlobalOptions,
  ) {}

  /** The workspace path for one that a person typed. */
  path(typed: string | undefined): string | undefined {
    return typed === undefined ? undefined : toWorkspacePath(typed, this.workspace.getMounts())
  }

  paths(typed: string[] | undefined): string[] | undefined {
    return typed?.map((path) => toWorkspacePath(path, this.workspace.getMounts()))
  }

  /** Prints a method's result: as it is for --json, and otherwise through `show`. */
  print<Result>(result: Result, show: (result: Result) => void): void {
    if (this.options.json) stdout.json(result)
    else show(result)
  }

  /** A command line to suggest, which reaches this same workspace. */
  suggest(...words: string[]): string {
    const { store } = this.options
    return ['mountkeep', ...words, ...(store === undefined ? [] : ['--store', store])].map(shellWord).join(' ')
  }
}

export async function inSession(
  command: Command,
  work: (session: Session) => Promise<void> | void,
  open = openStore,
): Promise<void> {
  const options = command.optsWithGlobals<GlobalOptions>()
  const workspace = await open(options.store)
  try {
    workspace.on('warning', warn)
    await work(new Session(workspace, options))
  } finally {
    await workspace.close()
  }
}
