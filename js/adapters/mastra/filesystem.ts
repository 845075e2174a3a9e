import { randomUUID } from 'node:crypto'
import { posix } from 'node:path'
import type * as Mastra from '@mastra/core/workspace' with { 'resolution-mode': 'import' }
import type { Entry, Files, Stat, WriteOptions } from 'mountkeep'
import { relativeTo, toRootedPath, toWorkspacePath } from '../paths.js'
import { ABSENT, checkAllDeleted, FORBIDDEN, hasCode } from '../refusals.js'
import { type Attempt, type MastraModule, toMastraError } from './errors.js'
import { grepDirectory } from './grep.js'

/** It has no `basePath` or `resolveAbsolutePath`: with a path on disk, Mastra would read past the boundary. */
export class Filesystem implements Mastra.WorkspaceFilesystem {
  readonly id: string
  readonly name = 'MountkeepFilesystem'
  readonly provider = 'mountkeep'
  status: Mastra.ProviderStatus = 'ready'
  readonly #mastra: MastraModule
  readonly #files: Files

  constructor(mastra: MastraModule, files: Files) {
    this.id = `mountkeep-${'id' in files ? String(files.id) : randomUUID()}`
    this.#mastra = mastra
    this.#files = files
  }

  get readOnly(): boolean {
    return !this.#files.tools().some(({ name }) => name === 'write')
  }

  getInstructions(): string {
    return this.#files.describe()
  }

  getInfo(): Mastra.FilesystemInfo {
    const { id, name, provider, status, readOnly } = this
    return { id, name, provider, status, readOnly }
  }

