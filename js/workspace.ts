import type * as Api from '../index.js'
import { addon } from './addon.js'
import { json, optional } from './argument.js'
import { Channel } from './channel.js'
import './dispose.js'
import { toWorkspaceError, withWorkspaceErrors, WorkspaceError } from './error.js'
import { Listeners } from './events.js'
import { Files } from './files.js'
import { Fork } from './fork.js'
import { GeneratedFiles } from './generated.js'
import type { NativeWorkspace } from './native.js'
import { encodeConfig } from './request.js'
import { Run } from './run.js'
import { Work } from './work.js'

/** A config key private to this package: no background pass runs, so that looking at a store adds no version to it. */
export const UNWATCHED = Symbol('unwatched')
/** Another: what the store's own host has set for these folders still holds, and stays remembered. */
export const GUEST = Symbol('guest')

/**
 * Named folders behind one boundary, with a history of every change. Disposing it closes it.
 *
 * @example
 * await using workspace = await Workspace.open({ mounts: [{ name: 'app', path: '.', exclude: ['.env'] }] })
 * await workspace.edit('app/README.md', 'teh', 'the')
 */
export class Workspace extends Files {
  /** The bare git repository that holds the history. */
  readonly store: string
  readonly #channel: Channel<NativeWorkspace>
  readonly #listeners: Listeners
  readonly #generated: GeneratedFiles

  private constructor(channel: Channel<NativeWorkspace>, listeners: Listeners, generated: GeneratedFiles) {
    if (!(channel instanceof Channel)) {
      throw new WorkspaceError('invalid_argument', 'A Workspace is not made with new. Use await Workspace.open(config).')
    }
    super(channel.native)
    this.#channel = channel
    this.#listeners = listeners
    this.#generated = generated
    this.store = channel.native.store
  }

  /** Returns without scanning. An idle workspace does not keep Node alive. */
  static async open(config: Api.WorkspaceConfig): Promise<Api.Workspace> {
    try {
      const listeners = new Listeners()
      const generated = new GeneratedFiles()
      const encoded = encodeConfig(config)
      const native = await addon().Workspace.open(encoded, listeners.receive, generated.generate, GUEST in config)
      const workspace = new Workspace(new Channel(native), listeners, generated)
      if (!(UNWATCHED in config)) native.start()
      return workspace
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    }
  }

