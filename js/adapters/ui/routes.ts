// All that the page can ask for. It takes its types from here.

import type { Workspace } from 'mountkeep'
import { apply, preview } from './actions.js'
import { addFolder, browse, reveal } from './folders.js'
import { overview } from './overview.js'
import { discardFork, forkLoss, settle, sides } from './pending.js'
import { changedFiles, fileReview } from './review.js'

type Named = { name: string }

export const routes = {
  overview,
  changedFiles,
  fileReview,
  facts: async (workspace: Workspace, { id, cursor }: { id: string; cursor?: string }) =>
    (await workspace.openRun(id)).facts({ cursor, limit: 10_000 }),

  preview,
  apply,
  uncommit: (workspace: Workspace, { commit, path, branch }: { commit: string; path: string; branch?: string }) =>
    workspace.uncommit(commit, { path, branch }),

  sides,
  settle,
  forkLoss,
  discardFork,

  browse,
  addFolder,
  reveal,
  changeFolder: (workspace: Workspace, { name, label, position }: Named & { label?: string; position?: number }) =>
    workspace.updateMount(name, { label, position }),
  removeFolder: (workspace: Workspace, { name }: Named) => workspace.removeMount(name),
  acceptFolder: async (workspace: Workspace, { name }: Named) =>
    void (await workspace.sync({ path: name, acceptRoot: true })),
}

export type Routes = typeof routes
