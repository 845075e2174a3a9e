import type { McpSdkServerConfigWithInstance } from '@anthropic-ai/claude-agent-sdk' with { 'resolution-mode': 'import' }
import { type CallToolResult, McpServer, type Tool } from '@modelcontextprotocol/server'
import type { Files, ToolDefinition, ToolResult } from 'mountkeep'
import { type GuidanceOptions, withGuidance } from '../guidance.js'

const { version } = require('../../../package.json') as { version: string }

export interface McpServerOptions extends GuidanceOptions {
  /** The most text that one result gives the model. Default 24,000. */
  maxChars?: number
}

/** The tools of a workspace, run or fork, for one query's `mcpServers`. Pass `tools: []` to turn Claude's own off. */
export function createMcpServer(files: Files, options: McpServerOptions = {}): McpSdkServerConfigWithInstance {
  // Not the SDK's `createSdkMcpServer`, which takes only Zod schemas and would make CommonJS load an ESM-only package.
  const instance = new McpServer({ name: 'mountkeep', version }, { instructions: files.describe() })
  const { server } = instance
  server.registerCapabilities({ tools: {} })
  server.setRequestHandler('tools/list', () => ({ tools: files.tools().map(toTool) }))
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal } }) => {
    const result = await files.callTool(params.name, params.arguments ?? {}, { signal, maxChars: options.maxChars })
    return toResult(await withGuidance(files, result, options))
  })
  // The SDK names the class of MCP's older package. It only calls `connect`, which the two share.
  return { type: 'sdk', name: 'mountkeep', instance: instance as unknown as McpSdkServerConfigWithInstance['instance'] }
}

function toTool({ name, description, inputSchema, readOnly }: ToolDefinition): Tool {
  // Claude would otherwise hide these behind its tool search, and they are all that it has.
  const _meta = { 'anthropic/alwaysLoad': true }
  return { name, description, inputSchema, annotations: { readOnlyHint: readOnly }, _meta }
}

function toResult({ isError, text, image }: ToolResult): CallToolResult {
  const content: CallToolResult['content'] = [{ type: 'text', text }]
  if (image) content.push({ type: 'image', ...image })
  return { isError, content }
}
