// Gets a project ready for `mountkeep hook`, and prints what Claude Code's settings need.

import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type * as Api from '../../index.js'
import { EVENTS } from '../adapters/claude/payload.js'
import { DEFAULT_WAIT_MS, timeoutSeconds } from '../adapters/claude/trouble.js'
import { addon } from '../addon.js'
import { withWorkspaceErrors } from '../error.js'
import { UNWATCHED, Workspace } from '../workspace.js'
import { Refusal, UsageError } from './failure.js'
import { mountFor } from './mount-config.js'
import type { GlobalOptions, RuleFlags } from './options.js'
import { toDiskPath } from './paths.js'
import { hint, stdout, warn } from './printer.js'
import { withProgress } from './progress.js'
import { openStore } from './store.js'
import { mountList, shellWord } from './words.js'

export interface HookFlags extends GlobalOptions, RuleFlags {
  settings?: boolean
  wait: number
  instructions: boolean
}

export async function setUpHooks(folder: string | undefined, flags: HookFlags): Promise<void> {
  const workspace = await openOrCreate(folder, flags)
  try {
    workspace.on('warning', warn)
    // The first snapshot can take longer than a hook may wait.
    await withProgress('Taking in the files', (control) => workspace.sync(control))
    hint(`Claude's turns will be recorded in ${mountList(workspace.getMounts())}.`)
    hint('Add this to .claude/settings.local.json in the project:')
    stdout.json(settingsFor(flags))
  } finally {
    await workspace.close()
  }
}

/** The store that `--store` names, or else the one that the other commands would find from `folder`. */
export function existingStore(folder: string, { store }: GlobalOptions): string | undefined {
  if (store === undefined) return withWorkspaceErrors(() => addon().storesHolding(folder))[0]?.store
  return existsSync(join(toDiskPath(store), 'mountkeep-format')) ? toDiskPath(store) : undefined
}

export function hasRules(flags: RuleFlags): boolean {
  return ['include', 'exclude', 'ignore', 'protect', 'readOnly'].some((rule) => rule in flags)
}

function isMountedAsAsked(workspace: Api.Workspace, path: string, flags: HookFlags): boolean {
  const { mode = 'read-write', include, exclude = [], protect = [], ignore = [] } = mountFor(path, flags, [])
  const real = existsSync(path) && realpathSync.native(path)
  const mount = workspace.getMounts({ rules: true }).find((each) => each.path === real)
  const { rules } = mount ?? {}
  const found = [mount?.mode, mount?.include, rules?.exclude, rules?.protect, rules?.ignore]
  return isDeepStrictEqual(found, [mode, include, exclude, protect, ignore])
}

async function openOrCreate(folder: string | undefined, flags: HookFlags): Promise<Api.Workspace> {
  const path = toDiskPath(folder ?? '.')
  const existing = existingStore(path, flags)
  if (existing !== undefined) {
    // Opening with mounts would replace the store's rules, and a rule passed over in silence could expose a secret.
    const workspace = await openStore(existing)
    const asksForNothing = !hasRules(flags) && (folder === undefined || flags.store === undefined)
    if (asksForNothing || isMountedAsAsked(workspace, path, flags)) return workspace
    await workspace.close()
    throw new Refusal(
      `There is a workspace already, with its store at ${existing}, and it keeps its folders and rules.\n` +
        'To use it, leave them out here. For other rules, name an empty folder with --store.',
    )
  }
  if (folder === undefined && (path === dirname(path) || path === resolve(homedir()))) {
    throw new UsageError(`The current folder is ${path}, which is taken only if you name it. Give the project's folder.`)
  }
  // Claude's own tools follow links, and a project's node_modules may be full of them.
  const mounts = [{ ...mountFor(path, flags, []), followSymlinks: true }]
  const config = { mounts, store: flags.store === undefined ? undefined : toDiskPath(flags.store), [UNWATCHED]: true }
  return Workspace.open(config)
}

function settingsFor({ store, wait, instructions }: HookFlags): object {
  // Whole paths, because this runs twice for each tool call, `npx` is slow, and Claude's PATH may be another.
  const words = [process.execPath, join(__dirname, 'main.js'), 'hook']
  if (store !== undefined) words.push('--store', toDiskPath(store))
  if (wait * 1000 !== DEFAULT_WAIT_MS) words.push('--wait', String(wait))
  if (!instructions) words.push('--no-instructions')
  const hook = { type: 'command', command: words.map(shellWord).join(' '), timeout: timeoutSeconds(wait * 1000) }
  return { hooks: Object.fromEntries(EVENTS.map((event) => [event, [{ hooks: [hook] }]])) }
}
