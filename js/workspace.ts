import type * as Api from '../index.js'
import { addon } from './addon.js'
import { bytesOf, Channel, joinedAs } from './channel.js'
import './dispose.js'
import { toWorkspaceError, withWorkspaceErrors, WorkspaceError } from './error.js'
import { Events } from './events.js'
import { Files } from './files.js'
import { Fork, type ForkInfo } from './fork.js'
import { GeneratedFiles } from './generated.js'
import { encodeConfig } from './request.js'
import { Run } from './run.js'

const decodeDiskFile = joinedAs<Api.DiskFile>('bytes')

/** A config key private to this package: no background pass runs, so that looking at a store adds no version to it. */
export const UNWATCHED = Symbol('unwatched')

/** index.d.ts documents every member. */
export class Workspace extends Files {
  readonly store: string
  readonly #channel: Channel
  readonly #events: Events
  readonly #generated: GeneratedFiles

  private constructor(channel: Channel, events: Events, generated: GeneratedFiles) {
    if (!(channel instanceof Channel)) {
      throw new WorkspaceError('invalid_argument', 'A Workspace is not made with new. Use await Workspace.open(config).')
    }
    super(channel)
    this.#channel = channel
    this.#events = events
    this.#generated = generated
    this.store = channel.native.store
  }

  static async open(config: Api.WorkspaceConfig): Promise<Api.Workspace> {
    try {
      const events = new Events()
      const generated = new GeneratedFiles()
      const native = await addon().Workspace.open(encodeConfig(config), events.receive, generated.generate)
      const workspace = new Workspace(new Channel(native, null), events, generated)
      if (!(UNWATCHED in config)) native.start()
      return workspace
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    }
  }

  async close(): Promise<void> {
    try {
      await this.#channel.native.close()
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    } finally {
      this.#events.clear()
      this.#generated.clear()
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  on<E extends keyof Api.Events>(event: E, listener: (payload: Api.Events[E]) => void): () => void {
    return withWorkspaceErrors(() => this.#events.subscribe({ event, listener, native: this.#channel.native }))
  }

  status(options?: Api.Abortable): Promise<Api.Status> {
    return this.#channel.ask('status', {}, options)
  }

  sync(options?: Api.SyncOptions): Promise<Api.Pass> {
    return this.#channel.ask('sync', {}, options)
  }

  materialize(options?: Api.MaterializeOptions): Promise<Api.Pass> {
    return this.#channel.ask('materialize', {}, options)
  }

  materializeMount(name: string, options?: Api.Abortable): Promise<Api.Pass> {
    return this.#channel.ask('materializeMount', { name }, options)
  }

  resolve(path: string, keep: 'disk' | 'workspace' | { content: string }, options?: Api.Abortable): Promise<Api.Receipt> {
    return this.#channel.ask('resolve', { path, keep }, options)
  }

  checkpoint(message?: string, options?: Api.Abortable): Promise<Api.Version> {
    return this.#channel.ask('checkpoint', { message }, options)
  }

  log(
    options?: Api.At & Api.Paged & Api.Abortable & { path?: string; run?: string },
  ): Promise<{ versions: Api.Version[]; cursor?: string }> {
    return this.#channel.ask('log', {}, options)
  }

  diff(from: string, options?: Api.DiffOptions & { to?: string }): Promise<Api.FileDiff[]> {
    return this.#channel.ask('diff', { from }, options)
  }

  restore(version: string, options?: Api.Preview & { path?: string }): Promise<Api.Receipt> {
    return this.#channel.ask('restore', { version }, options)
  }

  revert(version: string, options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('revert', { version }, options)
  }

  branches(): Promise<Api.Branch[]> {
    return this.#channel.ask('branches')
  }

  createBranch(name: string, options?: Api.At & Api.Abortable): Promise<void> {
    return this.#channel.ask('createBranch', { name }, options)
  }

  switchBranch(name: string, options?: Api.Abortable): Promise<Api.Pass> {
    return this.#channel.ask('switchBranch', { name }, options)
  }

  deleteBranch(name: string): Promise<void> {
    return this.#channel.ask('deleteBranch', { name })
  }

  gc(options?: Api.GcOptions): Promise<Api.Collected> {
    return this.#channel.ask('gc', {}, options)
  }

  async startRun(options?: Api.RunOptions): Promise<Api.Run> {
    const summary = await this.#channel.ask<Api.RunSummary>('startRun', {}, options)
    return new Run(this.#channel.native, summary.id)
  }

  async openRun(id: string): Promise<Api.Run> {
    const summary = await this.#channel.ask<Api.RunSummary>('openRun', { id })
    return new Run(this.#channel.native, summary.id)
  }

  runs(options?: Api.Paged): Promise<{ runs: Api.RunSummary[]; cursor?: string }> {
    return this.#channel.ask('runs', {}, options)
  }

  async fork(options?: Api.ForkOptions): Promise<Api.Fork> {
    const info = await this.#channel.ask<ForkInfo>('fork', {}, options)
    // An abort wins for as long as the promise is open, even once the copy is complete.
    if (!options?.signal?.aborted) return new Fork(this.#channel.native, info)
    await new Channel(this.#channel.native, info.id).ask('abandon')
    throw new WorkspaceError('aborted', 'The call was aborted, and left no fork.', { cause: options.signal.reason })
  }

  async openFork(id: string): Promise<Api.Fork> {
    return new Fork(this.#channel.native, await this.#channel.ask<ForkInfo>('openFork', { id }))
  }

  forks(): Promise<Api.RunSummary[]> {
    return this.#channel.ask('forks')
  }

  addMount(mount: Api.MountConfig): Promise<Api.MountInfo> {
    return this.#channel.ask('addMount', { mount })
  }

  updateMount(name: string, change: { label?: string; position?: number }): Promise<Api.MountInfo> {
    return this.#channel.ask('updateMount', { name }, change)
  }

  removeMount(name: string): Promise<void> {
    return this.#channel.ask('removeMount', { name })
  }

  readFileFromDisk(path: string, options?: { offset?: number; maxBytes?: number }): Promise<Api.DiskFile> {
    return this.#channel.fetch('readFileFromDisk', path, options, decodeDiskFile)
  }

  readBinaryFromDisk(path: string, options?: { maxBytes?: number }): Promise<Buffer> {
    return this.#channel.fetch('readBinaryFromDisk', path, options, bytesOf)
  }

  resolveAbsolutePath(path: string): string | null {
    if (typeof path !== 'string' || !path.isWellFormed()) return null
    return withWorkspaceErrors(() => this.#channel.native.resolveAbsolutePath(path))
  }

  hostFilesMount(): string | null {
    return withWorkspaceErrors(() => this.#channel.native.hostFilesMount())
  }

  registerGeneratedTextFile(path: string, read: () => string): () => void {
    return withWorkspaceErrors(() => this.#generated.register(this.#channel.native, path, read))
  }

  capabilities(): Promise<Api.Capabilities> {
    return this.#channel.ask('capabilities')
  }
}
