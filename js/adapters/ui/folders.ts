// Choosing, adding and revealing folders.

import { readdir, realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, isAbsolute, join, relative, sep } from 'node:path'
import { type MountInfo, type Workspace, WorkspaceError } from 'mountkeep'
import { openOnDesktop } from './desktop.js'
import { mountName } from './mount-name.js'

export interface Listed {
  path: string
  parent: string
  folders: Array<{ name: string; path: string }>
}

const withHome = (typed: string) => typed.replace(/^~(?=$|[/\\])/, () => homedir())

/** The server's own folder means nothing to the person, so a path must be whole. */
function onDisk(typed: string): string {
  const path = withHome(typed.trim())
  if (isAbsolute(path)) return path
  throw new WorkspaceError('invalid_argument', "Give the folder's whole path, or one that starts with ~.")
}

function explain(error: NodeJS.ErrnoException): never {
  throw new WorkspaceError(
    error.code === 'ENOENT' ? 'not_found' : 'io',
    `That folder cannot be listed: ${error.message}`,
  )
}

export async function browse(workspace: Workspace, typed: { path: string }): Promise<Listed> {
  const path = await realpath(onDisk(typed.path || '~')).catch(explain)
  const names = (await foldersInMount(workspace, path)) ?? (await foldersOnDisk(path))
  return { path, parent: dirname(path), folders: names.sort().map((name) => ({ name, path: join(path, name) })) }
}

async function foldersOnDisk(path: string): Promise<string[]> {
  const entries = await readdir(path, { withFileTypes: true }).catch(explain)
  return entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith('.')).map(({ name }) => name)
}

/** Within a mount, only the workspace knows which names may be shown. */
async function foldersInMount(workspace: Workspace, path: string): Promise<string[] | undefined> {
  const roots = await Promise.all(
    workspace
      .getMounts()
      .map(async (mount) => ({ name: mount.name, root: await realpath(mount.path).catch(() => mount.path) })),
  )
  for (const { name, root } of roots.sort((a, b) => b.root.length - a.root.length)) {
    const inside = relative(root, path)
    if (inside.split(sep)[0] === '..' || isAbsolute(inside)) continue
    const { entries } = await workspace.ls(`${name}/${inside.replaceAll(sep, '/')}`, { limit: Infinity })
    return entries.filter(({ type }) => type === 'directory').map((entry) => entry.path.split('/').at(-1) ?? '')
  }
  return undefined
}

export function addFolder(
  workspace: Workspace,
  typed: { path: string; isReadOnly: boolean; exclude: string[] },
): Promise<MountInfo> {
  const path = onDisk(typed.path)
  const mode = typed.isReadOnly ? 'read-only' : 'read-write'
  // To gitignore a leading slash is the mount's root, so a secret named by its path on disk would stay exposed.
  const fromRoot = (line: string) =>
    withHome(line).startsWith(join(path, sep)) ? `/${relative(path, withHome(line)).replaceAll(sep, '/')}` : line
  return workspace.addMount({
    name: mountName(path, workspace.getMounts()),
    path,
    mode,
    exclude: typed.exclude.map(fromRoot),
  })
}

export async function reveal(workspace: Workspace, { name }: { name: string }): Promise<void> {
  const mount = workspace.getMounts().find((each) => each.name === name && each.state === 'available')
  if (!mount) throw new WorkspaceError('mount_unavailable', 'That folder is not available.')
  if (!(await openOnDesktop(mount.path)))
    throw new WorkspaceError('command_not_found', 'No file manager could be started. Copy the path instead.')
}
