import type * as Deep from 'deepagents'
import type { Entry, Files, Stat } from 'mountkeep'
import { toRootedPath, toWorkspacePath } from '../paths.js'
import { checkAllDeleted } from '../refusals.js'
import { orError, toTransferError } from './errors.js'
import { mediaTypeOf } from './media.js'

const TEXT = 'text/plain'
/** deepagents shows exactly this text as a notice, and any other as the file's first line. */
const EMPTY_FILE_NOTICE = 'System reminder: File exists but has empty contents'

/** It has no `execute`, with which deepagents would promise the model a shell. `ShellBackend` adds that. */
export class Backend implements Deep.BackendProtocolV2 {
  readonly #files: Files

  constructor(files: Files) {
    this.#files = files
  }

  ls(path: string): Promise<Deep.LsResult> {
    return orError(async () => {
      const { entries } = await this.#files.ls(toWorkspacePath(path), { stat: true, limit: Infinity })
      return { files: entries.map(toFileInfo) }
    })
  }

  read(path: string, offset = 0, limit = 500): Promise<Deep.ReadResult> {
    return orError(async () => {
      const file = toWorkspacePath(path)
      const mimeType = mediaTypeOf(file)
      if (mimeType) return { content: await this.#files.readBinary(file), mimeType }
      return this.#readLines(file, wholeNumber(offset), wholeNumber(limit))
    })
  }

  readRaw(path: string): Promise<Deep.ReadRawResult> {
    return orError(async () => {
      const file = toWorkspacePath(path)
      const mimeType = mediaTypeOf(file)
      const content = mimeType ? await this.#files.readBinary(file) : (await this.#files.read(file)).content
      const modified = new Date((await this.#files.stat(file)).mtimeMs).toISOString()
      return { data: { content, mimeType: mimeType ?? TEXT, created_at: modified, modified_at: modified } }
    })
  }

  glob(pattern: string, path = '/'): Promise<Deep.GlobResult> {
    return orError(async () => {
      const found = await this.#files.glob(toWorkspacePath(pattern), { path: toScope(path), limit: Infinity })
      const files = found.paths.map((file) => ({ path: toRootedPath(file), is_dir: false }))
      return { files, truncated: found.incomplete.length > 0 }
    })
  }

  grep(
    pattern: string,
    path?: string | null,
    glob?: string | null,
    maxCount?: number | null,
  ): Promise<Deep.GrepResult> {
    return orError(async () => {
      const found = await this.#files.grep(pattern, {
        literal: true,
        path: toScope(path ?? '/'),
        glob: glob ? toWorkspacePath(glob) : undefined,
        limit: maxCount ?? Infinity,
      })
      const matches = found.matches.map(({ path, line, text }) => ({ path: toRootedPath(path), line, text }))
      return { matches, truncated: found.cursor !== undefined || found.incomplete.length > 0 }
    })
  }

  write(path: string, content: string): Promise<Deep.WriteResult> {
    return orError(async () => {
      const file = toWorkspacePath(path)
      if (mediaTypeOf(file)) await this.#files.writeBinary(file, Buffer.from(content, 'base64'))
      else await this.#files.write(file, content)
      return { path, filesUpdate: null }
    })
  }

  edit(path: string, oldString: string, newString: string, replaceAll = false): Promise<Deep.EditResult> {
    return orError(async () => {
      const { replacements } = await this.#files.edit(toWorkspacePath(path), oldString, newString, { replaceAll })
      return { path, filesUpdate: null, occurrences: replacements }
    })
  }

  delete(path: string): Promise<Deep.DeleteResult> {
    return orError(async () => {
      const target = toWorkspacePath(path)
      checkAllDeleted(target, await this.#files.delete(target, { recursive: true }))
      return { path, filesUpdate: null }
    })
  }

  async uploadFiles(uploads: Array<[string, Uint8Array]>): Promise<Deep.FileUploadResponse[]> {
    const responses = []
    // One by one, so that the last upload to a path wins.
    for (const [path, bytes] of uploads) {
      const error = await this.#files.writeBinary(toWorkspacePath(path), bytes).then(() => null, toTransferError)
      responses.push({ path, error })
    }
    return responses
  }

  downloadFiles(paths: string[]): Promise<Deep.FileDownloadResponse[]> {
    const download = (path: string) =>
      this.#files.readBinary(toWorkspacePath(path)).then(
        (content) => ({ path, content, error: null }),
        (error: unknown) => ({ path, content: null, error: toTransferError(error) }),
      )
    return Promise.all(paths.map(download))
  }

  /** `offset` counts from 0. */
  async #readLines(file: string, offset: number, limit: number): Promise<Deep.ReadResult> {
    const text = await this.#files.read(file, { offset: offset + 1, limit: Math.max(limit, 1) })
    if (text.content === '') {
      if (offset === 0 || text.totalLines === 0) return { content: EMPTY_FILE_NOTICE, mimeType: TEXT }
      const length = text.totalLines === undefined ? '' : ` (${text.totalLines} lines)`
      return { error: `Line offset ${offset} exceeds file length${length}` }
    }
    if (limit === 0) return { content: '', mimeType: TEXT }
    return {
      // deepagents would count the newline that ends a full page as one line more.
      content: text.content.split('\n', limit).join('\n'),
      mimeType: TEXT,
      totalLines: text.totalLines,
      startLine: text.fromLine,
      endLine: text.toLine,
      nextOffset: text.next && text.toLine,
    }
  }
}

/** Left out for the root, where a search covers every mount. */
function toScope(path: string): string | undefined {
  return toWorkspacePath(path) || undefined
}

function wholeNumber(value: number): number {
  return Number.isFinite(value) ? Math.min(Math.max(0, Math.floor(value)), 2 ** 31) : 0
}

function toFileInfo({ path, type, size, mtimeMs }: Entry & Partial<Stat>): Deep.FileInfo {
  const isDirectory = type === 'directory'
  return {
    path: toRootedPath(isDirectory ? `${path}/` : path),
    is_dir: isDirectory,
    size: isDirectory ? 0 : size,
    modified_at: mtimeMs === undefined ? undefined : new Date(mtimeMs).toISOString(),
  }
}
