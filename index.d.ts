/// <reference types="node" />
/// <reference lib="esnext.disposable" />

// Written by `npm run declare`, from src/ and js/. Change it there.
//
// Every path, in arguments and in results, is "<mount>/<path inside it>". Times are milliseconds since the epoch.
// A union of strings in a result (codes, kinds, reasons, states) may gain members in a later release.

/**
 * Named folders behind one boundary, with a history of every change. Disposing it closes it.
 *
 * @example
 * await using workspace = await Workspace.open({ mounts: [{ name: 'app', path: '.', exclude: ['.env'] }] })
 * await workspace.edit('app/README.md', 'teh', 'the')
 */
export declare class Workspace {
  /** The bare git repository that holds the history. */
  readonly store: string
  private constructor()
  /** Returns without scanning. An idle workspace does not keep Node alive. */
  static open(config: WorkspaceConfig): Promise<Workspace>
  /**
   * Stops jobs and watching, and lets go of the store. Calls that were made before it finish, unless one takes over
   * half a second more. That one, and later calls, fail with `closed`. Closing again does nothing.
   */
  close(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
  /** Returns a function that removes the listener. What a listener throws or rejects with is dropped. */
  on<E extends keyof Events>(event: E, listener: (payload: Events[E]) => void): () => void
  /** The branch, and each mount's drafts and conflicts. */
  status(options?: Abortable): Promise<Status>
  /** Takes the disk into history, looking at every file in its scope. It never writes to disk or drops a draft. */
  sync(options?: SyncOptions): Promise<Pass>
  /** Writes drafts to disk. A file that changed there too is merged, or reported as a conflict. */
  materialize(options?: MaterializeOptions): Promise<Pass>
  /** A forced `materialize` of one whole mount. */
  materializeMount(name: string, options?: Abortable): Promise<Pass>
  /** Settles a conflict between disk and workspace, or with 'disk' drops a draft. */
  resolve(
    path: string,
    keep:
      | 'disk'
      | 'workspace'
      | {
          content: string
        },
    options?: Abortable,
  ): Promise<Receipt>
  /** Takes in the disk and returns the version that holds it. A branch made there keeps it from `gc`. */
  checkpoint(message?: string, options?: Abortable): Promise<Version>
  /** Versions, newest first: all, or those that changed `path` or belong to `run`. */
  log(options?: LogOptions): Promise<Log>
  /** `from` and `to` are version ids or branch names; `to` defaults to the present. */
  diff(from: string, options?: VersionDiffOptions): Promise<FileDiff[]>
  /** Makes the files what they were, as a new version. It removes only files that `version` is known to have lacked. */
  restore(version: string, options?: RestoreOptions): Promise<Receipt>
  /** Takes back one version and keeps the later ones. */
  revert(version: string, options?: MergeOptions): Promise<Merged>
  branches(): Promise<Branch[]>
  /** Names the present version, or `at`, without switching to it. */
  createBranch(name: string, options?: BranchOptions): Promise<void>
  /** First takes the disk's changes into the branch that it leaves. */
  switchBranch(name: string, options?: Abortable): Promise<Pass>
  deleteBranch(name: string): Promise<void>
  /** Packs the store and drops the oldest versions over its budget; never a tip, a draft or an active run's. */
  gc(options?: GcOptions): Promise<Collected>
  /** Takes in the disk first, so that earlier changes never count as the run's. */
  startRun(options?: RunOptions): Promise<Run>
  /** A run of this or another process, ended or not. */
  openRun(id: string): Promise<Run>
  /** Newest first. Forks are not among them. */
  runs(options?: Paged): Promise<RunList>
  /** Several runs as one, such as the turns of a conversation. Their order here does not matter. */
  openRuns(ids: string[]): Promise<Work>
  /** The run and all that it continues, oldest first. */
  conversation(id: string): Promise<RunSummary[]>
  /** Takes back a branch's latest commit. No file on disk changes, so its lines are uncommitted again. */
  uncommit(commit: string, options: UncommitOptions): Promise<void>
  /** Who last wrote each line, through renames, undos and redos. `run` is a run's id or a merged fork's. */
  blame(path: string, options?: BlameOptions): Promise<Blamed[]>
  /** Removes a path, or every occurrence of a text, from all that the store holds. It changes no file on disk. */
  purge(what: PurgeTarget, options?: PurgeOptions): Promise<Purged>
  /** Sends versions, branches, runs and forks to a git remote. If the remote has moved on, it is `conflict`. */
  push(remote: string, options?: ExchangeOptions): Promise<void>
  /** Takes them from there, and brings the mounts up to date three ways. If both have moved on, it is `conflict`. */
  pull(remote: string, options?: ExchangeOptions): Promise<Pass>
  /** Copies the view, drafts and untracked files too. Other changes go on meanwhile, and are not in the copy. */
  fork(options?: ForkOptions): Promise<Fork>
  openFork(id: string): Promise<Fork>
  /** Those that have not been discarded, newest first. */
  forks(): Promise<RunSummary[]>
  /** The store remembers the mount, and every process that has it open sees it. One in `mounts` outranks it. */
  addMount(mount: MountConfig): Promise<MountInfo>
  /** `position` is the mount's index in `getMounts()`. */
  updateMount(name: string, change: MountChange): Promise<MountInfo>
  /** Leaves its files alone. A mount that is in `mounts`, or has drafts, cannot be removed. */
  removeMount(name: string): Promise<void>
  /** Disk's copy, whatever history holds: at most `maxBytes` (default: the mount's `maxFileSize`) from `offset`. */
  readFileFromDisk(path: string, options?: DiskRangeOptions): Promise<DiskFile>
  /** Disk's whole copy, or `too_large`. */
  readBinaryFromDisk(path: string, options?: DiskFileOptions): Promise<Buffer>
  /**
   * Where a workspace path lies on disk, or null if the mount does not hold it. It judges the spelling alone and
   * follows no link, so opening the result is outside the boundary's guarantee.
   */
  resolveAbsolutePath(path: string): string | null
  /** Where a host can keep files of its own: the first writable mount with no `include`. */
  hostFilesMount(): string | null
  /**
   * Serves `read()` as a read-only text at `path`; it is never stored or written. Registering the path again replaces
   * it. Returns a function that removes this registration.
   */
  registerGeneratedTextFile(path: string, read: () => string): () => void
  /** What this machine enforces, and why not more. */
  capabilities(): Promise<Capabilities>
}
export interface Workspace extends Files {}

/**
 * Offered alike by a workspace, a run and a fork. Reads see the disk as it is at the call, with drafts laid over it.
 * Each change is one version, and is all or nothing.
 */
export interface Files {
  /** A text file in UTF-8, UTF-16 or a legacy encoding: the whole, or a range streamed from a file of any size. */
  read(path: string, options?: ReadOptions): Promise<Text>
  readBinary(path: string, options?: ReadBytesOptions): Promise<Buffer>
  /** A PNG, JPEG, GIF or WebP, known by its content. Anything else is `not_image`. */
  readImage(path: string, options?: ReadBytesOptions): Promise<Image>
  /** Describes a link itself, not its target. */
  stat(path: string, options?: StatOptions): Promise<Stat>
  /** The path '' (the default) is the workspace's root, which holds the mounts; to `stat`, `glob` and `grep` too. */
  ls(path?: string, options?: LsOptions): Promise<Listing>
  /** Files by name. `*` stops at `/`; `**`, `?`, `[…]` and `{a,b}` work. */
  glob(pattern: string, options?: GlobOptions): Promise<Paths>
  /**
   * Lines by content, in ripgrep's syntax: no look-around or backreferences. Binary files are skipped; one that
   * was named is listed in `incomplete`.
   */
  grep(pattern: string, options?: GrepOptions): Promise<Matches>
  /** Creates missing parents. An existing file keeps its encoding, BOM, mode, ACL and unchanged lines' bytes. */
  write(path: string, content: string, options?: WriteOptions): Promise<Written>
  /** `data` is copied before the call returns, so it may be reused at once. */
  writeBinary(path: string, data: Uint8Array, options?: WriteBinaryOptions): Promise<Written>
  /**
   * Replaces the one match of `oldString`, or every match with `replaceAll`. Both strings are literal, LF and CRLF
   * match each other, and every byte outside the match stays as it was.
   */
  edit(path: string, oldString: string, newString: string, options?: EditOptions): Promise<EditedFile>
  /** Edits to any number of files, each matched against the original text. */
  editMany(edits: Edit[], options?: Preview): Promise<Edited>
  /**
   * Applies a unified diff or a `*** Begin Patch` block, placing hunks by their context. Its paths are workspace
   * paths, or relative to `path`.
   */
  applyPatch(patch: string, options?: PatchOptions): Promise<Edited>
  /**
   * With `recursive`, removes what history can give back and counts the rest under `passedOver`; `force` adds ignored
   * and oversize files. What the mount leaves out is never removed.
   */
  delete(path: string, options?: DeleteOptions): Promise<Receipt>
  /** Moves a file, link or directory. A directory that holds a left-out file, a `.git` or a mount is refused. */
  move(from: string, to: string, options?: TransferOptions): Promise<Receipt>
  /** Copies a file or directory, judging both ends for every file. */
  copy(from: string, to: string, options?: TransferOptions): Promise<Receipt>
  /** An empty directory exists on disk only: history does not keep it. */
  mkdir(path: string): Promise<void>
  /**
   * Runs one argv, several as a pipeline, or a string. That is a script where the policy has a `shell`, and is
   * otherwise split by POSIX quoting rules. A command that fails is a result, not a rejection.
   */
  exec(command: string | string[] | string[][], options?: ExecOptions): Promise<CommandResult>
  /** This handle's jobs and running commands, oldest first. */
  jobs(): Promise<Job[]>
  /** Up to 48 KB of the output of a job, or of any recent command. */
  jobOutput(id: string, options?: JobOutputOptions): Promise<OutputPage>
  /** Sends input to a job that was started with `interactive` or `terminal`. It does not wait for the job to read. */
  jobInput(id: string, data: string | Uint8Array, options?: JobInputOptions): Promise<void>
  jobResize(id: string, size: TerminalSize): Promise<void>
  /**
   * Lets the host's own loopback reach a port on this handle's shared one, until `close`. It outlives a run, since the
   * loopback is its conversation's.
   */
  forwardPort(
    port: number,
    options?: ForwardOptions,
  ): Promise<{
    port: number
    close(): Promise<void>
  }>
  /** Kills the job's whole process tree, and waits until it is gone. */
  jobStop(id: string): Promise<CommandResult>
  getMounts(options?: { rules?: boolean }): MountInfo[]
  /** The mounts and their rules, for a system prompt. */
  describe(): string
  /**
   * The AGENTS.md and CLAUDE.md files that became relevant, changed or went since this handle last asked. A folder's
   * become relevant once the handle has read or changed a file beneath it. `maxChars` defaults to 32,000.
   */
  instructions(options?: InstructionsOptions): Promise<Instruction[]>
  /** The tools that this handle may use, ready for a model. With `forRun`, those that a run will have once it starts. */
  tools(options?: { forRun?: boolean }): ToolDefinition[]
  /** Runs a model's tool call. It never rejects: a failure is a result with `isError`. */
  callTool(name: string, input: unknown, options?: CallToolOptions): Promise<ToolResult>
}

/** A handle whose every change is recorded under its id. */
export interface Recorded extends Files {
  readonly id: string
  /** Adds a fact that is no file change. */
  record(kind: 'decision' | 'note', text: string): Promise<void>
  facts(options?: Paged): Promise<Facts>
  summary(): Promise<RunSummary>
  /** This handle's changes, and nobody else's. For a fork: those that are not merged yet. */
  diff(options?: DiffOptions): Promise<FileDiff[]>
  [Symbol.asyncDispose](): Promise<void>
}

/** What one run, or several together, did. Each change is one version, and all or nothing. */
export interface Work {
  /** These runs' changes and nobody else's. What has been undone is still there, and its hunks say so. */
  diff(options?: DiffOptions): Promise<FileDiff[]>
  /** Takes back these runs' changes and keeps everyone else's, in the same file too. */
  undo(options?: UndoOptions): Promise<Merged>
  /** Brings back what was undone, three ways. */
  redo(options?: MergeOptions): Promise<Merged>
  /** Commits these runs' lines, less what is undone, to the project's own git repository. No file on disk changes. */
  commit(options: CommitOptions): Promise<Committed>
}

/** One stretch of an agent's work. Runs may overlap, and they outlive the process. Disposing one ends it. */
export interface Run extends Recorded, Work {
  /**
   * Takes back this run's changes and keeps everyone else's, in the same file too. It works after `end`, and a second
   * call changes nothing.
   */
  undo(options?: UndoOptions): Promise<Merged>
  /** Brings back what was undone, three ways. */
  redo(options?: MergeOptions): Promise<Merged>
  /** Commits this run's lines, less what is undone, to the project's own git repository. No file on disk changes. */
  commit(options: CommitOptions): Promise<Committed>
  /** Takes in the disk before another program acts for this run. `key` is the caller's, such as a tool call's id. */
  expectChanges(key: string, options?: ExpectOptions): Promise<void>
  /** Credits to this run what changed there since. Any process may call it. */
  claimChanges(key: string): Promise<Change[]>
  /**
   * Stops its jobs, unless they are kept, and removes its `_scratch`. From then on, changes through this handle are
   * refused with `closed`.
   */
  end(options?: EndOptions): Promise<RunSummary>
  [Symbol.asyncDispose](): Promise<void>
}

/**
 * A private copy of the workspace on disk, for one turn or one agent. It outlives `close` and a crash. Disposing it
 * stops its jobs, and removes it only if nothing in it is unmerged.
 */
export interface Fork extends Recorded {
  /** Each mount's folder in the copy. */
  readonly directories: Record<string, string>
  /** What it was made without: folders that lie too deep, and ignored files that cannot be read. */
  readonly incomplete: Incomplete[]
  /** Brings the fork's changes into the workspace as one version: three ways, and all or nothing. */
  merge(options?: MergeOptions): Promise<Merged>
  /** The same, from the workspace into the fork. */
  update(options?: MergeOptions): Promise<Merged>
  /** Stops its jobs and removes it, unmerged work and all. A large tree is removed in the background. */
  discard(): Promise<void>
  [Symbol.asyncDispose](): Promise<void>
}

export interface Events {
  /** Changes found on disk; never the workspace's own writes. */
  change: ChangeEvent
  /** Every new version, whoever made it: what an editor refreshes on. */
  version: VersionEvent
  /** A mount or its state changed. */
  mount: MountInfo
  /** A job of any handle has ended. */
  job: CommandResult
  /** A trouble that fails no call. The first listener also gets up to 20 that came before it. */
  warning: Warning
}

/** Every failure. Branch on `code`; the message, which names the cause and the way on, is for people and models. */
export declare class WorkspaceError extends Error {
  readonly code: ErrorCode
  /** The path that the failure is about. */
  readonly path?: string
  readonly mount?: string
  /** The path that would work, where one is known: always with `other_mount`. */
  readonly usePath?: string
  /** From `editMany` and `applyPatch`: every problem, not just the first. */
  readonly problems?: Problem[]
  constructor(code: ErrorCode, message: string, details?: ErrorDetails)
}

export interface ErrorDetails {
  path?: string
  mount?: string
  usePath?: string
  problems?: Problem[]
  cause?: unknown
}

export interface Abortable {
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** Nothing is writable, or only these directories are. */
export type Access = 'read-only' | { write: string[] }

export interface At {
  /** A version id or a branch name, to use in place of the present. */
  at?: string
}

export interface BlameOptions {
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** Lines from 1, both included, and the version that wrote them. */
export interface Blamed {
  fromLine: number
  toLine: number
  /** The id of a git commit in the store. */
  id: string
  time: number
  /** What made it: a file method, a change found on disk, a command, or a restore, revert or undo. */
  source: 'tool' | 'disk' | 'command' | 'history'
  message: string
  run?: string
  /** From `checkpoint`: what could not be looked at. The version has the last copy that history took, or none. */
  incomplete?: Array<Incomplete>
}

export interface Branch {
  name: string
  version: string
  current: boolean
}

export interface BranchOptions {
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface CallToolOptions {
  /** The most that `text` may hold. Default 24,000. */
  maxChars?: number
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Gets all of a command's output as it comes, after it has become a job too. */
  onOutput?: (chunk: string, stream: 'stdout' | 'stderr') => void
}

export interface Capabilities {
  /** Who keeps a path beneath its mount: the kernel in one call, or this library handle by handle. */
  containment: 'kernel' | 'handles'
  sandboxes: Array<Sandbox>
  /** How a change is credited to a command: by the kernel's word, or by when it happened. */
  attribution: 'traced' | 'timed'
  /** What is not enforced here, and why. */
  notes: Array<string>
}

export interface Change {
  path: string
  kind: ChangeKind
}

export interface ChangeEvent {
  mount: string
  changes: Array<Change>
  conflicts: Array<Conflict>
  adjacent?: Array<string>
  version?: string
}

export type ChangeKind = 'created' | 'modified' | 'deleted'

export interface Collected {
  bytesBefore: number
  bytesAfter: number
  versionsDropped: number
}

/** One argv, several as a pipeline, or a string: a script if the policy has a `shell`, and else split by POSIX quoting. */
export type Command = string | string[] | string[][]

/** The allowlist is a vocabulary: an allowed program may run others. The sandbox is the boundary. */
export interface CommandPolicy {
  /**
   * 'coding' sets the defaults for work on a real project: `shell` where `allow` is 'any', a shared `loopback`, a
   * proxy that reports the hosts that it refuses, private package caches, and the user's credentials hidden. A key
   * that is given outranks it.
   */
  preset?: 'coding'
  /** Allowed argv prefixes, matched by whole tokens, such as `['git', 'status']`. */
  allow: string[][] | 'any'
  /** Refused prefixes. They outrank `allow`. */
  deny?: string[][]
  /** A command given as one string is run by a shell. It needs `allow: 'any'`. Default false. */
  shell?: boolean
  /** The back ends that may confine a command, best first. Default: bubblewrap, seatbelt, landlock. */
  sandbox?: Sandbox[] | 'none'
  /** Lets commands change a `.git` in a writable mount, which history cannot undo. Default false. */
  writableGit?: boolean
  /**
   * True for the host's whole network, or the hosts to reach through a proxy: `example.org`, `*.example.org` or an
   * address, each with an optional port. `deny` wins. Default false.
   */
  network?: boolean | { allow: string[]; deny?: string[] }
  /** 'shared': the commands of one conversation, or of one fork, reach each other's servers. Default 'private'. */
  loopback?: 'private' | 'shared'
  /** More files and folders outside the mounts that commands cannot read. `~/` is the home folder. */
  hide?: Array<string>
  /** Default 'all', less what the workspace hides. A list: those folders, the mounts and the system's own. */
  readable?: 'all' | string[]
  /** Folders outside the mounts that commands may write, such as a package cache. A read-only run only reads them. */
  writable?: Array<string>
  /** Variables passed on from the host, beside PATH, HOME, USER, LANG, LC_*, TZ and TERM. */
  passEnv?: Array<string>
  /** When the model's `exec` tool turns a running command into a job. Default 300,000. */
  detachAfterMs?: number
  /** Learns from the kernel which files each command changes. Default: true where the kernel allows. */
  trace?: boolean
}

export interface CommandResult {
  id: string
  stdout: string
  stderr: string
  /** With `terminal`: the screen as plain text. */
  screen?: string
  /** Output was cut to its head and tail, and `jobOutput(id)` pages through it. From `jobOutput`: more follows. */
  truncated: boolean
  /** Output held bytes that are not UTF-8. */
  lossy: boolean
  /**
   * What it changed, less what history ignores. Where it is not traced: what changed while it ran in the foreground
   * with no other run's command beside it.
   */
  changes: Array<Change>
  /** Files outside history that it removed or overwrote: how many are in the trash, and how many are not. */
  displaced?: { kept: number; lost: number }
  /** Hosts that the network's rules refused, each as `allowHosts` takes it. */
  blockedHosts?: Array<string>
  sandbox: Sandbox | 'none'
  /** Advice, such as that the sandbox may be why it failed, or that drafts were not on disk. */
  note?: string
  state: 'running' | 'exited' | 'stopped' | 'timed_out'
  /** The last stage's. Under bubblewrap, death by signal n shows as 128 + n. */
  exitCode: number | null
  signal: string | null
}

export interface CommitOptions {
  message: string
  /** Needed where the changes lie in several repositories. */
  mount?: string
  /** A branch to make or extend, which leaves HEAD and the index alone. Default: the checked-out one. */
  branch?: string
  /** Default: git's own configuration. */
  author?: { name: string; email: string }
  /** Only these files or folders. An empty list means none. */
  only?: Array<string>
  /** Only these hunks, by their ids from `diff({ hunks: true })`. An id that no longer fits is `stale`. */
  hunks?: Array<string>
  /** Settles each conflicting hunk (or whole file, if it is no text) for what is there or what this call brings. */
  prefer?: 'current' | 'incoming'
  /** The final content of conflicting files; null deletes. Guard it with `ifHashes`, from each `currentHash`. */
  resolutions?: Record<string, string | null>
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** With any conflict, or nothing to commit, there is no `commit`. */
export interface Committed {
  commit?: string
  changes: Array<Change>
  /** With what the repository has, or with what a person has staged. */
  conflicts: Array<Conflict>
  /** Files that git ignores, or that lie in no repository. */
  passedOver: PassedOver[]
  /** From a dry run: what the commit would hold. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. Each stands for a change, not for a file on disk. */
  before?: Hashes
}

export interface Conflict {
  path: string
  kind: 'both_changed' | 'changed_and_deleted' | 'file_and_directory' | 'name_collision'
  /** The hash of what is there now; null if nothing is. */
  currentHash: string | null
  /** For text: both sides between git's conflict markers. It is never written to disk. */
  marked?: string
}

export interface DeleteOptions {
  /** Needed for a folder that is not empty. */
  recursive?: boolean
  /** `ifHashes` for the one path. Null asks that the file be absent. */
  ifHash?: string | null
  /** Goes on although history cannot keep what is lost, as with an oversize file. */
  force?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** The patches of one diff may come to 128 MiB. Past that it is `too_large`. */
export interface DiffOptions {
  /** Only this file or folder. */
  path?: string
  /** Counts only: each `patch` is empty. */
  stat?: boolean
  /** Gives each file its `hunks`. */
  hunks?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface DiskFile {
  bytes: Buffer
  /** Of the whole file. */
  size: number
  /** There is more after `bytes`. */
  truncated: boolean
  mtimeMs: number
  /** The file's absolute path. */
  realPath: string
  mount: string
}

export interface DiskFileOptions {
  maxBytes?: number
}

export interface DiskRangeOptions {
  offset?: number
  maxBytes?: number
}

export interface Edit {
  path: string
  oldString: string
  newString: string
  /** How often `oldString` must match. Default 1. */
  occurrences?: number
}

export interface EditOptions {
  /** Replaces every match, and not only the one. */
  replaceAll?: boolean
  /** `ifHashes` for the one path. Null asks that the file be absent. */
  ifHash?: string | null
  /** Goes on although history cannot keep what is lost, as with an oversize file. */
  force?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection. */
  encoding?: string
}

export interface Edited {
  replacements: number
  /** The change as a unified diff. */
  patch: string
  /** Says so when a match was not exact, as in its quotes or trailing blanks, or when a patch had to be interpreted. */
  note?: string
  changes: Array<Change>
  /** The new version. Absent where history did not move. */
  version?: string
  /** False while the change is a draft. */
  onDisk: boolean
  passedOver: PassedOver[]
  /**
   * From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
   * from the trash or into a read-only mount. It was left as it is.
   */
  incomplete?: Array<Incomplete>
  /** From a dry run: what to show a person. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. */
  before?: Hashes
}

export interface EditedFile {
  path: string
  size: number
  hash: string
  replacements: number
  /** The change as a unified diff. */
  patch: string
  /** Says so when a match was not exact, as in its quotes or trailing blanks, or when a patch had to be interpreted. */
  note?: string
  changes: Array<Change>
  /** The new version. Absent where history did not move. */
  version?: string
  /** False while the change is a draft. */
  onDisk: boolean
  passedOver: PassedOver[]
  /**
   * From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
   * from the trash or into a read-only mount. It was left as it is.
   */
  incomplete?: Array<Incomplete>
  /** From a dry run: what to show a person. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. */
  before?: Hashes
}

export interface Encoded {
  /** A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection. */
  encoding?: string
}

export interface EndOptions {
  /** Its jobs go on, and pass to the next run of this workspace that `continues` it. */
  keepJobs?: boolean
}

export interface Entry {
  path: string
  type: 'file' | 'directory' | 'symlink'
  /** A draft is not on disk yet. A file in conflict reads as the workspace's copy, and refuses changes. */
  state: 'synced' | 'draft' | 'conflict'
}

/** A code is never renamed or removed. */
export type ErrorCode =
  | 'unknown_mount'
  | 'traversal'
  | 'invalid_path'
  | 'outside_include'
  | 'other_mount'
  | 'escape'
  | 'symlink'
  | 'parent_symlink'
  | 'reserved'
  | 'read_only'
  | 'mount_unavailable'
  | 'not_found'
  | 'directory'
  | 'not_a_directory'
  | 'special_file'
  | 'exists'
  | 'not_empty'
  | 'permission_denied'
  | 'too_large'
  | 'not_text'
  | 'not_image'
  | 'unencodable'
  | 'changed'
  | 'no_match'
  | 'ambiguous_match'
  | 'overlapping_edits'
  | 'stale'
  | 'conflict'
  | 'unknown_id'
  | 'store_busy'
  | 'store_corrupt'
  | 'store_too_new'
  | 'command_not_allowed'
  | 'command_not_found'
  | 'sandbox_unavailable'
  | 'invalid_config'
  | 'invalid_argument'
  | 'aborted'
  | 'closed'
  | 'no_space'
  | 'io'
  | 'internal'

export interface ExchangeOptions {
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface ExecOptions {
  /** Ends the command's process tree, and the call with `aborted`. It has no effect once the call has resolved. */
  signal?: AbortSignal
  /** A workspace path. Default: the first mount. */
  cwd?: string
  /** Added to the clean environment. */
  env?: Record<string, string>
  /** Default: empty. */
  stdin?: string | Uint8Array
  /** Keeps standard input open for `jobInput`. */
  interactive?: boolean
  /** Runs it on a pseudo-terminal, with its input open. True is 80 columns and 24 rows. Not on Windows. */
  terminal?: boolean | TerminalSize
  /** A workspace path that gets the standard output, in place of the result. Its folders are made. */
  stdoutTo?: string
  /** Hosts that this command may reach beside the policy's, as after a person's approval. */
  allowHosts?: Array<string>
  /** Resolves at once, and leaves the command running as a job. */
  background?: boolean
  /** Resolves after this long if the command still runs, and leaves it running as a job. */
  detachAfterMs?: number
  /** Ends the command's process tree after this long, as a job too. */
  timeoutMs?: number
  /** Gets all of a command's output as it comes, after it has become a job too. */
  onOutput?: (chunk: string, stream: 'stdout' | 'stderr') => void
}

export interface ExpectOptions {
  /** The only files or folders that it will change. Naming an ignored one reaches it. Default: any. */
  paths?: Array<string>
}

export interface Fact {
  kind: FactKind
  time: number
  text: string
}

/** In order of spelling, which breaks ties in a tally. */
export type FactKind = 'command' | 'created' | 'decision' | 'deleted' | 'modified' | 'note'

export interface Facts {
  facts: Array<Fact>
  cursor?: string
}

export interface FileDiff {
  path: string
  kind: ChangeKind
  /** Lines added. */
  added: number
  /** Lines removed. */
  removed: number
  binary: boolean
  /** A unified diff. For UTF-8 text, `git apply` accepts it. */
  patch: string
  /** When asked for. A created, deleted or binary file is one hunk. */
  hunks?: Array<Hunk>
}

export interface ForkOptions {
  /** Its commands get the whole project: ignored files, private and writable, and a repository that git can read. */
  complete?: boolean
  /** Ignored files or folders to copy as well, by path or glob. */
  carry?: Array<string>
  /** Ignored folders, or whole mounts, to link to instead of copying, by path or glob. The fork can only read them. */
  share?: Array<string>
  /** The user that its commands run as, and that can reach its folders. The host must be root. */
  user?: { uid: number; gid: number }
  /** The host's own id, such as a message's. One in use is `exists`. Default: a new one. */
  id?: string
  /** What the run is for, shown wherever it is reported. */
  goal?: string
  /** Who does the work. */
  agent?: string
  /** Narrows what the run may change. It stays with the run when that is reopened. */
  access?: Access
  /** Narrows what its commands may change further still. */
  commandAccess?: Access
  /**
   * An earlier run of this conversation: what was delivered to it, and what its tools read, carries over.
   * So do its shared loopback and the jobs that it kept.
   */
  continues?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface ForwardOptions {
  /** The port on the host's loopback. One in use is `exists`. Default: a free one. */
  hostPort?: number
}

/** What listings and searches share. Their items are ordered by path, then by line. */
export interface Found {
  /** Present when the result was cut: pass it back to go on. */
  cursor?: string
  incomplete: Array<Incomplete>
}

export interface GcOptions {
  /** Default: the workspace's `maxStoreBytes`. */
  maxBytes?: number
  /** Default: the workspace's `keepDays`. */
  keepDays?: number
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface GlobOptions {
  /** The folder that the pattern is relative to. Default: every mount, or the one that the pattern starts with. */
  path?: string
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** The most items to return. Default 1,000; may be Infinity. */
  limit?: number
  /** Goes on from a result that was cut. */
  cursor?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface GrepOptions {
  /** The file or folder to search. Default: every mount. */
  path?: string
  /** Only files that match. With no `/`, it matches names at any depth. */
  glob?: string
  /** The pattern is plain text. */
  literal?: boolean
  ignoreCase?: boolean
  /** A match may span lines. */
  multiline?: boolean
  /** How many lines to give before each match. */
  contextBefore?: number
  /** How many lines to give after each match. */
  contextAfter?: number
  maxPerFile?: number
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** The most items to return. Default 1,000; may be Infinity. */
  limit?: number
  /** Goes on from a result that was cut. */
  cursor?: string
  /** A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection. */
  encoding?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface Guard {
  /** `ifHashes` for the one path. Null asks that the file be absent. */
  ifHash?: string | null
  /** Goes on although history cannot keep what is lost, as with an oversize file. */
  force?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** Content hashes (git blob ids) by path; null for an absent file. */
export type Hashes = Record<string, string | null>

export interface Hunk {
  /** For the `hunks` of an `undo`, a `redo`, a `commit` or a `merge`. */
  id: string
  undone?: true
  oldStart: number
  oldLines: number
  newStart: number
  newLines: number
  /** Each starts with a space, `-` or `+`, and has no line feed. */
  lines: Array<string>
}

export interface Image {
  path: string
  data: Buffer
  mimeType: string
  width: number
  height: number
}

/** A place that could not be looked at, so nothing beneath it was decided. */
export interface Incomplete {
  path: string
  code: ErrorCode
}

export interface Instruction {
  path: string
  kind: ChangeKind
  content: string
  truncated: boolean
  /**
   * This is no instruction file. Somebody has undone or changed lines that the conversation wrote in `path`, and
   * `content` says so, with the diff.
   */
  rejected?: true
}

export interface InstructionsOptions {
  /** The most that they may hold together. Default 32,000. */
  maxChars?: number
}

export interface Job {
  id: string
  argv: string[][]
  state: 'running' | 'exited' | 'stopped' | 'timed_out'
}

export interface JobInputOptions {
  /** Ends the input after this. On a terminal that is Ctrl-D. */
  end?: boolean
}

export interface JobOutputOptions {
  /** From an earlier result. Default: the start of the output. */
  cursor?: string
  /** How long to wait for the job to end. Default 0. */
  waitMs?: number
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface Listing {
  entries: Array<Entry & Partial<Stat>>
  /** Present when the result was cut: pass it back to go on. */
  cursor?: string
  incomplete: Array<Incomplete>
}

export interface Log {
  versions: Array<Version>
  /** The id of the next version. */
  cursor?: string
}

export interface LogOptions {
  /** Only the versions that changed this file or folder. */
  path?: string
  /** Only the versions of the run with this id. */
  run?: string
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** The most items to return. Default 1,000; may be Infinity. */
  limit?: number
  /** Goes on from a result that was cut. */
  cursor?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface LsOptions {
  recursive?: boolean
  /** Adds each entry's size, mode and time. */
  stat?: boolean
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** The most items to return. Default 1,000; may be Infinity. */
  limit?: number
  /** Goes on from a result that was cut. */
  cursor?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** One matching line. */
export interface Match {
  path: string
  /** From 1. */
  line: number
  /** In UTF-16 units, from 0. */
  column: number
  /** The line, or the lines that a multiline match spans, without the last line ending. */
  text: string
  /** `text` was cut to 2,000 characters around the match. */
  clipped?: true
  before?: Array<string>
  after?: Array<string>
}

export interface Matches {
  matches: Array<Match>
  /** Present when the result was cut: pass it back to go on. */
  cursor?: string
  incomplete: Array<Incomplete>
}

export interface MaterializeOptions {
  /** Only this file or folder. */
  path?: string
  /** Settles conflicts for the workspace. Disk's copy is stored first, unless it is oversize. */
  force?: boolean
  /** Reports what would be written, and writes nothing. */
  dryRun?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface MergeOptions {
  /** Only these files or folders. An empty list means none. */
  only?: Array<string>
  /** Only these hunks, by their ids from `diff({ hunks: true })`. An id that no longer fits is `stale`. */
  hunks?: Array<string>
  /** Settles each conflicting hunk (or whole file, if it is no text) for what is there or what this call brings. */
  prefer?: 'current' | 'incoming'
  /** The final content of conflicting files; null deletes. Guard it with `ifHashes`, from each `currentHash`. */
  resolutions?: Record<string, string | null>
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** With any conflict, nothing changed. */
export interface Merged {
  conflicts: Array<Conflict>
  /** Files that merged although the two sides' changes touch, which git would have left to a person. */
  adjacent?: Array<string>
  /** From `undo`: what changed while the run's commands ran but could be credited to nobody. It was left alone. */
  uncredited?: Array<Change>
  changes: Array<Change>
  /** The new version. Absent where history did not move. */
  version?: string
  /** False while the change is a draft. */
  onDisk: boolean
  passedOver: PassedOver[]
  /**
   * From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
   * from the trash or into a read-only mount. It was left as it is.
   */
  incomplete?: Array<Incomplete>
  /** From a dry run: what to show a person. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. */
  before?: Hashes
}

export interface MountChange {
  /** A name for people. */
  label?: string
  /** The mount's index in `getMounts()`. */
  position?: number
}

export interface MountConfig {
  /** The first segment of the mount's paths: letters, digits, `_`, `-` and `.`, with no leading dot. */
  name: string
  /** The folder on disk. It must exist when the mount is first opened. */
  path: string
  /** Default 'read-write'. */
  mode?: 'read-write' | 'read-only'
  /**
   * The only files that the mount holds; any other is `outside_include`.
   * - `'a.json'`: a file of that name, at any depth
   * - `'*.md'`: a file whose name ends so, at any depth
   * - `'docs/**'`: all beneath that folder, from the root
   * - `{ glob: 'src/*.ts' }`: what the glob matches, from the root
   */
  include?: Array<string | { glob: string }>
  /**
   * Files that the mount never holds, such as secrets, in gitignore syntax. It outranks `include` and matches in any
   * letter case. It removes nothing that history already holds.
   */
  exclude?: Array<string>
  /**
   * Files that tools and commands may read and never change (`read_only`), in gitignore syntax. It is for those that
   * run later outside any sandbox, such as `.mcp.json` or `.husky/`.
   */
  protect?: Array<string>
  /** What scans and searches pass over, in gitignore syntax. This is no boundary: naming such a file reaches it. */
  ignore?: Array<string>
  /**
   * Also passes over what git does: the repository's .gitignore files and `info/exclude`, but no file that it tracks.
   * Default: true, unless there is an `include`.
   */
  gitignore?: boolean
  /** Follows links that land on something this mount holds. One that leaves it is still refused. Default false. */
  followSymlinks?: boolean
  /**
   * When changes on disk enter history without a `sync`: as they happen (default), after each tool call, or never.
   * Reads see the live disk in every mode.
   */
  watch?: 'always' | 'on-agent-action' | 'never'
  /** How long the watcher lets events settle before a pass. Default 300. */
  watchDebounceMs?: number
  /** True (default): a change is on disk when its promise resolves. False: it is a draft until `materialize`. */
  autoMaterialize?: boolean
  /** False: changes go to disk alone, so nothing is stored and nothing can be undone. Default true. */
  history?: boolean
  /** The largest file, in bytes, that history takes or a write may make. Default 10 MiB. */
  maxFileSize?: number
  /** A name for people. */
  label?: string
}

export interface MountInfo {
  name: string
  path: string
  mode: 'read-write' | 'read-only'
  label?: string
  include?: Array<string | { glob: string }>
  /** The root is gone, now leads elsewhere or is no directory: calls get `mount_unavailable` until it is back. */
  state: 'available' | 'missing' | 'redirected' | 'invalid'
  /** From `getMounts({ rules: true })`. */
  rules?: MountRules
}

export interface MountRules {
  exclude: Array<string>
  protect: Array<string>
  ignore: Array<string>
  keepsDrafts: boolean
  /** It is in the host's `mounts`, so `removeMount` refuses it. */
  isConfigured: boolean
}

export interface OutputPage {
  /** Goes on after this page. */
  cursor: string
  id: string
  stdout: string
  stderr: string
  /** With `terminal`: the screen as plain text. */
  screen?: string
  /** Output was cut to its head and tail, and `jobOutput(id)` pages through it. From `jobOutput`: more follows. */
  truncated: boolean
  /** Output held bytes that are not UTF-8. */
  lossy: boolean
  /**
   * What it changed, less what history ignores. Where it is not traced: what changed while it ran in the foreground
   * with no other run's command beside it.
   */
  changes: Array<Change>
  /** Files outside history that it removed or overwrote: how many are in the trash, and how many are not. */
  displaced?: { kept: number; lost: number }
  /** Hosts that the network's rules refused, each as `allowHosts` takes it. */
  blockedHosts?: Array<string>
  sandbox: Sandbox | 'none'
  /** Advice, such as that the sandbox may be why it failed, or that drafts were not on disk. */
  note?: string
  state: 'running' | 'exited' | 'stopped' | 'timed_out'
  /** The last stage's. Under bubblewrap, death by signal n shows as 128 + n. */
  exitCode: number | null
  signal: string | null
}

export interface Paged {
  /** The most items to return. Default 1,000; may be Infinity. */
  limit?: number
  /** Goes on from a result that was cut. */
  cursor?: string
}

/** The outcome of one comparison of disk and history. */
export interface Pass {
  changes: Array<Change>
  conflicts: Array<Conflict>
  /** As in `Merged`: drafts that merged with a change on disk that touches them. */
  adjacent?: Array<string>
  passedOver: PassedOver[]
  incomplete: Array<Incomplete>
  /** The new version. Absent where history did not move. */
  version?: string
}

/** Files that a call left alone: counted, never named. */
export interface PassedOver {
  mount: string
  reason: 'outside_include' | 'ignored' | 'editor_file' | 'too_large' | 'special_file' | 'bad_name' | 'no_history'
  count: number
}

export interface PatchOptions {
  /** The folder that the patch's paths are relative to. */
  path?: string
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface Paths {
  paths: Array<string>
  /** Present when the result was cut: pass it back to go on. */
  cursor?: string
  incomplete: Array<Incomplete>
}

/** For an approval prompt: show a dry run's `diffs`, then call again with its `before` as `ifHashes`. */
export interface Preview {
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** What is wrong with one edit of a batch or one hunk of a patch. */
export interface Problem {
  index: number
  code: ErrorCode
  message: string
}

export interface Progress {
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface PurgeOptions {
  /** Counts, and changes nothing. */
  dryRun?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export type PurgeTarget = { path: string } | { text: string }

export interface Purged {
  /** How many versions held it. */
  versions: number
  facts: number
  /** Files that a pass would take in again, until they are changed or excluded. A fork's count too. */
  stillOnDisk: Array<string>
}

export interface ReadBytesOptions {
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** A range is by lines or by characters. Past the end it is empty. */
export interface ReadOptions {
  /** The first line, from 1. */
  offset?: number
  /** How many lines. */
  limit?: number
  /** The first character, from 0. A range never splits a surrogate pair. */
  offsetChars?: number
  /** How many characters. */
  limitChars?: number
  /** A version id or a branch name, to use in place of the present. */
  at?: string
  /** A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection. */
  encoding?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

/** What a change did or, in a dry run, would do. */
export interface Receipt {
  changes: Array<Change>
  /** The new version. Absent where history did not move. */
  version?: string
  /** False while the change is a draft. */
  onDisk: boolean
  passedOver: PassedOver[]
  /**
   * From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
   * from the trash or into a read-only mount. It was left as it is.
   */
  incomplete?: Array<Incomplete>
  /** From a dry run: what to show a person. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. */
  before?: Hashes
}

/** The side that ends a conflict. */
export type Resolution = 'disk' | 'workspace' | { content: string }

export interface RestoreOptions {
  /** Only this file or folder. */
  path?: string
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface RunList {
  runs: Array<RunSummary>
  cursor?: string
}

export interface RunOptions {
  /** The host's own id, such as a message's. One in use is `exists`. Default: a new one. */
  id?: string
  /** What the run is for, shown wherever it is reported. */
  goal?: string
  /** Who does the work. */
  agent?: string
  /** Narrows what the run may change. It stays with the run when that is reopened. */
  access?: Access
  /** Narrows what its commands may change further still. */
  commandAccess?: Access
  /**
   * An earlier run of this conversation: what was delivered to it, and what its tools read, carries over.
   * So do its shared loopback and the jobs that it kept.
   */
  continues?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface RunSummary {
  id: string
  goal?: string
  agent?: string
  /** Runs linked by this are one conversation. */
  continues?: string
  startedAt: number
  endedAt?: number
  lastFactAt?: number
  /** The version that undid it. */
  undoneBy?: string
  /** Its facts by kind, one for each file in each change. Commonest first, ties by spelling; empty if it has none. */
  wrote: Array<{ kind: FactKind; count: number }>
}

export type Sandbox = 'bubblewrap' | 'seatbelt' | 'landlock'

export interface Stat {
  path: string
  type: 'file' | 'directory' | 'symlink'
  /** A draft is not on disk yet. A file in conflict reads as the workspace's copy, and refuses changes. */
  state: 'synced' | 'draft' | 'conflict'
  size: number
  mode: number
  /** For a draft, the time of its version. */
  mtimeMs: number
  /** A link's own text. Absent if the link lands on a file that a mount leaves out. */
  target?: string
  /** When it was asked for, unless this is a directory or a file over `maxFileSize`. */
  hash?: string
}

export interface StatOptions {
  /** Adds the hash. */
  hash?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface Status {
  branch: string
  mounts: Array<{
    fileCount: number
    drafts: Array<Change>
    conflicts: Array<Conflict>
    watching: boolean
    name: string
    path: string
    mode: 'read-write' | 'read-only'
    label?: string
    include?: Array<string | { glob: string }>
    /** The root is gone, now leads elsewhere or is no directory: calls get `mount_unavailable` until it is back. */
    state: 'available' | 'missing' | 'redirected' | 'invalid'
    /** From `getMounts({ rules: true })`. */
    rules?: MountRules
  }>
  storeBytes: number
  lastRun?: RunSummary
}

export interface Streaming {
  /** Gets all of a command's output as it comes, after it has become a job too. */
  onOutput?: (chunk: string, stream: 'stdout' | 'stderr') => void
}

export interface SyncOptions {
  /** Only this file or folder. */
  path?: string
  /** Accepts a root as it now is, although it was redirected or emptied. */
  acceptRoot?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** Called now and then, and never after the promise settles. `total` is absent while it is unknown. */
  onProgress?: (progress: { done: number; total?: number }) => void
}

export interface TerminalSize {
  columns: number
  rows: number
}

export interface Text {
  path: string
  /** Without its BOM, and with its line endings as they are. */
  content: string
  /** The encoding that the file is in, and that changes keep. */
  encoding: string
  /** Some bytes fit no character, and read as U+FFFD. */
  lossy?: true
  state: 'synced' | 'draft' | 'conflict'
  /** The whole file's hash, for `ifHash`. Absent only for a file over `maxFileSize`. */
  hash?: string
  /** May be absent for a file over `maxFileSize`. */
  totalLines?: number
  fromLine: number
  toLine: number
  /** The options that read on, where there is more. */
  next?: { offset: number } | { offsetChars: number }
}

export interface ToolDefinition {
  name: string
  description: string
  /** A JSON Schema that the Anthropic, OpenAI and Gemini APIs accept. */
  inputSchema: { type: 'object'; [keyword: string]: unknown }
  /** The tool changes nothing, so it needs no approval. */
  readOnly: boolean
}

export interface ToolResult {
  isError: boolean
  code?: ErrorCode
  /** For the model, within `maxChars`. A cut text ends with the call that continues it. */
  text: string
  /** For the model too; `data` is base64. */
  image?: {
    /** Base64. */
    data: string
    mimeType: string
  }
  /** For the host: the method's own result. */
  data?: unknown
  diffs?: Array<FileDiff>
  before?: Hashes
}

export interface TransferOptions {
  /** Replaces a file that is there already. */
  overwrite?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface UncommitOptions {
  /** One of the commit's `changes`, by which its repository is found. */
  path: string
  /** As it was given to `commit`. */
  branch?: string
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface UndoOptions {
  /**
   * False leaves what the run's commands changed. Where they are not traced, that may include a person's save made
   * meanwhile. Default true.
   */
  commands?: boolean
  /** Only these files or folders. An empty list means none. */
  only?: Array<string>
  /** Only these hunks, by their ids from `diff({ hunks: true })`. An id that no longer fits is `stale`. */
  hunks?: Array<string>
  /** Settles each conflicting hunk (or whole file, if it is no text) for what is there or what this call brings. */
  prefer?: 'current' | 'incoming'
  /** The final content of conflicting files; null deletes. Guard it with `ifHashes`, from each `currentHash`. */
  resolutions?: Record<string, string | null>
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface Version {
  /** The id of a git commit in the store. */
  id: string
  time: number
  /** What made it: a file method, a change found on disk, a command, or a restore, revert or undo. */
  source: 'tool' | 'disk' | 'command' | 'history'
  message: string
  run?: string
  /** From `checkpoint`: what could not be looked at. The version has the last copy that history took, or none. */
  incomplete?: Array<Incomplete>
}

export interface VersionDiffOptions {
  /** A version id or a branch name. Default: the present. */
  to?: string
  /** Only this file or folder. */
  path?: string
  /** Counts only: each `patch` is empty. */
  stat?: boolean
  /** Gives each file its `hunks`. */
  hunks?: boolean
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface VersionEvent {
  changes: Array<Change>
  /** The id of a git commit in the store. */
  id: string
  time: number
  /** What made it: a file method, a change found on disk, a command, or a restore, revert or undo. */
  source: 'tool' | 'disk' | 'command' | 'history'
  message: string
  run?: string
  /** From `checkpoint`: what could not be looked at. The version has the last copy that history took, or none. */
  incomplete?: Array<Incomplete>
}

export interface Warning {
  code: ErrorCode
  message: string
  mount?: string
}

export interface WorkspaceConfig {
  /**
   * The folders to expose. Left out beside an existing `store`: the mounts and rules that it was last opened with,
   * and their `forkDirectory`, `maxStoreBytes` and `keepDays` unless those are given.
   */
  mounts?: Array<MountConfig>
  /** The folder of the history. Default: one in the user's state directory, chosen by the first mount's real path. */
  store?: string
  /** Where forks are made. On the mounts' file system they can use reflinks. Default: beside the store. */
  forkDirectory?: string
  /** How many discarded forks' trees to keep for reuse while the workspace is open. Default 0. */
  spareForks?: number
  /** How long a change waits for another process's change before it fails with `store_busy`. Default 30,000. */
  lockTimeoutMs?: number
  /** What a change survives once its promise has resolved: a killed process (default) or also a power cut. */
  durability?: 'process' | 'power'
  /** The history's disk budget, kept by dropping the oldest versions. Default 2 GiB. */
  maxStoreBytes?: number
  /** Versions younger than this many days are kept whatever the budget. Default 7. */
  keepDays?: number
  /** What `exec` may run. Left out, no command runs. */
  commands?: CommandPolicy
}

export interface WriteBinaryOptions {
  /** Adds to the file's end instead of replacing it. */
  append?: boolean
  /** Permission bits, such as 0o755. Default: an existing file keeps its own. */
  mode?: number
  /** `ifHashes` for the one path. Null asks that the file be absent. */
  ifHash?: string | null
  /** Goes on although history cannot keep what is lost, as with an oversize file. */
  force?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
}

export interface WriteOptions {
  /** Adds to the file's end instead of replacing it. */
  append?: boolean
  /** `ifHashes` for the one path. Null asks that the file be absent. */
  ifHash?: string | null
  /** Goes on although history cannot keep what is lost, as with an oversize file. */
  force?: boolean
  /** Changes nothing, and returns `diffs` and `before`. */
  dryRun?: boolean
  /**
   * Refuses with `stale` unless these files have these hashes and the call changes no other. Beside `resolutions`,
   * only the listed paths are checked.
   */
  ifHashes?: Hashes
  /** Ends the call with `aborted`, leaving nothing half done. */
  signal?: AbortSignal
  /** A WHATWG label, such as 'gbk' or 'windows-1251', to use in place of detection. */
  encoding?: string
}

/** `size` and `hash` are those of the new content. */
export interface Written {
  path: string
  size: number
  hash: string
  changes: Array<Change>
  /** The new version. Absent where history did not move. */
  version?: string
  /** False while the change is a draft. */
  onDisk: boolean
  passedOver: PassedOver[]
  /**
   * From a restore, undo or merge: what could not be looked at, such as a database in use, or could not be put back
   * from the trash or into a read-only mount. It was left as it is.
   */
  incomplete?: Array<Incomplete>
  /** From a dry run: what to show a person. */
  diffs?: Array<FileDiff>
  /** From a dry run: what to pass back as `ifHashes`. */
  before?: Hashes
}
