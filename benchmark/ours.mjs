// Opens the workspace that the cases measure.

import { join } from 'node:path'
import { Workspace } from 'mountkeep'

/**
 * @typedef {Pick<import('mountkeep').WorkspaceConfig, 'durability' | 'commands' | 'spareForks'>
 *   & Pick<import('mountkeep').MountConfig, 'maxFileSize' | 'include' | 'exclude'>} Changes
 */

/** Git and mountkeep both distrust the stat data of a file that has only just been written. */
export const SETTLE_MS = 2500

export const MOUNT = 'tree'

/** @param {string} file */
export const inMount = (file) => `${MOUNT}/${file}`

/** @param {string} path */
export const withoutMount = (path) => path.slice(MOUNT.length + 1)

/**
 * The README's configuration but for `changes`, after a first sync.
 * @param {import('./case.js').Setting} setting
 * @param {Changes} [changes]
 */
export async function openSynced({ root, scratch }, { durability, commands, spareForks, ...mount } = {}) {
  const mounts = [{ name: MOUNT, path: root, exclude: ['.env'], ...mount }]
  const workspace = await Workspace.open({ mounts, store: join(scratch, 'store'), durability, commands, spareForks })
  await workspace.sync()
  return workspace
}
