import type * as Api from '../index.js'
import { Channel } from './channel.js'
import { unlessClosed } from './error.js'
import type { NativeRun } from './native.js'
import { Recorded } from './recorded.js'

/** One stretch of an agent's work. Runs may overlap, and they outlive the process. Disposing one ends it. */
export class Run extends Recorded implements Api.Work {
  readonly #channel: Channel<NativeRun>

  constructor(native: NativeRun) {
    super(native)
    this.#channel = new Channel(native)
  }

  /**
   * Takes back this run's changes and keeps everyone else's, in the same file too. It works after `end`, and a second
   * call changes nothing.
   */
  undo(options?: Api.UndoOptions): Promise<Api.Merged> {
    return this.#channel.ask('undo', {}, options)
  }

  /** Brings back what was undone, three ways. */
  redo(options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('redo', {}, options)
  }

  /** Commits this run's lines, less what is undone, to the project's own git repository. No file on disk changes. */
  commit(options: Api.CommitOptions): Promise<Api.Committed> {
    return this.#channel.ask('commit', {}, options)
  }

  /** Takes in the disk before another program acts for this run. `key` is the caller's, such as a tool call's id. */
  expectChanges(key: string, options?: Api.ExpectOptions): Promise<void> {
    return this.#channel.ask('expectChanges', { key }, options)
  }

  /** Credits to this run what changed there since. Any process may call it. */
  claimChanges(key: string): Promise<Api.Change[]> {
    return this.#channel.ask('claimChanges', { key })
  }

  /**
   * Stops its jobs, unless they are kept, and removes its `_scratch`. From then on, changes through this handle are
   * refused with `closed`.
   */
  end(options?: Api.EndOptions): Promise<Api.RunSummary> {
    return this.#channel.ask('end', {}, options)
  }

  [Symbol.asyncDispose](): Promise<void> {
    return unlessClosed(this.end())
  }
}
