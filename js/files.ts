import { randomUUID } from 'node:crypto'
import type * as Api from '../index.js'
import { commandInput, fileBytes, fileText, json, optional } from './argument.js'
import { Channel } from './channel.js'
import { toWorkspaceError, unlessClosed, withWorkspaceErrors } from './error.js'
import type { NativeFork, NativeRun, NativeWorkspace } from './native.js'
import { checkObject } from './request.js'

type NativeFiles = NativeWorkspace | NativeRun | NativeFork

/**
 * Offered alike by a workspace, a run and a fork. Reads see the disk as it is at the call, with drafts laid over it.
 * Each change is one version, and is all or nothing.
 */
export class Files {
  readonly #channel: Channel<NativeFiles>
  /** Tells the core which answers the model could have seen when it made a tool call. */
  readonly #toolCalls = { handle: randomUUID(), count: 0, unanswered: new Set<number>() }

  constructor(native: NativeFiles) {
    this.#channel = new Channel(native)
  }

  /** A text file in UTF-8, UTF-16 or a legacy encoding: the whole, or a range streamed from a file of any size. */
  read(path: string, options?: Api.ReadOptions): Promise<Api.Text> {
    return this.#channel.ask('read', { path }, options)
  }

  readBinary(path: string, options?: Api.ReadBytesOptions): Promise<Buffer> {
    return this.#channel.ask('readBinary', { path }, options)
  }

  /** A PNG, JPEG, GIF or WebP, known by its content. Anything else is `not_image`. */
  readImage(path: string, options?: Api.ReadBytesOptions): Promise<Api.Image> {
    return this.#channel.ask('readImage', { path }, options)
  }

  /** Describes a link itself, not its target. */
  stat(path: string, options?: Api.StatOptions): Promise<Api.Stat> {
    return this.#channel.ask('stat', { path }, options)
  }

  /** The path '' (the default) is the workspace's root, which holds the mounts; to `stat`, `glob` and `grep` too. */
  ls(path?: string, options?: Api.LsOptions): Promise<Api.Listing> {
    return this.#channel.ask('ls', { path: optional(path) }, options)
  }

  /** Files by name. `*` stops at `/`; `**`, `?`, `[…]` and `{a,b}` work. */
  glob(pattern: string, options?: Api.GlobOptions): Promise<Api.Paths> {
    return this.#channel.ask('glob', { pattern }, options)
  }

  /**
   * Lines by content, in ripgrep's syntax: no look-around or backreferences. Binary files are skipped; one that
   * was named is listed in `incomplete`.
   */
  grep(pattern: string, options?: Api.GrepOptions): Promise<Api.Matches> {
    return this.#channel.ask('grep', { pattern }, options)
  }

  /** Creates missing parents. An existing file keeps its encoding, BOM, mode, ACL and unchanged lines' bytes. */
  write(path: string, content: string, options?: Api.WriteOptions): Promise<Api.Written> {
    return this.#channel.ask('write', { path, content: fileText(content, path, this.#channel.largestFile) }, options)
  }

  /** `data` is copied before the call returns, so it may be reused at once. */
  writeBinary(path: string, data: Uint8Array, options?: Api.WriteBinaryOptions): Promise<Api.Written> {
    return this.#channel.ask('writeBinary', { path, data: fileBytes(data, path, this.#channel.largestFile) }, options)
  }

  /**
   * Replaces the one match of `oldString`, or every match with `replaceAll`. Both strings are literal, LF and CRLF
   * match each other, and every byte outside the match stays as it was.
   */
  edit(path: string, oldString: string, newString: string, options?: Api.EditOptions): Promise<Api.EditedFile> {
    return this.#channel.ask('edit', { path, oldString, newString }, options)
  }

  /** Edits to any number of files, each matched against the original text. */
  editMany(edits: Api.Edit[], options?: Api.Preview): Promise<Api.Edited> {
    return this.#channel.ask('editMany', { edits: json(edits) }, options)
  }

  /**
   * Applies a unified diff or a `*** Begin Patch` block, placing hunks by their context. Its paths are workspace
   * paths, or relative to `path`.
   */
  applyPatch(patch: string, options?: Api.PatchOptions): Promise<Api.Edited> {
    return this.#channel.ask('applyPatch', { patch }, options)
  }

  /**
   * With `recursive`, removes what history can give back and counts the rest under `passedOver`; `force` adds ignored
   * and oversize files. What the mount leaves out is never removed.
   */
  delete(path: string, options?: Api.DeleteOptions): Promise<Api.Receipt> {
    return this.#channel.ask('delete', { path }, options)
  }