  /**
   * Stops jobs and watching, and lets go of the store. Calls that were made before it finish, unless one takes over
   * half a second more. That one, and later calls, fail with `closed`. Closing again does nothing.
   */
  async close(): Promise<void> {
    try {
      await this.#channel.native.close()
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    } finally {
      this.#listeners.clear()
      this.#generated.clear()
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** Returns a function that removes the listener. What a listener throws or rejects with is dropped. */
  on<E extends keyof Api.Events>(event: E, listener: (payload: Api.Events[E]) => void): () => void {
    return withWorkspaceErrors(() => this.#listeners.subscribe({ event, listener, native: this.#channel.native }))
  }

  /** The branch, and each mount's drafts and conflicts. */
  status(options?: Api.Abortable): Promise<Api.Status> {
    return this.#channel.ask('status', {}, options)
  }

  /** Takes the disk into history, looking at every file in its scope. It never writes to disk or drops a draft. */
  sync(options?: Api.SyncOptions): Promise<Api.Pass> {
    return this.#channel.ask('sync', {}, options)
  }

  /** Writes drafts to disk. A file that changed there too is merged, or reported as a conflict. */
  materialize(options?: Api.MaterializeOptions): Promise<Api.Pass> {
    return this.#channel.ask('materialize', {}, options)
  }

  /** A forced `materialize` of one whole mount. */
  materializeMount(name: string, options?: Api.Abortable): Promise<Api.Pass> {
    return this.#channel.ask('materializeMount', { name }, options)
  }

  /** Settles a conflict between disk and workspace, or with 'disk' drops a draft. */
  resolve(path: string, keep: 'disk' | 'workspace' | { content: string }, options?: Api.Abortable): Promise<Api.Receipt> {
    return this.#channel.ask('resolve', { path, keep: json(keep) }, options)
  }

  /** Takes in the disk and returns the version that holds it. A branch made there keeps it from `gc`. */
  checkpoint(message?: string, options?: Api.Abortable): Promise<Api.Version> {
    return this.#channel.ask('checkpoint', { message: optional(message) }, options)
  }

  /** Versions, newest first: all, or those that changed `path` or belong to `run`. */
  log(options?: Api.LogOptions): Promise<Api.Log> {
    return this.#channel.ask('log', {}, options)
  }

  /** `from` and `to` are version ids or branch names; `to` defaults to the present. */
  diff(from: string, options?: Api.VersionDiffOptions): Promise<Api.FileDiff[]> {
    return this.#channel.ask('diff', { from: optional(from) }, options)
  }

  /** Makes the files what they were, as a new version. It removes only files that `version` is known to have lacked. */
  restore(version: string, options?: Api.RestoreOptions): Promise<Api.Receipt> {
    return this.#channel.ask('restore', { version }, options)
  }

  /** Takes back one version and keeps the later ones. */
  revert(version: string, options?: Api.MergeOptions): Promise<Api.Merged> {
    return this.#channel.ask('revert', { version }, options)
  }

  branches(): Promise<Api.Branch[]> {
    return this.#channel.ask('branches')
  }

  /** Names the present version, or `at`, without switching to it. */
  createBranch(name: string, options?: Api.BranchOptions): Promise<void> {
    return this.#channel.ask('createBranch', { name }, options)
  }

  /** First takes the disk's changes into the branch that it leaves. */
  switchBranch(name: string, options?: Api.Abortable): Promise<Api.Pass> {
    return this.#channel.ask('switchBranch', { name }, options)
  }

  deleteBranch(name: string): Promise<void> {
    return this.#channel.ask('deleteBranch', { name })
  }

  /** Packs the store and drops the oldest versions over its budget; never a tip, a draft or an active run's. */
  gc(options?: Api.GcOptions): Promise<Api.Collected> {
    return this.#channel.ask('gc', {}, options)
  }

  /** Takes in the disk first, so that earlier changes never count as the run's. */
  async startRun(options?: Api.RunOptions): Promise<Api.Run> {
    return new Run(await this.#channel.ask('startRun', {}, options))
  }

  /** A run of this or another process, ended or not. */
  async openRun(id: string): Promise<Api.Run> {
    return new Run(await this.#channel.ask('openRun', { id }))
  }

  /** Newest first. Forks are not among them. */
  runs(options?: Api.Paged): Promise<Api.RunList> {
    return this.#channel.ask('runs', {}, options)
  }

  /** Several runs as one, such as the turns of a conversation. Their order here does not matter. */
  async openRuns(ids: string[]): Promise<Api.Work> {
    await this.#channel.ask('checkRuns', { ids: json(ids) })
    return new Work(this.#channel, [...ids])
  }

  /** The run and all that it continues, oldest first. */
  conversation(id: string): Promise<Api.RunSummary[]> {
    return this.#channel.ask('conversation', { id })
  }

  /** Takes back a branch's latest commit. No file on disk changes, so its lines are uncommitted again. */
  uncommit(commit: string, options: Api.UncommitOptions): Promise<void> {
    return this.#channel.ask('uncommit', { commit }, options)
  }

  /** Who last wrote each line, through renames, undos and redos. `run` is a run's id or a merged fork's. */
  blame(path: string, options?: Api.BlameOptions): Promise<Api.Blamed[]> {
    return this.#channel.ask('blame', { path }, options)
  }

  /** Removes a path, or every occurrence of a text, from all that the store holds. It changes no file on disk. */
  purge(what: Api.PurgeTarget, options?: Api.PurgeOptions): Promise<Api.Purged> {
    return this.#channel.ask('purge', { what: json(what) }, options)
  }

  /** Sends versions, branches, runs and forks to a git remote. If the remote has moved on, it is `conflict`. */
  push(remote: string, options?: Api.ExchangeOptions): Promise<void> {
    return this.#channel.ask('push', { remote }, options)
  }

  /** Takes them from there, and brings the mounts up to date three ways. If both have moved on, it is `conflict`. */
  pull(remote: string, options?: Api.ExchangeOptions): Promise<Api.Pass> {
    return this.#channel.ask('pull', { remote }, options)
  }

  /** Copies the view, drafts and untracked files too. Other changes go on meanwhile, and are not in the copy. */
  async fork(options?: Api.ForkOptions): Promise<Api.Fork> {
    const native = await this.#channel.ask('fork', {}, options)
    // An abort wins for as long as the promise is open, even once the copy is complete.
    if (!options?.signal?.aborted) return new Fork(native)
    await new Channel(native).ask('abandon')
    throw new WorkspaceError('aborted', 'The call was aborted, and left no fork.', { cause: options.signal.reason })
  }

  async openFork(id: string): Promise<Api.Fork> {
    return new Fork(await this.#channel.ask('openFork', { id }))
  }

  /** Those that have not been discarded, newest first. */
  forks(): Promise<Api.RunSummary[]> {
    return this.#channel.ask('forks')
  }

  /** The store remembers the mount, and every process that has it open sees it. One in `mounts` outranks it. */
  addMount(mount: Api.MountConfig): Promise<Api.MountInfo> {
    return this.#channel.ask('addMount', { mount: json(mount) })
  }

  /** `position` is the mount's index in `getMounts()`. */
  updateMount(name: string, change: Api.MountChange): Promise<Api.MountInfo> {
    return this.#channel.ask('updateMount', { name }, change)
  }

  /** Leaves its files alone. A mount that is in `mounts`, or has drafts, cannot be removed. */
  removeMount(name: string): Promise<void> {
    return this.#channel.ask('removeMount', { name })
  }

  /** Disk's copy, whatever history holds: at most `maxBytes` (default: the mount's `maxFileSize`) from `offset`. */
  readFileFromDisk(path: string, options?: Api.DiskRangeOptions): Promise<Api.DiskFile> {
    return this.#channel.ask('readFileFromDisk', { path }, options)
  }

  /** Disk's whole copy, or `too_large`. */
  readBinaryFromDisk(path: string, options?: Api.DiskFileOptions): Promise<Buffer> {
    return this.#channel.ask('readBinaryFromDisk', { path }, options)
  }

  /**
   * Where a workspace path lies on disk, or null if the mount does not hold it. It judges the spelling alone and
   * follows no link, so opening the result is outside the boundary's guarantee.
   */
  resolveAbsolutePath(path: string): string | null {
    if (typeof path !== 'string' || !path.isWellFormed()) return null
    return withWorkspaceErrors(() => this.#channel.native.resolveAbsolutePath(path))
  }

  /** Where a host can keep files of its own: the first writable mount with no `include`. */
  hostFilesMount(): string | null {
    return withWorkspaceErrors(() => this.#channel.native.hostFilesMount())
  }

  /**
   * Serves `read()` as a read-only text at `path`; it is never stored or written. Registering the path again replaces
   * it. Returns a function that removes this registration.
   */
  registerGeneratedTextFile(path: string, read: () => string): () => void {
    return withWorkspaceErrors(() => this.#generated.register(this.#channel.native, path, read))
  }

  /** What this machine enforces, and why not more. */
  capabilities(): Promise<Api.Capabilities> {
    return this.#channel.ask('capabilities')
  }
}