  readFile(path: string, { encoding }: Mastra.ReadOptions = {}): Promise<string | Buffer> {
    return this.#attempt({ operation: 'readFile', path }, async (file) => {
      // Mastra edits by reading and writing back, so text must be decoded as `write` will encode it.
      if (encoding === 'utf8' || encoding === 'utf-8') return (await this.#files.read(file)).content
      const bytes = await this.#files.readBinary(file)
      return encoding ? bytes.toString(encoding) : bytes
    })
  }

  writeFile(path: string, content: Mastra.FileContent, options: Mastra.WriteOptions = {}): Promise<void> {
    return this.#attempt({ operation: 'writeFile', path }, async (file) => {
      if (options.recursive === false) await this.#requireParent('writeFile', file)
      if (options.overwrite === false) return this.#create(file, content)
      if (options.expectedMtime) return this.#replace(file, content, options.expectedMtime)
      return this.#write(file, content)
    })
  }

  appendFile(path: string, content: Mastra.FileContent): Promise<void> {
    return this.#attempt({ operation: 'appendFile', path }, (file) => this.#write(file, content, { append: true }))
  }

  // Mastra's `force` only forgives a missing path. It is never our `force`, which gives up undo.
  deleteFile(path: string, { force }: Mastra.RemoveOptions = {}): Promise<void> {
    return this.#attempt({ operation: 'deleteFile', path }, async (file) => {
      const stat = await this.#statIfPresent(file)
      if (stat?.type === 'directory') throw new this.#mastra.IsDirectoryError(path)
      // A missing file is left to `delete`, which says `read_only` before `not_found`, as Mastra expects.
      if (stat || !force) await this.#files.delete(file)
    })
  }

  rmdir(path: string, { force, recursive }: Mastra.RemoveOptions = {}): Promise<void> {
    return this.#attempt({ operation: 'rmdir', path, expects: 'directory' }, async (directory) => {
      const stat = force ? await this.#statIfPresent(directory) : await this.#files.stat(directory)
      if (!stat) return
      if (stat.type !== 'directory') throw new this.#mastra.NotDirectoryError(path)
      checkAllDeleted(directory, await this.#files.delete(directory, { recursive }))
    })
  }

  copyFile(path: string, to: string, { overwrite = true, recursive }: Mastra.CopyOptions = {}): Promise<void> {
    return this.#attempt({ operation: 'copyFile', path }, async (from) => {
      const { type } = await this.#files.stat(from)
      if (type === 'directory' && !recursive) throw new this.#mastra.IsDirectoryError(path)
      await this.#files.copy(from, toWorkspacePath(to), { overwrite })
    })
  }

  moveFile(path: string, to: string, { overwrite = true }: Mastra.CopyOptions = {}): Promise<void> {
    return this.#attempt({ operation: 'moveFile', path }, async (from) => {
      await this.#files.move(from, toWorkspacePath(to), { overwrite })
    })
  }

  mkdir(path: string, { recursive }: { recursive?: boolean } = {}): Promise<void> {
    return this.#attempt({ operation: 'mkdir', path, expects: 'directory' }, async (directory) => {
      if (recursive === false) await this.#requireParent('mkdir', directory)
      await this.#files.mkdir(directory)
    })
  }

  readdir(path: string, options: Mastra.ListOptions = {}): Promise<Mastra.FileEntry[]> {
    const { recursive, extension, maxDepth = Infinity } = options
    return this.#attempt({ operation: 'readdir', path, expects: 'directory' }, async (given) => {
      const directory = await this.#files.stat(given)
      if (directory.type === 'file') throw new this.#mastra.NotDirectoryError(path)
      const { entries } = await this.#files.ls(given, { recursive, stat: true, limit: Infinity })
      const nameOf = (entry: Entry) => (recursive ? relativeTo(directory.path, entry.path) : posix.basename(entry.path))
      return entries
        .map((entry) => toFileEntry(entry, nameOf(entry)))
        .filter(({ name }) => name.split('/').length - 1 <= maxDepth)
        .filter(({ name, type }) => type === 'directory' || hasExtension(name, extension))
    })
  }

  grep(options: Mastra.FilesystemGrepOptions): Promise<Mastra.FilesystemGrepResult[]> {
    return this.#attempt({ operation: 'grep', path: options.path, expects: 'directory' }, async (given) => {
      try {
        return await grepDirectory(this.#files, (await this.#files.stat(given)).path, options)
      } catch (error) {
        if (!hasCode(error, 'invalid_argument')) throw error
        // Look-around, for one. Mastra then searches by itself, through `readdir` and `readFile`.
        throw new this.#mastra.UnsupportedGrepPatternError(options.pattern, error.message)
      }
    })
  }

  exists(path: string): Promise<boolean> {
    return this.#attempt({ operation: 'exists', path }, async (file) => {
      try {
        await this.#files.stat(file)
        return true
      } catch (error) {
        if (hasCode(error, 'not_a_directory', ...ABSENT, ...FORBIDDEN)) return false
        throw error
      }
    })
  }

  stat(path: string): Promise<Mastra.FileStat> {
    return this.#attempt({ operation: 'stat', path }, async (file) => {
      const stat = await this.#files.stat(file)
      const modifiedAt = modifiedAtOf(stat)
      const name = posix.basename(stat.path)
      const common = { name, path: toRootedPath(stat.path), createdAt: modifiedAt, modifiedAt }
      if (stat.type === 'directory') return { ...common, type: 'directory', size: 0 }
      return { ...common, type: 'file', size: stat.size, mimeType: this.#mastra.getMimeType(stat.path) }
    })
  }

  async #attempt<Result>(attempt: Attempt, action: (workspacePath: string) => Promise<Result>): Promise<Result> {
    try {
      return await action(toWorkspacePath(attempt.path))
    } catch (error) {
      throw toMastraError(this.#mastra, error, attempt)
    }
  }

  async #write(file: string, content: Mastra.FileContent, options?: WriteOptions): Promise<void> {
    if (typeof content === 'string') await this.#files.write(file, content, options)
    else await this.#files.writeBinary(file, content, options)
  }

  async #create(file: string, content: Mastra.FileContent): Promise<void> {
    try {
      await this.#write(file, content, { ifHash: null })
    } catch (error) {
      throw hasCode(error, 'stale') ? new this.#mastra.FileExistsError(file) : error
    }
  }

  /** The hash closes the gap between looking at the time and writing. */
  async #replace(file: string, content: Mastra.FileContent, expectedMtime: Date): Promise<void> {
    const stat = await this.#statIfPresent(file, { hash: true })
    const stale = (actual: Stat) => new this.#mastra.StaleFileError(file, expectedMtime, modifiedAtOf(actual))
    if (stat && modifiedAtOf(stat).getTime() !== expectedMtime.getTime()) throw stale(stat)
    try {
      await this.#write(file, content, { ifHash: stat?.type === 'file' ? stat.hash : undefined })
    } catch (error) {
      throw hasCode(error, 'stale') ? stale(await this.#files.stat(file)) : error
    }
  }

  #requireParent(operation: string, child: string): Promise<void> {
    return this.#attempt({ operation, path: posix.dirname(child), expects: 'directory' }, async (parent) => {
      await this.#files.stat(parent)
    })
  }

  async #statIfPresent(file: string, options?: { hash: boolean }): Promise<Stat | undefined> {
    try {
      return await this.#files.stat(file, options)
    } catch (error) {
      if (hasCode(error, ...ABSENT)) return undefined
      throw error
    }
  }
}

function modifiedAtOf({ mtimeMs }: Stat): Date {
  return new Date(mtimeMs)
}

/** A link counts as a file, so that Mastra's walks do not descend it, as ours do not. */
function toFileEntry({ type, size, target }: Entry & Partial<Stat>, name: string): Mastra.FileEntry {
  if (type === 'symlink') return { name, type: 'file', isSymlink: true, symlinkTarget: target }
  return type === 'file' ? { name, type, size } : { name, type }
}

function hasExtension(name: string, wanted: string | string[] | undefined): boolean {
  const actual = posix.extname(name)
  return !wanted || [wanted].flat().some((extension) => extension === actual || `.${extension}` === actual)
}
