/**
 * A long list of `changes` comes from the core as the bytes of its JSON. Parsing those holds the event loop, so it
 * waits until the caller first reads the list.
 */
export function withDeferredChanges<Result>(result: Result): Result {
  const json = (result as { changes?: unknown } | null | undefined)?.changes
  if (!Buffer.isBuffer(json)) return result
  let read = (): unknown => keep(JSON.parse(json.toString()))
  const keep = (changes: unknown): unknown => {
    read = () => changes
    return changes
  }
  return Object.defineProperty(result, 'changes', { get: () => read(), set: keep })
}
