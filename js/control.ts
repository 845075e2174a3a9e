import type * as Api from '../index.js'
import { addon } from './addon.js'
import { WorkspaceError } from './error.js'
import type { NativeControl } from './native.js'
import { notify } from './notify.js'
import { checkFunction, invalid } from './request.js'

/** Ties one call's `signal` and `onProgress` to the addon, until it is released. `onOutput` goes on for a job. */
export interface Control {
  native: NativeControl
  release(): void
}

export function controlFor(options: Api.Abortable & Api.Progress & Api.Streaming): Control | undefined {
  const { signal, onProgress, onOutput } = options
  if (signal === undefined && onProgress === undefined && onOutput === undefined) return undefined
  if (onOutput !== undefined) checkFunction(onOutput, 'onOutput')
  if (onProgress !== undefined) checkFunction(onProgress, 'onProgress')
  if (signal !== undefined && !isSignal(signal)) throw invalid('signal', 'must be an AbortSignal')
  if (signal?.aborted) {
    throw new WorkspaceError('aborted', 'The call was aborted before it began.', { cause: signal.reason })
  }

  // The word that there are reports can arrive after the result, so the last ones are fetched on release.
  let listener = onProgress
  const report = () => {
    if (!listener) return
    for (const { done, total } of JSON.parse(native.takeReports()) as Array<{ done: number; total: number | null }>) {
      notify(listener, total === null ? { done } : { done, total })
    }
  }
  const output = onOutput && ((chunk: string, stream: string) => notify(onOutput, chunk, stream as 'stdout' | 'stderr'))
  const native = new (addon().Control)(onProgress && report, output)
  const abort = () => native.abort()
  signal?.addEventListener('abort', abort)
  return {
    native,
    release() {
      report()
      listener = undefined
      signal?.removeEventListener('abort', abort)
    },
  }
}

// By shape, so that a polyfill's or another realm's signal serves too.
function isSignal(value: Partial<AbortSignal> | null): boolean {
  return typeof value?.aborted === 'boolean' && !!value.addEventListener && !!value.removeEventListener
}
