import { CLIENT_INFO_META_KEY, Server, type ServerContext } from '@modelcontextprotocol/server'
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import type * as Api from '../../index.js'
import { withGuidance } from '../adapters/guidance.js'
import { Folders } from './folders.js'
import { reportProgress, withBoundedWait } from './patience.js'
import { rootFolders } from './roots.js'
import { toMcpResult, toMcpTool } from './tools.js'

export interface ServeOptions {
  version: string
  /** Whether the folders are the client's roots, which can only be asked for after the handshake. */
  takesRoots: boolean
  open(roots: string[]): Promise<Api.Workspace>
  /** Whether commands can reach beyond this machine. */
  hasNetwork: boolean
  onError(error: Error): void
}

const ON_ROOTS = 'These tools work on your roots. A path starts with the name of its root, and `ls` lists those.'

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** Room for a file of the default `maxFileSize` once JSON has escaped it. A longer message ends the connection. */
const MAX_MESSAGE_BYTES = 64 << 20

/** Serves one client on standard input and output, until it leaves or the process is told to stop. */
export async function serve(options: ServeOptions): Promise<void> {
  const folders = new Folders(options.open)
  const instructions = options.takesRoots ? ON_ROOTS : (await folders.served(async () => [])).workspace.describe()
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES })
  const makeServer = () => createServer(folders, instructions, options)
  const connection = serveStdio(makeServer, { transport, onerror: options.onError })
  await new Promise<void>((resolve) => {
    const sdkOnClose = transport.onclose
    transport.onclose = () => {
      sdkOnClose?.()
      resolve()
    }
    for (const signal of STOP_SIGNALS) process.once(signal, () => resolve())
  })
  // Closing first aborts the calls under way, so that ending the run does not wait for them.
  await connection.close()
  await folders.close()
}

/** The low-level server, because the tools come with their own schemas and check their own input. */
function createServer(folders: Folders, instructions: string, options: ServeOptions): Server {
  const { version, takesRoots, hasNetwork, onError } = options
  const server = new Server(
    { name: 'mountkeep', version },
    { capabilities: { tools: { listChanged: true } }, instructions },
  )
  const served = () => folders.served(() => rootFolders(server))
  const described = new WeakSet<Api.Run>()

  server.setRequestHandler('tools/list', async () => ({
    tools: (await served()).workspace.tools({ forRun: true }).map((tool) => toMcpTool(tool, hasNetwork)),
  }))
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const stopReporting = reportProgress(context, onError)
    try {
      const run = await (await served()).run(clientName(server, context))
      const input = withBoundedWait(params.arguments ?? {})
      const result = await withGuidance(run, await run.callTool(params.name, input, { signal: context.mcpReq.signal }))
      if (takesRoots && !described.has(run)) result.text += `\n\n${run.describe()}`
      described.add(run)
      return toMcpResult(result)
    } finally {
      stopReporting()
    }
  })
  if (takesRoots)
    server.setNotificationHandler('notifications/roots/list_changed', () => folders.forget().catch(onError))
  // Which tools are offered, and what their descriptions say, follows the mounts.
  folders.onChange = () => void server.sendToolListChanged().catch(onError)
  server.onerror = onError
  return server
}

/** Newer protocol revisions name the client in each request, and older ones in the handshake. */
function clientName(server: Server, { mcpReq }: ServerContext): string | undefined {
  const envelope = mcpReq.envelope as Record<string, { name?: string } | undefined> | undefined
  return (envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion())?.name?.toWellFormed()
}