  /** Moves a file, link or directory. A directory that holds a left-out file, a `.git` or a mount is refused. */
  move(from: string, to: string, options?: Api.TransferOptions): Promise<Api.Receipt> {
    return this.#channel.ask('move', { from, to }, options)
  }

  /** Copies a file or directory, judging both ends for every file. */
  copy(from: string, to: string, options?: Api.TransferOptions): Promise<Api.Receipt> {
    return this.#channel.ask('copy', { from, to }, options)
  }

  /** An empty directory exists on disk only: history does not keep it. */
  mkdir(path: string): Promise<void> {
    return this.#channel.ask('mkdir', { path })
  }

  /**
   * Runs one argv, several as a pipeline, or a string. That is a script where the policy has a `shell`, and is
   * otherwise split by POSIX quoting rules. A command that fails is a result, not a rejection.
   */
  async exec(command: string | string[] | string[][], options?: Api.ExecOptions): Promise<Api.CommandResult> {
    const { stdin, ...rest } = withWorkspaceErrors(() => ({ ...checkObject(options ?? {}, 'options') }))
    return await this.#channel.ask('exec', { command: json(command), stdin: commandInput(stdin) }, rest)
  }

  /** This handle's jobs and running commands, oldest first. */
  jobs(): Promise<Api.Job[]> {
    return this.#channel.ask('jobs')
  }

  /** Up to 48 KB of the output of a job, or of any recent command. */
  jobOutput(id: string, options?: Api.JobOutputOptions): Promise<Api.OutputPage> {
    return this.#channel.ask('jobOutput', { id }, options)
  }

  /** Sends input to a job that was started with `interactive` or `terminal`. It does not wait for the job to read. */
  jobInput(id: string, data: string | Uint8Array, options?: Api.JobInputOptions): Promise<void> {
    return this.#channel.ask('jobInput', { id, data: commandInput(data) }, options)
  }

  jobResize(id: string, size: Api.TerminalSize): Promise<void> {
    return this.#channel.ask('jobResize', { id, size: json(size) })
  }

  /**
   * Lets the host's own loopback reach a port on this handle's shared one, until `close`. It outlives a run, since the
   * loopback is its conversation's.
   */
  async forwardPort(port: number, options?: Api.ForwardOptions): Promise<{ port: number; close(): Promise<void> }> {
    const forwarded = await this.#channel.ask('forwardPort', { port: json(port) }, options)
    return { port: forwarded.port, close: () => unlessClosed(this.#channel.ask('closePort', { id: forwarded.id })) }
  }

  /** Kills the job's whole process tree, and waits until it is gone. */
  jobStop(id: string): Promise<Api.CommandResult> {
    return this.#channel.ask('jobStop', { id })
  }

  getMounts(options?: { rules?: boolean }): Api.MountInfo[] {
    return withWorkspaceErrors(() => this.#channel.native.getMounts(options?.rules === true))
  }

  /** The mounts and their rules, for a system prompt. */
  describe(): string {
    return withWorkspaceErrors(() => this.#channel.native.describe())
  }

  /**
   * The AGENTS.md and CLAUDE.md files that became relevant, changed or went since this handle last asked. A folder's
   * become relevant once the handle has read or changed a file beneath it. `maxChars` defaults to 32,000.
   */
  instructions(options?: Api.InstructionsOptions): Promise<Api.Instruction[]> {
    return this.#channel.ask('instructions', {}, options)
  }

  /** The tools that this handle may use, ready for a model. With `forRun`, those that a run will have once it starts. */
  tools(options?: { forRun?: boolean }): Api.ToolDefinition[] {
    return withWorkspaceErrors(() => this.#channel.native.tools(options?.forRun === true))
  }

  /** Runs a model's tool call. It never rejects: a failure is a result with `isError`. */
  async callTool(name: string, input: unknown, options?: Api.CallToolOptions): Promise<Api.ToolResult> {
    const { handle, unanswered } = this.#toolCalls
    const number = ++this.#toolCalls.count
    const place = json({ handle, number, unanswered: [...unanswered] })
    unanswered.add(number)
    try {
      return await this.#channel.ask('callTool', { name, input: json(input ?? null), place }, options)
    } catch (thrown) {
      const { code, message } = toWorkspaceError(thrown)
      return { isError: true, code, text: clip(message, options?.maxChars) }
    } finally {
      unanswered.delete(number)
    }
  }
}

/** For a refusal that never reached the tools, which keep to the budget themselves. */
function clip(text: string, maxChars: unknown): string {
  return typeof maxChars === 'number' && maxChars >= 0 ? text.slice(0, maxChars).toWellFormed() : text
}
