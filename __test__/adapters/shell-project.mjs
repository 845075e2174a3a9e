// The project of project.mjs, in a workspace whose policy has a shell.

import { open, scratch } from '../support/scratch.mjs'
import { FILES } from './project.mjs'

/** The secret lies in a second, read-only mount, since Landlock cannot hide it in a writable one. */
export async function openWithShell(files = {}, commands = {}) {
  const dir = scratch({ 'a.txt': FILES['a.txt'], ...files })
  const config = scratch({ '.env': FILES['.env'], 'public.txt': 'public\n' })
  const mounts = [
    { name: 'work', path: dir, watch: 'never' },
    { name: 'config', path: config, watch: 'never', mode: 'read-only', exclude: ['.env'] },
  ]
  return { dir, config, ws: await open({ mounts, commands: { allow: 'any', shell: true, ...commands } }) }
}

export const GUIDED = { 'AGENTS.md': 'Root rule.\n', 'sub/CLAUDE.md': 'Sub rule.\n', 'sub/b.txt': 'old\n' }

export function countOf(text, part) {
  return text.split(part).length - 1
}
