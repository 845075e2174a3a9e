// Finds the store that a person means, and opens it so that looking changes nothing.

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

function storeHolding(folder: string): string {
  const [best, ...others] = withWorkspaceErrors(() => addon().storesHolding(folder))
  if (!best) {
    throw new Refusal(
      `No workspace holds ${folder}.\n` +
        'One is made when a host, or "mountkeep mcp", first opens a folder.\n' +
        'Go to such a folder, or name the store with --store if the host chose its own.',
    )
  }
  const depth = ({ path }: { path: string }) => path.split('/').length
  const rivals = others.filter((other) => depth(other) === depth(best) && other.store !== best.store)
  if (rivals.length > 0) hint(`Several workspaces hold this folder. Using the one last changed: ${best.store}`)
  for (const { store } of rivals) hint(`For another, add --store ${shellWord(store)}`)
  return best.store
}
