// Written by `npm run declare`, from src/ and js/. Change it there.

import type {
  Abortable,
  BlameOptions,
  Blamed,
  Branch,
  BranchOptions,
  CallToolOptions,
  Capabilities,
  Change,
  Collected,
  Command,
  CommandResult,
  CommitOptions,
  Committed,
  DeleteOptions,
  DiffOptions,
  DiskFile,
  DiskFileOptions,
  DiskRangeOptions,
  Edit,
  EditOptions,
  Edited,
  EditedFile,
  EndOptions,
  ExchangeOptions,
  ExecOptions,
  ExpectOptions,
  Facts,
  FileDiff,
  ForkOptions,
  ForwardOptions,
  GcOptions,
  GlobOptions,
  GrepOptions,
  Image,
  Incomplete,
  Instruction,
  InstructionsOptions,
  Job,
  JobInputOptions,
  JobOutputOptions,
  Listing,
  Log,
  LogOptions,
  LsOptions,
  Matches,
  MaterializeOptions,
  MergeOptions,
  Merged,
  MountChange,
  MountConfig,
  MountInfo,
  OutputPage,
  Paged,
  Pass,
  PatchOptions,
  Paths,
  Preview,
  PurgeOptions,
  PurgeTarget,
  Purged,
  ReadBytesOptions,
  ReadOptions,
  Receipt,
  Resolution,
  RestoreOptions,
  RunList,
  RunOptions,
  RunSummary,
  Stat,
  StatOptions,
  Status,
  SyncOptions,
  TerminalSize,
  Text,
  ToolDefinition,
  ToolResult,
  TransferOptions,
  UncommitOptions,
  UndoOptions,
  Version,
  VersionDiffOptions,
  WriteBinaryOptions,
  WriteOptions,
  Written,
} from '../index.js'

type Json<_Value> = string
type Options<_Value> = string | undefined
type Bytes = Uint8Array
type Reply<Value> = Value
type WithContent<Value> = Value
/** Rust's name for it. */
type JobInfo = Job
/** A default store with a mount that holds some folder, whose workspace path is `path`. */
interface Holder {
  store: string
  mount: string
  path: string
  usedAt: number
}
interface Forwarded {
  id: string
  port: number
}
interface ToolCall {
  handle: string
  number: number
  unanswered: number[]
}

/** The JavaScript side's hold on one call. */
export declare class Control {
  constructor(
    onProgress?: (() => void) | undefined | null,
    onOutput?: ((arg0: string, arg1: string) => void) | undefined | null,
  )
  takeReports(): string
  abort(): void
}

