// Approval by the diff, for any SDK: a call is previewed by a dry run, and then runs only as previewed.
//
// Calls of one step are previewed on the same file, so the first to run would make the others stale. Instead it moves
// their previews onto the content that it wrote. Any other writer leaves a hash that no preview expects.

import { isDeepStrictEqual } from 'node:util'
import type { CallToolOptions, FileDiff, Files, Hashes, Receipt, ToolResult } from 'mountkeep'
import { type ChangedLines, changedLines, shiftedBy } from './changed-lines.js'

/** What a tool call would do, from its dry run. Plain JSON. */
export interface CallPreview {
  toolCallId: string
  toolName: string
  input: unknown
  /** The dry run in words. A command has only this, and no diffs. */
  text: string
  diffs: FileDiff[]
  before?: Hashes
  /** For the adapter: the keys of other waiting previews of the same files. */
  siblings?: string[]
  /** For the adapter: the files that approved calls have changed since, and where this call's lines now lie. */
  rebased?: Record<string, { hash: string; changes: ChangedLines[] }>
}

/** The waiting previews of one conversation, mostly by tool call id. A `Map` will do. */
export interface PreviewStore {
  get(key: string): CallPreview | undefined | PromiseLike<CallPreview | undefined>
  set(key: string, preview: CallPreview): unknown
  delete(key: string): unknown
}

export interface Call {
  /** What its preview is stored under. */
  key: string
  toolName: string
  input: unknown
  perform(input: unknown, options: CallToolOptions): Promise<ToolResult>
}

const NOT_PREVIEWED = stale('no preview of this call is on record. Call the tool again to ask for approval.')
const OVERLAPS = stale(
  'another call changed the same file first, and this one would no longer change the lines that were approved. ' +
    'Read the file, and call again.',
)

export class Approvals {
  readonly #files: Files
  readonly #previews: PreviewStore
  readonly #refusals = new Map<string, ToolResult>()
  /** Previews that the host is deciding on. They reach the store only if it does not deny them. */
  readonly #undecided = new Map<string, CallPreview>()
  /** The paths of each preview that was made here and has not run. */
  readonly #waiting = new Map<string, string[]>()
  #queue: Promise<unknown> = Promise.resolve()

  constructor(files: Files, previews: PreviewStore) {
    this.#files = files
    this.#previews = previews
  }

  /**
   * Previews the call and gives what `decide` says. Undefined means that the dry run was refused: there is nothing to
   * approve, and `run` hands the model the refusal.
   */
  async ask<Decision>(
    call: Call,
    toolCallId: string,
    decide: (preview: CallPreview) => Promise<Decision>,
    isDenial: (decision: Decision) => boolean,
  ): Promise<Decision | undefined> {
    const preview = await this.#inTurn(() => this.#preview(call, toolCallId))
    if (!preview) return undefined
    let mayRun = false
    try {
      const decision = await decide(preview)
      mayRun = !isDenial(decision)
      return decision
    } finally {
      await this.#inTurn(() => this.#settle(call.key, mayRun))
    }
  }

  /** Makes `run` answer with this, and run nothing. */
  refuse({ key }: Call, refusal: ToolResult): void {
    this.#refusals.set(key, refusal)
  }

  isRefused({ key }: Call): boolean {
    return this.#refusals.has(key)
  }

  /** The stored preview, if it is of this very call. The input comes back through a client, which may change it. */
  async previewOf({ key, toolName, input }: Call): Promise<CallPreview | undefined> {
    const preview = await this.#previews.get(key)
    return preview?.toolName === toolName && isDeepStrictEqual(preview.input, input) ? preview : undefined
  }

