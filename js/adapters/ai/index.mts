export type * from './index.js'
export { createTools, createToolsWithApproval, guidedPrompt } from './index.js'