export declare class Fork {
  get id(): string
  get directories(): Reply<Record<string, string>>
  get incomplete(): Reply<Array<Incomplete>>
  read(path: string, options: Options<ReadOptions>, control?: Control | undefined | null): Promise<WithContent<Text>>
  readBinary(path: string, options: Options<ReadBytesOptions>, control?: Control | undefined | null): Promise<Buffer>
  readImage(
    path: string,
    options: Options<ReadBytesOptions>,
    control?: Control | undefined | null,
  ): Promise<WithContent<Image>>
  stat(path: string, options: Options<StatOptions>, control?: Control | undefined | null): Promise<Reply<Stat>>
  ls(
    path: string | undefined | null,
    options: Options<LsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Listing>>
  glob(pattern: string, options: Options<GlobOptions>, control?: Control | undefined | null): Promise<Reply<Paths>>
  grep(pattern: string, options: Options<GrepOptions>, control?: Control | undefined | null): Promise<Reply<Matches>>
  write(
    path: string,
    content: string,
    options: Options<WriteOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  writeBinary(
    path: string,
    data: Bytes,
    options: Options<WriteBinaryOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  edit(
    path: string,
    from: string,
    to: string,
    options: Options<EditOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<EditedFile>>
  editMany(
    edits: Json<Array<Edit>>,
    options: Options<Preview>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  applyPatch(
    patch: string,
    options: Options<PatchOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  delete(path: string, options: Options<DeleteOptions>, control?: Control | undefined | null): Promise<Reply<Receipt>>
  move(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  copy(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  mkdir(path: string, control?: Control | undefined | null): Promise<undefined>
  exec(
    command: Json<Command>,
    stdin: Bytes,
    options: Options<ExecOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<CommandResult>>
  jobs(control?: Control | undefined | null): Promise<Reply<Array<JobInfo>>>
  jobOutput(
    id: string,
    options: Options<JobOutputOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<OutputPage>>
  jobInput(
    id: string,
    data: Bytes,
    options: Options<JobInputOptions>,
    control?: Control | undefined | null,
  ): Promise<undefined>
  jobResize(id: string, size: Json<TerminalSize>, control?: Control | undefined | null): Promise<undefined>
  forwardPort(
    port: Json<number>,
    options: Options<ForwardOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Forwarded>>
  closePort(id: string, control?: Control | undefined | null): Promise<undefined>
  jobStop(id: string, control?: Control | undefined | null): Promise<Reply<CommandResult>>
  instructions(
    options: Options<InstructionsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<Instruction>>>
  callTool(
    name: string,
    input: Json<unknown>,
    place: Json<ToolCall>,
    options: Options<CallToolOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<ToolResult>>
  tools(forRun: boolean): Reply<Array<ToolDefinition>>
  describe(): string
  getMounts(withRules?: boolean | undefined | null): Reply<Array<MountInfo>>
  /** The most bytes that a write may have, in any mount. */
  largestFile(): number
  record(kind: string, text: string, control?: Control | undefined | null): Promise<undefined>
  facts(options: Options<Paged>, control?: Control | undefined | null): Promise<Reply<Facts>>
  summary(control?: Control | undefined | null): Promise<Reply<RunSummary>>
  diff(options: Options<DiffOptions>, control?: Control | undefined | null): Promise<Reply<Array<FileDiff>>>
  merge(options: Options<MergeOptions>, control?: Control | undefined | null): Promise<Reply<Merged>>
  update(options: Options<MergeOptions>, control?: Control | undefined | null): Promise<Reply<Merged>>
  discard(control?: Control | undefined | null): Promise<undefined>
  discardIfMerged(control?: Control | undefined | null): Promise<undefined>
  abandon(control?: Control | undefined | null): Promise<undefined>
}

export declare class Run {
  get id(): string
  read(path: string, options: Options<ReadOptions>, control?: Control | undefined | null): Promise<WithContent<Text>>
  readBinary(path: string, options: Options<ReadBytesOptions>, control?: Control | undefined | null): Promise<Buffer>
  readImage(
    path: string,
    options: Options<ReadBytesOptions>,
    control?: Control | undefined | null,
  ): Promise<WithContent<Image>>
  stat(path: string, options: Options<StatOptions>, control?: Control | undefined | null): Promise<Reply<Stat>>
  ls(
    path: string | undefined | null,
    options: Options<LsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Listing>>
  glob(pattern: string, options: Options<GlobOptions>, control?: Control | undefined | null): Promise<Reply<Paths>>
  grep(pattern: string, options: Options<GrepOptions>, control?: Control | undefined | null): Promise<Reply<Matches>>
  write(
    path: string,
    content: string,
    options: Options<WriteOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  writeBinary(
    path: string,
    data: Bytes,
    options: Options<WriteBinaryOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  edit(
    path: string,
    from: string,
    to: string,
    options: Options<EditOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<EditedFile>>
  editMany(
    edits: Json<Array<Edit>>,
    options: Options<Preview>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  applyPatch(
    patch: string,
    options: Options<PatchOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  delete(path: string, options: Options<DeleteOptions>, control?: Control | undefined | null): Promise<Reply<Receipt>>
  move(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  copy(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  mkdir(path: string, control?: Control | undefined | null): Promise<undefined>
  exec(
    command: Json<Command>,
    stdin: Bytes,
    options: Options<ExecOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<CommandResult>>
  jobs(control?: Control | undefined | null): Promise<Reply<Array<JobInfo>>>
  jobOutput(
    id: string,
    options: Options<JobOutputOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<OutputPage>>
  jobInput(
    id: string,
    data: Bytes,
    options: Options<JobInputOptions>,
    control?: Control | undefined | null,
  ): Promise<undefined>
  jobResize(id: string, size: Json<TerminalSize>, control?: Control | undefined | null): Promise<undefined>
  forwardPort(
    port: Json<number>,
    options: Options<ForwardOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Forwarded>>
  closePort(id: string, control?: Control | undefined | null): Promise<undefined>
  jobStop(id: string, control?: Control | undefined | null): Promise<Reply<CommandResult>>
  instructions(
    options: Options<InstructionsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<Instruction>>>
  callTool(
    name: string,
    input: Json<unknown>,
    place: Json<ToolCall>,
    options: Options<CallToolOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<ToolResult>>
  tools(forRun: boolean): Reply<Array<ToolDefinition>>
  describe(): string
  getMounts(withRules?: boolean | undefined | null): Reply<Array<MountInfo>>
  /** The most bytes that a write may have, in any mount. */
  largestFile(): number
  record(kind: string, text: string, control?: Control | undefined | null): Promise<undefined>
  facts(options: Options<Paged>, control?: Control | undefined | null): Promise<Reply<Facts>>
  summary(control?: Control | undefined | null): Promise<Reply<RunSummary>>
  diff(options: Options<DiffOptions>, control?: Control | undefined | null): Promise<Reply<Array<FileDiff>>>
  undo(options: Options<UndoOptions>, control?: Control | undefined | null): Promise<Reply<Merged>>
  redo(options: Options<MergeOptions>, control?: Control | undefined | null): Promise<Reply<Merged>>
  commit(options: Options<CommitOptions>, control?: Control | undefined | null): Promise<Reply<Committed>>
  expectChanges(key: string, options: Options<ExpectOptions>, control?: Control | undefined | null): Promise<undefined>
  claimChanges(key: string, control?: Control | undefined | null): Promise<Reply<Array<Change>>>
  end(options: Options<EndOptions>, control?: Control | undefined | null): Promise<Reply<RunSummary>>
}

export declare class Workspace {
  /** Each event and each generated text crosses as JSON. */
  static open(
    config: string,
    onEvent: (arg: string) => void,
    generate: (arg: string) => string,
    isGuest?: boolean | undefined | null,
  ): Promise<Workspace>
  /** Begins the passes that nobody asks for. */
  start(): void
  close(): Promise<undefined>
  get store(): string
  /** Names the events that have listeners, so that no other payload is built. */
  listen(events: Array<string>): void
  resolveAbsolutePath(path: string): string | null
  hostFilesMount(): string | null
  /** Returns the path in its one spelling. */
  registerGenerated(path: string): string
  unregisterGenerated(path: string): void
  read(path: string, options: Options<ReadOptions>, control?: Control | undefined | null): Promise<WithContent<Text>>
  readBinary(path: string, options: Options<ReadBytesOptions>, control?: Control | undefined | null): Promise<Buffer>
  readImage(
    path: string,
    options: Options<ReadBytesOptions>,
    control?: Control | undefined | null,
  ): Promise<WithContent<Image>>
  stat(path: string, options: Options<StatOptions>, control?: Control | undefined | null): Promise<Reply<Stat>>
  ls(
    path: string | undefined | null,
    options: Options<LsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Listing>>
  glob(pattern: string, options: Options<GlobOptions>, control?: Control | undefined | null): Promise<Reply<Paths>>
  grep(pattern: string, options: Options<GrepOptions>, control?: Control | undefined | null): Promise<Reply<Matches>>
  write(
    path: string,
    content: string,
    options: Options<WriteOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  writeBinary(
    path: string,
    data: Bytes,
    options: Options<WriteBinaryOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Written>>
  edit(
    path: string,
    from: string,
    to: string,
    options: Options<EditOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<EditedFile>>
  editMany(
    edits: Json<Array<Edit>>,
    options: Options<Preview>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  applyPatch(
    patch: string,
    options: Options<PatchOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Edited>>
  delete(path: string, options: Options<DeleteOptions>, control?: Control | undefined | null): Promise<Reply<Receipt>>
  move(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  copy(
    from: string,
    to: string,
    options: Options<TransferOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  mkdir(path: string, control?: Control | undefined | null): Promise<undefined>
  exec(
    command: Json<Command>,
    stdin: Bytes,
    options: Options<ExecOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<CommandResult>>
  jobs(control?: Control | undefined | null): Promise<Reply<Array<JobInfo>>>
  jobOutput(
    id: string,
    options: Options<JobOutputOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<OutputPage>>
  jobInput(
    id: string,
    data: Bytes,
    options: Options<JobInputOptions>,
    control?: Control | undefined | null,
  ): Promise<undefined>
  jobResize(id: string, size: Json<TerminalSize>, control?: Control | undefined | null): Promise<undefined>
  forwardPort(
    port: Json<number>,
    options: Options<ForwardOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Forwarded>>
  closePort(id: string, control?: Control | undefined | null): Promise<undefined>
  jobStop(id: string, control?: Control | undefined | null): Promise<Reply<CommandResult>>
  instructions(
    options: Options<InstructionsOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<Instruction>>>
  callTool(
    name: string,
    input: Json<unknown>,
    place: Json<ToolCall>,
    options: Options<CallToolOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<ToolResult>>
  tools(forRun: boolean): Reply<Array<ToolDefinition>>
  describe(): string
  getMounts(withRules?: boolean | undefined | null): Reply<Array<MountInfo>>
  /** The most bytes that a write may have, in any mount. */
  largestFile(): number
  status(options: Options<Abortable>, control?: Control | undefined | null): Promise<Reply<Status>>
  sync(options: Options<SyncOptions>, control?: Control | undefined | null): Promise<Reply<Pass>>
  materialize(options: Options<MaterializeOptions>, control?: Control | undefined | null): Promise<Reply<Pass>>
  materializeMount(
    name: string,
    options: Options<Abortable>,
    control?: Control | undefined | null,
  ): Promise<Reply<Pass>>
  resolve(
    path: string,
    keep: Json<Resolution>,
    options: Options<Abortable>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  checkpoint(
    message: string | undefined | null,
    options: Options<Abortable>,
    control?: Control | undefined | null,
  ): Promise<Reply<Version>>
  log(options: Options<LogOptions>, control?: Control | undefined | null): Promise<Reply<Log>>
  diff(
    from: string | undefined | null,
    options: Options<VersionDiffOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<FileDiff>>>
  restore(
    version: string,
    options: Options<RestoreOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Receipt>>
  revert(version: string, options: Options<MergeOptions>, control?: Control | undefined | null): Promise<Reply<Merged>>
  branches(control?: Control | undefined | null): Promise<Reply<Array<Branch>>>
  createBranch(name: string, options: Options<BranchOptions>, control?: Control | undefined | null): Promise<undefined>
  switchBranch(name: string, options: Options<Abortable>, control?: Control | undefined | null): Promise<Reply<Pass>>
  deleteBranch(name: string, control?: Control | undefined | null): Promise<undefined>
  gc(options: Options<GcOptions>, control?: Control | undefined | null): Promise<Reply<Collected>>
  startRun(options: Options<RunOptions>, control?: Control | undefined | null): Promise<Run>
  openRun(id: string, control?: Control | undefined | null): Promise<Run>
  runs(options: Options<Paged>, control?: Control | undefined | null): Promise<Reply<RunList>>
  conversation(id: string, control?: Control | undefined | null): Promise<Reply<Array<RunSummary>>>
  checkRuns(ids: Json<Array<string>>, control?: Control | undefined | null): Promise<undefined>
  diffRuns(
    ids: Json<Array<string>>,
    options: Options<DiffOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<FileDiff>>>
  undoRuns(
    ids: Json<Array<string>>,
    options: Options<UndoOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Merged>>
  redoRuns(
    ids: Json<Array<string>>,
    options: Options<MergeOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Merged>>
  commitRuns(
    ids: Json<Array<string>>,
    options: Options<CommitOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Committed>>
  uncommit(commit: string, options: Options<UncommitOptions>, control?: Control | undefined | null): Promise<undefined>
  blame(
    path: string,
    options: Options<BlameOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Array<Blamed>>>
  purge(
    what: Json<PurgeTarget>,
    options: Options<PurgeOptions>,
    control?: Control | undefined | null,
  ): Promise<Reply<Purged>>
  push(remote: string, options: Options<ExchangeOptions>, control?: Control | undefined | null): Promise<undefined>
  pull(remote: string, options: Options<ExchangeOptions>, control?: Control | undefined | null): Promise<Reply<Pass>>
  fork(options: Options<ForkOptions>, control?: Control | undefined | null): Promise<Fork>
  openFork(id: string, control?: Control | undefined | null): Promise<Fork>
  forks(control?: Control | undefined | null): Promise<Reply<Array<RunSummary>>>
  addMount(mount: Json<MountConfig>, control?: Control | undefined | null): Promise<Reply<MountInfo>>
  updateMount(
    name: string,
    change: Options<MountChange>,
    control?: Control | undefined | null,
  ): Promise<Reply<MountInfo>>
  removeMount(name: string, control?: Control | undefined | null): Promise<undefined>
  readFileFromDisk(
    path: string,
    options: Options<DiskRangeOptions>,
    control?: Control | undefined | null,
  ): Promise<WithContent<DiskFile>>
  readBinaryFromDisk(
    path: string,
    options: Options<DiskFileOptions>,
    control?: Control | undefined | null,
  ): Promise<Buffer>
  capabilities(control?: Control | undefined | null): Promise<Reply<Capabilities>>
}

/** The default stores that have a mount on this folder. It opens none of them. */
export declare function storesHolding(folder: string): Reply<Array<Holder>>

export {}
