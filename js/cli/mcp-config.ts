// The workspace that `mountkeep mcp` serves, from its flags or from a file.

import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import type * as Api from '../../index.js'
import { GUEST } from '../workspace.js'
import { readConfig } from './config-file.js'
import { UsageError } from './failure.js'
import { mountFor } from './mount-config.js'
import type { GlobalOptions, RuleFlags } from './options.js'
import { toDiskPath } from './paths.js'

export interface McpFlags extends GlobalOptions, RuleFlags {
  config?: string
  readOnlyFolder?: string[]
  allow?: string[]
  deny?: string[]
  network?: boolean
  preset?: 'coding'
  allowHost?: string[]
}

/** What `exec` would refuse or read as more than text: operators, wildcards, quoting, comments and `NAME=`. */
const SHELL_SYNTAX = /[|&;<>()`$*?'"\n]|\\(?=\s)|(?<=^|\s)[#~]|(?<=^\s*)[A-Za-z_]\w*=/

/** Checks the flags at once. The client's roots come later, and count only if no folder is named. */
export function mcpConfig(folders: string[], flags: McpFlags): (roots: string[]) => Api.WorkspaceConfig {
  const { config: file, store, include, exclude, protect, ignore, readOnly, readOnlyFolder } = flags
  const hasRules = [include, exclude, protect, ignore, readOnly].some(Boolean)
  const hasFolders = folders.length > 0 || readOnlyFolder !== undefined
  const chosenStore: { store?: string } = store === undefined ? {} : { store: toDiskPath(store) }

  if (file !== undefined) {
    // A rule that was passed over in silence could expose a secret.
    if (hasFolders || hasRules || flags.allow || flags.deny || flags.network || flags.preset || flags.allowHost) {
      throw new UsageError('--config describes the whole workspace. Put the folders and rules in that file.')
    }
    const config = { ...readConfig(toDiskPath(file)), ...chosenStore }
    return () => config
  }
  const commands = policyFrom(flags)
  if (chosenStore.store !== undefined && !hasFolders) {
    if (!existsSync(chosenStore.store))
      throw new UsageError(`There is no store at ${chosenStore.store} yet. Name the folders to serve.`)
    if (hasRules)
      throw new UsageError("--store alone serves that store's mounts as they were. Name folders to give them rules.")
    return () => ({ ...chosenStore, commands })
  }
  return (roots) => {
    const mounts: Api.MountConfig[] = []
    const add = (folder: string, rules: RuleFlags) => mounts.push(mountFor(folder, rules, mounts))
    for (const folder of hasFolders ? folders : roots) add(folder, flags)
    for (const folder of readOnlyFolder ?? []) add(folder, { ...flags, readOnly: true })
    if (mounts.length === 0) add(currentFolder(), flags)
    return { mounts, ...chosenStore, commands, [GUEST]: true }
  }
}

function policyFrom({ preset, allow, deny, network, allowHost }: McpFlags): Api.CommandPolicy | undefined {
  if (network && allowHost) throw new UsageError('--network grants every host. Give either that or --allow-host.')
  if (allow || preset) {
    return {
      preset,
      allow: allow ? prefixes('--allow', allow) : 'any',
      deny: deny && prefixes('--deny', deny),
      network: allowHost ? { allow: allowHost } : network,
    }
  }
  if (deny || network || allowHost)
    throw new UsageError('--deny, --allow-host and --network need --allow or --preset: without one, no command runs.')
  return undefined
}

/** Taken as words, shell syntax would make a rule that never matches, and a `--deny` that refuses nothing. */
function prefixes(flag: string, commands: string[]): string[][] {
  return commands.map((command) => {
    const [syntax] = SHELL_SYNTAX.exec(command) ?? []
    if (syntax === undefined) return command.split(/\s+/).filter(Boolean)
    throw new UsageError(
      `${flag} takes the plain words that a command starts with, and ${JSON.stringify(syntax)} is shell syntax.\n` +
        `Any arguments may follow those words. Give each stage of a pipeline its own ${flag}.\n` +
        'For a word with spaces or such characters, list it under "commands" in a --config file.',
    )
  })
}

/** Desktop clients start their servers in the root or the home folder, which nobody means to hand over. */
function currentFolder(): string {
  const folder = process.cwd()
  if (folder !== dirname(folder) && folder !== resolve(homedir())) return folder
  throw new UsageError(
    `The current folder is ${folder}, which is served only if you name it. Give the folders to serve.`,
  )
}
