// How a method's arguments cross to the addon. A plain one must be a string; the functions here mark the others.

import { isUint8Array } from 'node:util/types'
import { checkString, encodeJson, type Fields, invalid } from './request.js'
import { checkContentSize } from './size.js'

class Marked {
  constructor(
    readonly encode: (name: string) => unknown,
    /** What counts towards the size of the call. */
    readonly value?: unknown,
  ) {}
}

export function encodeArguments(positional: Fields): unknown[] {
  return Object.entries(positional).map(([name, value]) =>
    value instanceof Marked ? value.encode(name) : checkString(required(value, name), name),
  )
}

export function optional(value: unknown): Marked {
  return new Marked((name) => (value === undefined || value === null ? undefined : checkString(value, name)), value)
}

export function json(value: unknown): Marked {
  return new Marked((name) => encodeJson(required(value, name), name), value)
}

export function fileText(content: unknown, path: unknown, largestFile: () => number): Marked {
  return new Marked((name) => {
    checkContentSize(content, path, largestFile)
    return checkString(content, name)
  })
}

export function fileBytes(data: unknown, path: unknown, largestFile: () => number): Marked {
  return new Marked((name) => {
    checkContentSize(data, path, largestFile)
    if (!isUint8Array(data)) throw invalid(name, 'must be a Uint8Array or a Buffer. For a string, use write')
    return data
  })
}

export function commandInput(stdin: unknown = ''): Marked {
  return new Marked((name) => {
    if (isUint8Array(stdin)) return stdin
    if (typeof stdin !== 'string') throw invalid(name, 'must be a string or a Uint8Array')
    return Buffer.from(checkString(stdin, name))
  })
}

function required(value: unknown, name: string): unknown {
  if (value === undefined) throw invalid(name, 'is required')
  return value
}
