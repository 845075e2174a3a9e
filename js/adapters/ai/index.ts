export type { CallPreview, PreviewStore } from '../approvals.js'
export { guidedPrompt } from '../prompt.js'
export { type ApprovalOptions, createToolsWithApproval } from './approval.js'
export { createTools, type ToolOptions, type ToolOutput, type WorkspaceTools } from './tools.js'
