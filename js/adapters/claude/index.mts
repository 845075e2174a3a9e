export type * from './index.js'
export { createHooks, createMcpServer, latestRun } from './index.js'
