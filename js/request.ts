// Writes arguments as JSON. Rust checks types and keys; this refuses only what JSON.stringify would hide from it,
// such as a Map that becomes {} and so guards nothing.

import type * as Api from '../index.js'
import { WorkspaceError } from './error.js'

export type Fields = Record<string, unknown>

/** Deeper than any valid request, so it also ends a cycle. */
const MAX_DEPTH = 32
const MAX_SHOWN_KEY = 80

const STAYING_KEYS = new Set(['signal', 'onProgress', 'onOutput'])
const PATH_KEYS = new Set(['path', 'from', 'to', 'only', 'cwd', 'stdoutTo'])
const CONTENT_KEYS = new Set(['content', 'newString'])
const KEYED_BY_PATH = new Set(['ifHashes', 'resolutions'])

/** Leaves out the options that stay in JavaScript. */
export function encodeOptions(options: Fields, positional: Fields): string {
  const members = []
  for (const key of Object.keys(options)) {
    const value = options[key]
    if (value === undefined || STAYING_KEYS.has(key)) continue
    if (Object.hasOwn(positional, key)) throw invalid(key, 'is an argument of this method, not one of its options')
    members.push(encodeMember(key, value, 'options', 0))
  }
  return `{${members.join(',')}}`
}

export function encodeJson(value: unknown, name: string): string {
  return encode(value, name, 1)
}

export function encodeConfig(config: unknown): string {
  try {
    return encode(checkObject(config, 'config'), 'config', 0)
  } catch (error) {
    throw error instanceof WorkspaceError ? new WorkspaceError('invalid_config', error.message) : error
  }
}

export function checkObject(value: unknown, key: string): Fields {
  if (!isPlainObject(value)) throw invalid(key, `must be a plain object, not ${kindOf(value)}`)
  return value
}

/** Node-API would silently turn a lone surrogate into U+FFFD, which is another name or another text. */
export function checkString(value: unknown, key: string): string {
  if (typeof value !== 'string') throw invalid(key, `must be a string, not ${kindOf(value)}`)
  if (value.isWellFormed()) return value
  if (PATH_KEYS.has(key)) throw loneSurrogate(key, 'invalid_path')
  throw loneSurrogate(key, CONTENT_KEYS.has(key) ? 'unencodable' : 'invalid_argument')
}

export function checkFunction(value: unknown, key: string): void {
  if (typeof value !== 'function') throw invalid(key, `must be a function, not ${kindOf(value)}`)
}

export function invalid(key: string, fault: string, code: Api.ErrorCode = 'invalid_argument'): WorkspaceError {
  return new WorkspaceError(code, `\`${key.slice(0, MAX_SHOWN_KEY).toWellFormed()}\` ${fault}.`)
}

function encode(value: unknown, key: string, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(checkString(value, key))
  if (value === Infinity || value === -Infinity) return String(Math.sign(value) * Number.MAX_SAFE_INTEGER)
  if (value === null || typeof value === 'boolean' || Number.isFinite(value)) return String(value)
  if (depth > MAX_DEPTH) throw invalid(key, 'contains itself or is nested too deeply')
  if (Array.isArray(value)) return `[${Array.from(value, (item) => encode(item, key, depth + 1)).join(',')}]`
  if (isPlainObject(value)) return `{${encodeMembers(value, key, depth).join(',')}}`
  throw invalid(key, `cannot be or hold ${kindOf(value)}. Use strings, numbers, booleans, arrays and plain objects`)
}

function encodeMembers(fields: Fields, parent: string, depth: number): string[] {
  const members = []
  for (const key of Object.keys(fields)) {
    const value = fields[key]
    if (value !== undefined) members.push(encodeMember(key, value, parent, depth))
  }
  return members
}

function encodeMember(key: string, value: unknown, parent: string, depth: number): string {
  if (!key.isWellFormed()) throw loneSurrogate(parent, KEYED_BY_PATH.has(parent) ? 'invalid_path' : 'invalid_argument')
  return `${JSON.stringify(key)}:${encode(value, parent === 'resolutions' ? 'content' : key, depth + 1)}`
}

function loneSurrogate(key: string, code: Api.ErrorCode): WorkspaceError {
  return invalid(key, 'holds a lone surrogate, which is half of a character. Complete it or remove it', code)
}

// Not compared with Object.prototype: an object from a vm context, as under Jest, has another.
function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== 'object' || value === null) return false
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}

function kindOf(value: unknown): string {
  if (value === null || value === undefined || Number.isNaN(value)) return String(value)
  if (typeof value !== 'object') return `a ${typeof value}`
  return `an instance of ${value.constructor?.name ?? 'Object'}`
}
