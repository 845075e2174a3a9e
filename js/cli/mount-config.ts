import { isAbsolute, sep } from 'node:path'
import type * as Api from '../../index.js'
import { mountName } from '../adapters/ui/mount-name.js'
import { UsageError } from './failure.js'
import type { RuleFlags } from './options.js'
import { toDiskPath } from './paths.js'

export function mountFor(folder: string, flags: RuleFlags, others: Array<{ name: string }>): Api.MountConfig {
  const path = toDiskPath(folder)
  for (const flag of ['exclude', 'protect'] as const) flags[flag]?.forEach((it) => refusePathOnDisk(flag, it, path))
  return {
    name: mountName(path, others),
    path,
    mode: flags.readOnly ? 'read-only' : undefined,
    include: flags.include?.map(includeEntry),
    exclude: flags.exclude,
    protect: flags.protect,
    ignore: flags.ignore,
  }
}

/** A flag cannot say `{ glob }`, so any pattern beyond `name`, `*.ext` and `dir/**` says it. */
function includeEntry(pattern: string): string | { glob: string } {
  if (/^((\*\.)?[^*?{/]*|[^*?{]+\/\*\*)$/.test(pattern)) return pattern
  return { glob: pattern.includes('/') ? pattern : `**/${pattern}` }
}

/** To gitignore a leading slash is the mount's root, so a secret named by its path on disk would stay exposed. */
function refusePathOnDisk(flag: string, pattern: string, folder: string): void {
  if (!isAbsolute(pattern) && !pattern.startsWith('~/')) return
  const onDisk = toDiskPath(pattern)
  if (!onDisk.startsWith(folder + sep)) return
  const fromRoot = onDisk.slice(folder.length).replaceAll(sep, '/')
  throw new UsageError(`--${flag} takes a pattern from the folder's root, not a path on disk. Write "${fromRoot}".`)
}
