import { readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type * as Api from '../../index.js'
import { messageOf } from '../error.js'
import { Refusal } from './failure.js'
import { toDiskPath } from './paths.js'

/** Anchors the file's paths at its own folder. `Workspace.open` judges all the rest. */
export function readConfig(file: string): Api.WorkspaceConfig {
  const isPath = (key: string) => ['path', 'store', 'forkDirectory'].includes(key)
  const anchor = (value: unknown) => (typeof value === 'string' && value ? toDiskPath(value, dirname(file)) : value)
  const revive = (key: string, value: unknown) => {
    if (['readable', 'writable', 'hide'].includes(key) && Array.isArray(value)) return value.map(anchor)
    return isPath(key) ? anchor(value) : value
  }
  let config: unknown
  try {
    config = JSON.parse(readFileSync(file, 'utf8').replace(/^\uFEFF/, ''), revive)
  } catch (error) {
    throw new Refusal(`${file} cannot be read as JSON: ${messageOf(error)}`)
  }
  if (typeof config === 'object' && config !== null && !Array.isArray(config)) return config
  throw new Refusal(`${file} must hold an object, such as { "mounts": [{ "name": "app", "path": "." }] }.`)
}
