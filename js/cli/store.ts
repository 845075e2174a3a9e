// Finds the store that a person means, and opens it so that looking changes nothing.

import { existsSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import type * as Api from '../../index.js'
import { addon } from '../addon.js'
import { withWorkspaceErrors, WorkspaceError } from '../error.js'
import { UNWATCHED, Workspace } from '../workspace.js'
import { Refusal } from './failure.js'
import { hint } from './printer.js'
import { shellWord } from './words.js'

export async function openStore(store = storeHolding(process.cwd())): Promise<Api.Workspace> {
  // Keeping to the budget is the host's job: a person who came to get something back must not lose a version by it.
  const config = { store, maxStoreBytes: Number.MAX_SAFE_INTEGER, [UNWATCHED]: true }
  try {
    return await Workspace.open(config)
  } catch (error) {
    if (!(error instanceof WorkspaceError && error.message.startsWith('There is no store'))) throw error
    throw new Refusal(
      `There is no store at "${store}". --store takes the folder of a history, not one that is mounted.`,
    )
  }
}

/** Opening with mounts replaces the rules that a store remembers, so one that is in use is refused. */
export async function openNewStore(config: Api.WorkspaceConfig): Promise<Api.Workspace> {
  for (const store of storesAlreadyFor(config)) {
    const existing = await openStore(store)
    const { versions } = await existing.log({ limit: 1 }).finally(() => existing.close())
    // A first pull that failed leaves an empty store, and can be tried again.
    if (versions.length === 0) continue
    throw new Refusal(
      `There is a workspace already, with its store at ${store}.\n` +
        'To pull into that one, leave out --into and --config. For another, name an empty folder with --store.',
    )
  }
  for (const { path } of config.mounts ?? []) mkdirSync(path, { recursive: true })
  const unwatched = { ...config, [UNWATCHED]: true }
  return Workspace.open(unwatched)
}

function storesAlreadyFor({ store, mounts = [] }: Api.WorkspaceConfig): string[] {
  if (store !== undefined) return existsSync(join(store, 'mountkeep-format')) ? [store] : []
  // `path` is the folder's workspace path, which is a mount's name alone for its root.
  const holders = (folder: string) =>
    withWorkspaceErrors(() => addon().storesHolding(folder)).filter(({ path }) => !path.includes('/'))
  const folders = mounts.map(({ path }) => path).filter((path) => existsSync(path))
  return folders.flatMap((folder) => holders(realpathSync.native(folder))).map((holder) => holder.store)
}

function storeHolding(folder: string): string {
  const [best, ...others] = withWorkspaceErrors(() => addon().storesHolding(folder))
  if (!best) {
    throw new Refusal(
      `No workspace holds ${folder}.\n` +
        'One is made when a host, or "mountkeep mcp", first opens a folder, or by "mountkeep pull --into".\n' +
        'Go to such a folder, or name the store with --store if the host chose its own.',
    )
  }
  const depth = ({ path }: { path: string }) => path.split('/').length
  const rivals = others.filter((other) => depth(other) === depth(best) && other.store !== best.store)
  if (rivals.length > 0) hint(`Several workspaces hold this folder. Using the one last changed: ${best.store}`)
  for (const { store } of rivals) hint(`For another, add --store ${shellWord(store)}`)
  return best.store
}
