import { randomUUID } from 'node:crypto'
import { isUint8Array } from 'node:util/types'
import type * as Api from '../index.js'
import { bytesOf, type Channel, joinedAs } from './channel.js'
import { toWorkspaceError, withWorkspaceErrors } from './error.js'
import { checkObject, checkString, invalid } from './request.js'
import { checkContentSize } from './size.js'

const decodeText = joinedAs<Api.Text>('content')
const decodeImage = joinedAs<Api.Image>('data')

/** The methods that every handle shares. index.d.ts documents them. */
export class Files {
  readonly #channel: Channel
  /** Tells the core which answers the model could have seen when it made a tool call. */
  readonly #toolCalls = { handle: randomUUID(), count: 0, unanswered: new Set<number>() }

  constructor(channel: Channel) {
    this.#channel = channel
  }

  read(path: string, options?: Api.ReadOptions): Promise<Api.Text> {
    return this.#channel.fetch('read', path, options, decodeText)
  }

  readBinary(path: string, options?: Api.At & Api.Abortable): Promise<Buffer> {
    return this.#channel.fetch('readBinary', path, options, bytesOf)
  }

  readImage(path: string, options?: Api.At & Api.Abortable): Promise<Api.Image> {
    return this.#channel.fetch('readImage', path, options, decodeImage)
  }

  stat(path: string, options?: Api.Abortable & { hash?: boolean }): Promise<Api.Stat> {
    return this.#channel.ask('stat', { path }, options)
  }

  ls(path?: string, options?: Api.LsOptions): Promise<Api.Found & { entries: Array<Api.Entry & Partial<Api.Stat>> }> {
    return this.#channel.ask('ls', { path }, options)
  }

  glob(pattern: string, options?: Api.GlobOptions): Promise<Api.Found & { paths: string[] }> {
    return this.#channel.ask('glob', { pattern }, options)
  }

  grep(pattern: string, options?: Api.GrepOptions): Promise<Api.Found & { matches: Api.Match[] }> {
    return this.#channel.ask('grep', { pattern }, options)
  }

  write(path: string, content: string, options?: Api.WriteOptions): Promise<Api.Written> {
    return this.#channel.ask('write', { path }, options, () => {
      checkContentSize(content, path, this.#channel.largestFile)
      return checkString(content, 'content')
    })
  }

  writeBinary(path: string, data: Uint8Array, options?: Api.WriteBinaryOptions): Promise<Api.Written> {
    return this.#channel.ask('writeBinary', { path }, options, () => {
      checkContentSize(data, path, this.#channel.largestFile)
      return checkBytes(data)
    })
  }

  edit(
    path: string,
    oldString: string,
    newString: string,
    options?: Api.Guard & Api.Encoded & { replaceAll?: boolean },
  ): Promise<Api.Edited & Api.Written> {
    return this.#channel.ask('edit', { path, oldString, newString }, options)
  }

  editMany(edits: Api.Edit[], options?: Api.Preview): Promise<Api.Edited> {
    return this.#channel.ask('editMany', { edits }, options)
  }

  applyPatch(patch: string, options?: Api.Preview & { path?: string }): Promise<Api.Edited> {
    return this.#channel.ask('applyPatch', { patch }, options)
  }

  delete(path: string, options?: Api.Guard & { recursive?: boolean }): Promise<Api.Receipt> {
    return this.#channel.ask('delete', { path }, options)
  }

  move(from: string, to: string, options?: Api.Preview & { overwrite?: boolean }): Promise<Api.Receipt> {
    return this.#channel.ask('move', { from, to }, options)
  }

  copy(from: string, to: string, options?: Api.Preview & { overwrite?: boolean }): Promise<Api.Receipt> {
    return this.#channel.ask('copy', { from, to }, options)
  }

  mkdir(path: string): Promise<void> {
    return this.#channel.ask('mkdir', { path })
  }

  async exec(command: string | string[] | string[][], options?: Api.ExecOptions): Promise<Api.CommandResult> {
    const { stdin, ...rest } = withWorkspaceErrors(() => ({ ...checkObject(options ?? {}, 'options') }))
    return await this.#channel.ask('exec', { command }, rest, () => inputBytes(stdin))
  }

  jobs(): Promise<Api.Job[]> {
    return this.#channel.ask('jobs')
  }

  jobOutput(id: string, options?: Api.JobOutputOptions): Promise<Api.CommandResult & { cursor: string }> {
    return this.#channel.ask('jobOutput', { id }, options)
  }

  jobStop(id: string): Promise<Api.CommandResult> {
    return this.#channel.ask('jobStop', { id })
  }

  getMounts(): Api.MountInfo[] {
    return this.#channel.askNow('getMounts')
  }

  describe(): string {
    return this.#channel.askNow('describe')
  }

  instructions(options?: { maxChars?: number }): Promise<Api.Instruction[]> {
    return this.#channel.ask('instructions', {}, options)
  }

  tools(): Api.ToolDefinition[] {
    return this.#channel.askNow('tools')
  }

  async callTool(
    name: string,
    input: unknown,
    options?: Api.CallToolOptions,
  ): Promise<Api.ToolResult> {
    const { handle, unanswered } = this.#toolCalls
    const number = ++this.#toolCalls.count
    const turn = { handle, number, unanswered: [...unanswered] }
    unanswered.add(number)
    try {
      return await this.#channel.ask('callTool', { name, input: input ?? null, turn }, options)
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

function inputBytes(stdin: unknown): Uint8Array | undefined {
  if (stdin === undefined || isUint8Array(stdin)) return stdin
  if (typeof stdin !== 'string') throw invalid('stdin', 'must be a string or a Uint8Array')
  return Buffer.from(checkString(stdin, 'stdin'))
}

function checkBytes(data: unknown): Uint8Array {
  if (!isUint8Array(data)) throw invalid('data', 'must be a Uint8Array or a Buffer. For a string, use write')
  return data
}
