// The subpath exports, as a host meets them under each module system.

import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { PACKAGE, scratch } from '../support/scratch.mjs'

const HOST = `
  import { Workspace as MastraWorkspace, FileNotFoundError } from '@mastra/core/workspace'
  import type { Options } from '@anthropic-ai/claude-agent-sdk' with { 'resolution-mode': 'import' }
  import { Agent } from '@openai/agents'
  import { generateText } from 'ai'
  import { createDeepAgent } from 'deepagents'
  import { type Fork, type Run, Workspace } from 'mountkeep'
  import { type CallPreview, createTools, createToolsWithApproval } from 'mountkeep/ai'
  import { createHooks, createMcpServer } from 'mountkeep/claude'
  import { createBackend, createMiddleware } from 'mountkeep/deepagents'
  import { createTools as openaiTools } from 'mountkeep/openai'
  import { createFilesystem, createSandbox } from 'mountkeep/mastra'

  export function onlyTypeChecked(files: Workspace | Run | Fork, workspace: Workspace) {
    const previews = new Map<string, CallPreview>()
    void generateText({ model: 'any', prompt: '', tools: createTools(files) })
    void generateText({ model: 'any', prompt: '', ...createToolsWithApproval(files, { previews }) })
    void new MastraWorkspace({ filesystem: createFilesystem(files), sandbox: createSandbox(files) })
    void createDeepAgent({ backend: createBackend(files), middleware: [createMiddleware(files)] })
    void new Agent({ name: 'any', tools: openaiTools(files) })
    void ({ hooks: createHooks(workspace), mcpServers: { files: createMcpServer(files) } } satisfies Options)
    // @ts-expect-error A path is no handle.
    createTools('work')
  }

  void Workspace.open({ store: 'store', mounts: [{ name: 'work', path: 'work' }] }).then(async (workspace) => {
    const missing = await createFilesystem(workspace).stat('/work/absent').catch((error: unknown) => error)
    const { content } = await createBackend(workspace).read('/work/a.txt')
    console.log(missing instanceof FileNotFoundError, content, 'read' in createTools(workspace))
    await workspace.close()
  })`

function node(cwd, ...args) {
  const env = { ...process.env, MASTRA_TELEMETRY_DISABLED: '1', NODE_NO_WARNINGS: '1' }
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' })
  return { status, output: (stdout + stderr).trim() }
}

test("ESM and CommonJS hosts compile, run, and get their own copy of Mastra's error classes", () => {
  const installed = ['@anthropic-ai', '@mastra', '@openai', '@types', 'ai', 'deepagents'].map((name) => [
    `node_modules/${name}`,
    { link: join(PACKAGE, 'node_modules', name) },
  ])
  const compilerOptions = { strict: true, module: 'node20', skipLibCheck: true, types: ['node'] }
  const host = scratch({
    ...Object.fromEntries(installed),
    'node_modules/mountkeep': { link: PACKAGE },
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['host.mts', 'host.cts'] }),
    'host.mts': HOST,
    'host.cts': HOST,
    'work/a.txt': 'text',
  })
  expect(node(host, join(PACKAGE, 'node_modules/typescript/bin/tsc'))).toEqual({ status: 0, output: '' })
  for (const file of ['host.mjs', 'host.cjs']) expect(node(host, file)).toEqual({ status: 0, output: 'true text true' })
})

test('the core loads no framework', () => {
  const script = `require('mountkeep')
    Object.keys(require.cache).filter((file) => /@anthropic-ai|@openai|@mastra|deepagents|[/]ai[/]/.test(file))`
  expect(node(PACKAGE, '--print', script)).toEqual({ status: 0, output: '[]' })
})
