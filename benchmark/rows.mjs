// A text file that changes one line at a time, the same way in every run.

import { createHash } from 'node:crypto'

/** @param {number} number */
const digest = (number) => createHash('sha1').update(`${number}`).digest()

/** @param {number} number */
const row = (number) => `${`${number}`.padStart(8, '0')},${digest(number).toString('hex')}\n`

/** @param {number} bytes */
export function tableOfRows(bytes) {
  const rows = Array.from({ length: Math.round(bytes / row(0).length) }, (_, number) => row(number))
  let next = rows.length
  return {
    withOneRowChanged() {
      rows[digest(-next).readUInt32BE() % rows.length] = row(next++)
      return rows.join('')
    },
  }
}
