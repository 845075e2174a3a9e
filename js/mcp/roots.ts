// The folders that a client offers, for a server that was given none.

import { statSync } from 'node:fs'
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

/** A root that is no folder on this machine is left out. */
export async function rootFolders(server: Server): Promise<string[]> {
  const { roots } = await server.listRoots()
  const paths = roots.filter(({ uri }) => uri.startsWith('file:')).map(({ uri }) => fileURLToPath(uri))
  return [...new Set(paths)].filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())
}
