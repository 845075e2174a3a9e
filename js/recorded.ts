import type * as Api from '../index.js'
import type { Channel } from './channel.js'
import { WorkspaceError } from './error.js'
import { Files } from './files.js'

/** What runs and forks share. */
export class Recorded extends Files {
  readonly id: string
  readonly #channel: Channel

  constructor(channel: Channel, id: string) {
    super(channel)
    this.#channel = channel
    this.id = id
  }

  record(kind: 'decision' | 'note', text: string): Promise<void> {
    return this.#channel.ask('record', { kind, text })
  }

  facts(options?: Api.Paged): Promise<{ facts: Api.Fact[]; cursor?: string }> {
    return this.#channel.ask('facts', {}, options)
  }

  summary(): Promise<Api.RunSummary> {
    return this.#channel.ask('summary')
  }

  diff(options?: Api.DiffOptions): Promise<Api.FileDiff[]> {
    return this.#channel.ask('runDiff', {}, options)
  }
}

/** Disposing what is closed already is no failure. */
export async function unlessClosed(disposal: Promise<unknown>): Promise<void> {
  try {
    await disposal
  } catch (error) {
    if (!(error instanceof WorkspaceError && error.code === 'closed')) throw error
  }
}
