import type * as Api from '../index.js'
import { Channel } from './channel.js'
import { unlessClosed } from './error.js'
import type { NativeFork } from './native.js'
import { Recorded } from './recorded.js'

/**
 * A private copy of the workspace on disk, for one turn or one agent. It outlives `close` and a crash. Disposing it
 * stops its jobs, and removes it only if nothing in it is unmerged.
 */
export class Fork extends Recorded {
  /** Each mount's folder in the copy. */
  readonly directories: Record<string, string>
  /** What it was made without: folders that lie too deep, and ignored files that cannot be read. */
  readonly incomplete: Api.Incomplete[]
  readonly #channel: Channel<NativeFork>

  constructor(native: NativeFork) {
    super(native)
    this.#channel = new Channel(native)
    this.directories = native.directories
    this.incomplete = native.incomplete
  }

  /** Brings the fork's changes into the workspace as one version: three ways, and all or nothing. */
  merge(options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('merge', {}, options)
  }

  /** The same, from the workspace into the fork. */
  update(options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('update', {}, options)
  }

  /** Stops its jobs and removes it, unmerged work and all. A large tree is removed in the background. */
  discard(): Promise<void> {
    return this.#channel.ask('discard')
  }

  [Symbol.asyncDispose](): Promise<void> {
    return unlessClosed(this.#channel.ask('discardIfMerged'))
  }
}
