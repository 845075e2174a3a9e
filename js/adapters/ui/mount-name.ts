import { basename } from 'node:path'

const RESERVED_NAME = '_scratch'

/** After its folder, with a number where one of `others` has that name. */
export function mountName(path: string, others: Array<{ name: string }>): string {
  const unaccented = basename(path).normalize('NFD').replace(/\p{M}/gu, '')
  const stem = unaccented.replace(/[^\w.-]+/g, '-').replace(/^[.-]+|[.-]+$/g, '') || 'folder'
  const taken = new Set([RESERVED_NAME, ...others.map(({ name }) => name)])
  let name = stem
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`
  return name
}
