import type * as Api from '../index.js'
import { Channel } from './channel.js'
import { unlessClosed } from './error.js'
import type { NativeRun } from './native.js'
import { Recorded } from './recorded.js'

/** One stretch of an agent's work. Runs may overlap, and they outlive the process. Disposing one ends it. */
export class Run extends Recorded {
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
