// Looking for a text in all that a store holds.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { filesIn } from '../history/support/stage.mjs'
import { git } from '../support/scratch.mjs'

export const TOKEN = 'tok_Zq81xWv7Lm'
export const MASK = '*'.repeat(TOKEN.length)

/** The store's files that have `text` in their name or bytes, and each line of its objects that has it. */
export function traces(store, text = TOKEN) {
  const files = filesIn(store).filter((name) => name.includes(text) || fs.readFileSync(join(store, name)).includes(text))
  const objects = git(store, 'cat-file', '--batch-all-objects', '--batch')
  return [...files, ...objects.split('\n').filter((line) => line.includes(text))]
}
