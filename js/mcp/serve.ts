import { CLIENT_INFO_META_KEY, Server, type ServerContext } from '@modelcontextprotocol/server'
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import type * as Api from '../../index.js'
import { ConnectionRun } from './connection-run.js'
import { reportProgress, withBoundedWait } from './patience.js'
import { toMcpResult, toMcpTool } from './tools.js'

export interface ServeOptions {
  version: string
  /** Whether commands can reach beyond this machine. */
  hasNetwork: boolean
  onError(error: Error): void
}

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** Room for a file of the default `maxFileSize` once JSON has escaped it. A longer message ends the connection. */
const MAX_MESSAGE_BYTES = 64 << 20

/** Serves one client on standard input and output, until it leaves or the process is told to stop. */
export async function serve(workspace: Api.Workspace, options: ServeOptions): Promise<void> {
  const run = new ConnectionRun(workspace)
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES })
  const connection = serveStdio(() => createServer(workspace, run, options), { transport, onerror: options.onError })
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
  await run.end()
}

/** The low-level server, because the tools come with their own schemas and check their own input. */
function createServer(
  workspace: Api.Workspace,
  run: ConnectionRun,
  { version, hasNetwork, onError }: ServeOptions,
): Server {
  const server = new Server(
    { name: 'mountkeep', version },
    { capabilities: { tools: { listChanged: true } }, instructions: workspace.describe() },
  )
  const runFor = (context: ServerContext) => run.get(clientName(server, context))

  server.setRequestHandler('tools/list', async (_request, context) => ({
    tools: (await runFor(context)).tools().map((tool) => toMcpTool(tool, hasNetwork)),
  }))
  server.setRequestHandler('tools/call', async ({ params }, context) => {
    const { signal } = context.mcpReq
    const stopReporting = reportProgress(context, onError)
    try {
      const input = withBoundedWait(params.arguments ?? {})
      return toMcpResult(await (await runFor(context)).callTool(params.name, input, { signal }))
    } finally {
      stopReporting()
    }
  })
  // Which tools are offered, and what their descriptions say, follows the mounts.
  server.onclose = workspace.on('mount', () => void server.sendToolListChanged().catch(onError))
  server.onerror = onError
  return server
}

/** Newer protocol revisions name the client in each request, and older ones in the handshake. */
function clientName(server: Server, { mcpReq }: ServerContext): string | undefined {
  const envelope = mcpReq.envelope as Record<string, { name?: string } | undefined> | undefined
  return (envelope?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion())?.name?.toWellFormed()
}
