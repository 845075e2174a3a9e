import type * as Api from '../index.js'
import { Channel } from './channel.js'
import './dispose.js'
import { Files } from './files.js'
import type { NativeFork, NativeRun } from './native.js'

/** A handle whose every change is recorded under its id. */
export abstract class Recorded extends Files {
  readonly id: string
  readonly #channel: Channel<NativeRun | NativeFork>

  constructor(native: NativeRun | NativeFork) {
    super(native)
    this.#channel = new Channel(native)
    this.id = native.id
  }

  /** Adds a fact that is no file change. */
  record(kind: 'decision' | 'note', text: string): Promise<void> {
    return this.#channel.ask('record', { kind, text })
  }

  facts(options?: Api.Paged): Promise<Api.Facts> {
    return this.#channel.ask('facts', {}, options)
  }

  summary(): Promise<Api.RunSummary> {
    return this.#channel.ask('summary')
  }

  /** This handle's changes, and nobody else's. For a fork: those that are not merged yet. */
  diff(options?: Api.DiffOptions): Promise<Api.FileDiff[]> {
    return this.#channel.ask('diff', {}, options)
  }

  abstract [Symbol.asyncDispose](): Promise<void>
}
