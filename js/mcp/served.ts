import type * as Api from '../../index.js'

/**
 * A workspace, and the connection's one run in it. The run starts at first use: starting takes in the whole disk, which
 * the list of tools should not wait for, and a client that only probes the server should leave no run behind.
 */
export class Served {
  readonly #ending = new AbortController()
  #started: Promise<Api.Run> | undefined

  constructor(readonly workspace: Api.Workspace) {}

  run(agent: string | undefined): Promise<Api.Run> {
    return (this.#started ??= this.workspace
      .startRun({ agent, signal: this.#ending.signal })
      .catch((error: unknown) => {
        // A busy store should fail one request, not the connection.
        this.#started = undefined
        throw error
      }))
  }

  async close(): Promise<void> {
    this.#ending.abort()
    const run = await this.#started?.catch(() => undefined)
    await Promise.resolve(run?.end()).finally(() => this.workspace.close())
  }
}
