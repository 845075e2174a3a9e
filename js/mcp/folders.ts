import type * as Api from '../../index.js'
import { Served } from './served.js'

/** What is being served. It is opened when first needed, and again after the client's roots have changed. */
export class Folders {
  onChange = (): void => {}
  readonly #open: (roots: string[]) => Promise<Api.Workspace>
  #served: Promise<Served> | undefined

  constructor(open: (roots: string[]) => Promise<Api.Workspace>) {
    this.#open = open
  }

  served(roots: () => Promise<string[]>): Promise<Served> {
    const opening = (this.#served ??= roots()
      .then(this.#open)
      .then((workspace) => {
        workspace.on('mount', () => this.onChange())
        return new Served(workspace)
      }))
    // The next request tries again.
    opening.catch(() => (this.#served = this.#served === opening ? undefined : this.#served))
    return opening
  }

  /** A root that the client has withdrawn must not stay in reach. */
  async forget(): Promise<void> {
    const closing = this.close()
    this.onChange()
    await closing
  }

  async close(): Promise<void> {
    const served = this.#served
    this.#served = undefined
    await (await served?.catch(() => undefined))?.close()
  }
}
