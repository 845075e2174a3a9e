// The folders that a client offers, for a server that was given none.

import { realpathSync, statSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import type { Server } from '@modelcontextprotocol/server'

/** Looks at the handshake and puts it back, since the answer to it depends on who names the folders. */
export async function offersRoots(input: Readable): Promise<boolean> {
  let start = Buffer.alloc(0)
  for await (const chunk of input.iterator({ destroyOnReturn: false })) {
    start = Buffer.concat([start, chunk as Buffer])
    if (!start.includes('\n')) continue
    input.unshift(start)
    break
  }
  try {
    const { params } = JSON.parse(start.toString().split('\n', 1).join()) as { params: { capabilities: object } }
    return 'roots' in params.capabilities
  } catch {
    return false
  }
}

/** A root that is no folder on this machine is left out, and so is a second name for a folder. */
export async function rootFolders(server: Server): Promise<string[]> {
  const { roots } = await server.listRoots()
  const folders = roots.flatMap(({ uri }) => folderAt(uri) ?? [])
  return folders.filter(({ real }, at) => folders.findIndex((it) => it.real === real) === at).map(({ path }) => path)
}

function folderAt(uri: string): { path: string; real: string } | undefined {
  try {
    const path = fileURLToPath(uri)
    return statSync(path).isDirectory() ? { path, real: realpathSync.native(path) } : undefined
  } catch {
    return undefined
  }
}
