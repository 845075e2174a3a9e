export { createHooks, type Hooks, type HookOptions } from './hooks.js'
export { createMcpServer, type McpServerOptions } from './server.js'
export { latestRun } from './turns.js'
