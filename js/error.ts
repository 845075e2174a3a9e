import type * as Api from '../index.js'

export interface ErrorDetails {
  path?: string
  mount?: string
  usePath?: string
  problems?: Api.Problem[]
  cause?: unknown
}

/** Every failure. Branch on `code`; the message, which names the cause and the way on, is for people and models. */
export class WorkspaceError extends Error {
  declare readonly code: Api.ErrorCode
  /** The path that the failure is about. */
  declare readonly path?: string
  declare readonly mount?: string
  /** The path that would work, where one is known: always with `other_mount`. */
  declare readonly usePath?: string
  /** From `editMany` and `applyPatch`: every problem, not just the first. */
  declare readonly problems?: Api.Problem[]

  static {
    this.prototype.name = 'WorkspaceError'
  }

  constructor(code: Api.ErrorCode, message: string, details: ErrorDetails = {}) {
    const { cause, ...fields } = details
    super(message, cause === undefined ? undefined : { cause })
    Object.assign(this, { code }, fields)
  }
}

/** Call it in the `catch` of the outermost wrapper function: the stack starts there, so it has room for the host's. */
export function toWorkspaceError(thrown: unknown): WorkspaceError {
  const error = recognise(thrown) ?? new WorkspaceError('internal', messageOf(thrown), { cause: thrown })
  Error.captureStackTrace(error, toWorkspaceError)
  return error
}

/** Runs a synchronous native call. */
export function withWorkspaceErrors<Result>(call: () => Result): Result {
  try {
    return call()
  } catch (thrown) {
    throw toWorkspaceError(thrown)
  }
}

/** Never throws, although host code may throw a value that cannot be printed. */
export function messageOf(thrown: unknown): string {
  try {
    return String(thrown instanceof Error ? thrown.message : thrown).toWellFormed()
  } catch {
    return 'An unprintable value was thrown.'
  }
}

/** The addon's errors have our codes. Those of Node-API itself are named like `InvalidArg`, and Node's like `ERR_X`. */
function recognise(thrown: unknown): WorkspaceError | undefined {
  try {
    if (thrown instanceof WorkspaceError) return thrown
    const { code, ...details } = thrown as ErrorDetails & { code: Api.ErrorCode }
    const isOurs = typeof code === 'string' && /^[a-z_]+$/.test(code)
    return isOurs ? new WorkspaceError(code, (thrown as Error).message, details) : undefined
  } catch {
    return undefined
  }
}

/** Disposing what is closed already is no failure. */
export async function unlessClosed(disposal: Promise<unknown>): Promise<void> {
  try {
    await disposal
  } catch (error) {
    if (!(error instanceof WorkspaceError && error.code === 'closed')) throw error
  }
}
