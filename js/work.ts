import type * as Api from '../index.js'
import { json } from './argument.js'
import type { Channel } from './channel.js'
import type { NativeWorkspace } from './native.js'

/** What one run, or several together, did. Each change is one version, and all or nothing. */
export class Work {
  readonly #channel: Channel<NativeWorkspace>
  readonly #ids: string[]

  constructor(channel: Channel<NativeWorkspace>, ids: string[]) {
    this.#channel = channel
    this.#ids = ids
  }

  /** These runs' changes and nobody else's. What has been undone is still there, and its hunks say so. */
  diff(options?: Api.DiffOptions): Promise<Api.FileDiff[]> {
    return this.#channel.ask('diffRuns', { ids: json(this.#ids) }, options)
  }

  /** Takes back these runs' changes and keeps everyone else's, in the same file too. */
  undo(options?: Api.UndoOptions): Promise<Api.Merged> {
    return this.#channel.ask('undoRuns', { ids: json(this.#ids) }, options)
  }

  /** Brings back what was undone, three ways. */
  redo(options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('redoRuns', { ids: json(this.#ids) }, options)
  }

  /** Commits these runs' lines, less what is undone, to the project's own git repository. No file on disk changes. */
  commit(options: Api.CommitOptions): Promise<Api.Committed> {
    return this.#channel.ask('commitRuns', { ids: json(this.#ids) }, options)
  }
}
