import { type Control, controlFor } from './control.js'
import { toWorkspaceError, withWorkspaceErrors } from './error.js'
import type { Content, ContentMethod, JsonMethod, NativeWorkspace, Payload, RunId, SyncMethod } from './native.js'
import { checkObject, encodeRequest, type Fields } from './request.js'
import { checkRequestSize } from './size.js'

/** Carries one handle's calls to the addon. Handles keep it private, for it could act as any other run. */
export class Channel {
  constructor(
    readonly native: NativeWorkspace,
    readonly run: RunId,
  ) {}

  askNow<Result>(method: SyncMethod): Result {
    return withWorkspaceErrors(() => parse(this.native[method](this.run)))
  }

  readonly largestFile = (): number => this.askNow('largestFile')

  /** `payload` may throw, which rejects the call as any other bad argument does. */
  ask<Result>(method: JsonMethod, positional: Fields = {}, options?: unknown, payload?: () => Payload): Promise<Result> {
    return this.#send(method, positional, options, parse<Result>, payload)
  }

  /** For a result that comes with a file's content. */
  fetch<Result>(
    method: ContentMethod,
    path: string,
    options: unknown,
    decode: (content: Content) => Result,
  ): Promise<Result> {
    return this.#send(method, { path }, options, decode)
  }

  async #send<Raw, Result>(
    method: JsonMethod | ContentMethod,
    positional: Fields,
    givenOptions: unknown,
    decode: (raw: Raw) => Result,
    payload?: () => Payload,
  ): Promise<Result> {
    let control: Control | undefined
    try {
      const options = givenOptions === undefined ? undefined : checkObject(givenOptions, 'options')
      checkRequestSize([positional, options], this.largestFile)
      const request = encodeRequest(positional, options)
      control = options && controlFor(options)
      return decode((await this.native.send(method, this.run, request, payload?.(), control?.call)) as Raw)
    } catch (thrown) {
      throw toWorkspaceError(thrown)
    } finally {
      control?.release()
    }
  }
}

/** A method with no result answers null. */
function parse<Result>(json: string): Result {
  return (JSON.parse(json) ?? undefined) as Result
}

export function bytesOf({ bytes }: Content): Buffer {
  return bytes as Buffer
}

/** A decoder that puts the content back into the result, under `key`. */
export function joinedAs<Result>(key: keyof Result): (content: Content) => Result {
  return ({ json, text, bytes }) => {
    const result = parse<Record<keyof Result, unknown>>(json)
    result[key] = text ?? bytes
    return result as Result
  }
}
