// What src/binding exports. Requests and results cross as JSON, which is cheaper than building objects through
// Node-API; file content travels beside it, unescaped.

export interface Addon {
  Call: new (
    onProgress?: () => void,
    onOutput?: (chunk: string, stream: 'stdout' | 'stderr') => void,
  ) => NativeCall
  Workspace: {
    open(config: string, onEvent: (json: string) => void, generate: (path: string) => string): Promise<NativeWorkspace>
  }
  /** A list of `Holder`s, innermost mount first and then most recently used. It opens no store. */
  storesHolding(folder: string): string
}

/** A default store with a mount that holds some folder, whose workspace path is `path`. */
export interface Holder {
  store: string
  mount: string
  path: string
  usedAt: number
}

/** The cancellation and progress of one call. */
export interface NativeCall {
  abort(): void
  /** The progress since this was last asked. */
  takeReports(): string
}

/** The run that a call belongs to; null for the workspace itself. */
export type RunId = string | null

export interface Content {
  json: string
  text?: string
  bytes?: Buffer
}

export type ContentMethod = 'read' | 'readBinary' | 'readBinaryFromDisk' | 'readImage' | 'readFileFromDisk'

export type JsonMethod =
  | 'stat' | 'ls' | 'glob' | 'grep'
  | 'write' | 'writeBinary' | 'edit' | 'editMany' | 'applyPatch' | 'delete' | 'move' | 'copy' | 'mkdir'
  | 'instructions' | 'callTool' | 'exec' | 'jobs' | 'jobOutput' | 'jobStop'
  | 'record' | 'facts' | 'summary' | 'runDiff' | 'undo' | 'end'
  | 'status' | 'sync' | 'materialize' | 'materializeMount' | 'resolve'
  | 'checkpoint' | 'log' | 'diff' | 'restore' | 'revert' | 'gc'
  | 'branches' | 'createBranch' | 'switchBranch' | 'deleteBranch'
  | 'startRun' | 'openRun' | 'runs'
  | 'fork' | 'openFork' | 'forks' | 'merge' | 'update' | 'discard' | 'abandon' | 'discardIfMerged'
  | 'addMount' | 'updateMount' | 'removeMount' | 'capabilities'

export type SyncMethod = 'getMounts' | 'describe' | 'tools' | 'largestFile'

/** What travels beside a request. */
export type Payload = string | Uint8Array | undefined

export interface NativeWorkspace extends Record<SyncMethod, (run: RunId) => string> {
  readonly store: string
  /** Resolves to `Content` for a `ContentMethod`, and otherwise to JSON. */
  send(method: JsonMethod | ContentMethod, run: RunId, request: string, payload: Payload, call?: NativeCall): Promise<unknown>
  /** Begins the background work. */
  start(): void
  close(): Promise<void>
  /** Names the events that have listeners, so that no other payload is built. */
  listen(names: string): void
  resolveAbsolutePath(path: string): string | null
  hostFilesMount(): string | null
  /** Returns the path in its one spelling. */
  registerGenerated(path: string): string
  unregisterGenerated(normalisedPath: string): void
}