  /** Runs an approved call, once. */
  async run(call: Call, signal?: AbortSignal): Promise<ToolResult> {
    const refusal = this.#refusals.get(call.key)
    this.#refusals.delete(call.key)
    if (refusal) return refusal

    const result = await this.#inTurn(async () => {
      const preview = await this.previewOf(call)
      if (!preview) return NOT_PREVIEWED
      await this.#previews.delete(call.key)
      this.#waiting.delete(call.key)
      return preview.before ? this.#change(call, preview, signal) : undefined
    })
    // A command has no hashes to guard, and may take minutes, so it holds up no other call.
    return result ?? call.perform(call.input, { signal })
  }

  /** SDKs run a step's calls in parallel, but each change must see what the one before it did to the previews. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work)
    this.#queue = result.catch(() => {})
    return result
  }

  async #preview(call: Call, toolCallId: string): Promise<CallPreview | undefined> {
    const { key, toolName, input } = call
    const dryRun = await call.perform(input, { dryRun: true })
    if (dryRun.isError) {
      // A run counts a change as seen only once a real call has shown it. No hashes let that call change no file.
      const isUnseen = dryRun.code === 'stale'
      this.refuse(call, isUnseen ? await call.perform(input, { ifHashes: {} }) : dryRun)
      return undefined
    }
    const { text, diffs = [], before } = dryRun
    const preview: CallPreview = { toolCallId, toolName, input, text, diffs, before }
    const siblings = await this.#introduce(key, before ?? {})
    if (siblings.length > 0) preview.siblings = siblings
    this.#refusals.delete(key)
    this.#undecided.set(key, preview)
    return preview
  }

  /** Tells the waiting previews of the same files about a new one, and gives their keys. */
  async #introduce(key: string, before: Hashes): Promise<string[]> {
    const siblings: string[] = []
    for (const [otherKey, paths] of this.#waiting) {
      const shared = paths.filter((path) => path in before)
      if (otherKey === key || shared.length === 0) continue
      const other = await this.#find(otherKey)
      if (other && shared.every((path) => expectedHashes(other)[path] === before[path])) {
        await this.#update(otherKey, { ...other, siblings: [...(other.siblings ?? []), key] })
        siblings.push(otherKey)
      } else {
        this.#waiting.delete(otherKey)
      }
    }
    this.#waiting.set(key, Object.keys(before))
    return siblings
  }

  async #settle(key: string, mayRun: boolean): Promise<void> {
    const preview = this.#undecided.get(key)
    this.#undecided.delete(key)
    if (preview && mayRun) await this.#previews.set(key, preview)
  }

  async #change(call: Call, preview: CallPreview, signal?: AbortSignal): Promise<ToolResult> {
    const ifHashes = expectedHashes(preview)
    const input = preview.rebased ? withoutIfHash(call.input) : call.input
    if (preview.rebased) {
      const dryRun = await call.perform(input, { dryRun: true, ifHashes, signal })
      if (dryRun.isError) return OVERLAP_CODES.has(dryRun.code) ? OVERLAPS : dryRun
      if (!isAsShown(preview, dryRun.diffs ?? [])) return OVERLAPS
    }
    const result = await call.perform(input, { ifHashes, signal })
    // The change is made, so a failure here must not fail it. The siblings are then refused as stale.
    if (!result.isError) await this.#rebaseSiblings(preview, result).catch(() => {})
    return result
  }

  async #rebaseSiblings(landed: CallPreview, result: ToolResult): Promise<void> {
    for (const key of new Set(landed.siblings)) {
      const sibling = await this.#find(key)
      if (!sibling) continue
      const rebased = { ...sibling.rebased }
      for (const { path } of landed.diffs.filter(isTextEdit)) {
        const isAlsoEdited = sibling.diffs.some((diff) => diff.path === path && isTextEdit(diff))
        if (!isAlsoEdited || expectedHashes(sibling)[path] !== expectedHashes(landed)[path]) continue
        const hash = await this.#hashWritten(path, result)
        if (!hash) continue
        rebased[path] = { hash, changes: shiftedBy(expectedChanges(landed, path), expectedChanges(sibling, path)) }
      }
      if (Object.keys(rebased).length > 0) await this.#update(key, { ...sibling, rebased })
    }
  }

  /** Never from the disk, where somebody else may have written already. */
  async #hashWritten(path: string, result: ToolResult): Promise<string | undefined> {
    const { hash, version } = result.data as Receipt & { hash?: string }
    if (hash || !version) return hash
    return (await this.#files.read(path, { at: version, limit: 1 })).hash
  }

  async #find(key: string): Promise<CallPreview | undefined> {
    return this.#undecided.get(key) ?? this.#previews.get(key)
  }

  async #update(key: string, preview: CallPreview): Promise<void> {
    await (this.#undecided.has(key) ? this.#undecided : this.#previews).set(key, preview)
  }
}

/** The dry run has passed once, so these mean that an approved call took away what this one matched. */
const OVERLAP_CODES = new Set<ToolResult['code']>(['no_match', 'ambiguous_match', 'overlapping_edits'])

function stale(reason: string): ToolResult {
  return { isError: true, code: 'stale', text: `Nothing was changed, because ${reason}` }
}

function isTextEdit({ kind, binary }: FileDiff): boolean {
  return kind === 'modified' && !binary
}

function expectedHashes({ before, rebased = {} }: CallPreview): Hashes {
  return { ...before, ...Object.fromEntries(Object.entries(rebased).map(([path, { hash }]) => [path, hash])) }
}

function expectedChanges({ diffs, rebased }: CallPreview, path: string): ChangedLines[] {
  return rebased?.[path]?.changes ?? changesTo(path, diffs)
}

function changesTo(path: string, diffs: FileDiff[]): ChangedLines[] {
  return changedLines(diffs.find((diff) => diff.path === path)?.patch ?? '')
}

/** The same lines in the same places. The other files are held to their previewed hashes. */
function isAsShown({ rebased = {} }: CallPreview, diffs: FileDiff[]): boolean {
  return Object.entries(rebased).every(([path, { changes }]) => isDeepStrictEqual(changesTo(path, diffs), changes))
}

/** The model's own hash held at the preview, and `ifHashes` has guarded the file since. */
function withoutIfHash(input: unknown): unknown {
  return typeof input === 'object' && input !== null && 'ifHash' in input ? { ...input, ifHash: null } : input
}
