// What each of Claude's own tools can do to files.

import type { ToolCall } from './payload.js'

export type PathUse = 'read' | 'search' | 'write'
export type Reach = { use: PathUse; path: string } | { use: 'nothing' | 'anything' }

const PATH_TOOLS = new Map<string, { use: PathUse; key: string }>([
  ['Read', { use: 'read', key: 'file_path' }],
  ['Glob', { use: 'search', key: 'path' }],
  ['Grep', { use: 'search', key: 'path' }],
  ['Write', { use: 'write', key: 'file_path' }],
  ['Edit', { use: 'write', key: 'file_path' }],
  ['MultiEdit', { use: 'write', key: 'file_path' }],
  ['NotebookEdit', { use: 'write', key: 'notebook_path' }],
])

/** Many of these wait a long time, and a person's saves meanwhile must stay theirs. */
const CHANGE_NOTHING = new Set(
  [
    // Each call of a subagent has hooks of its own.
    ['Agent', 'Task', 'Workflow', 'SendMessage', 'Skill', 'ToolSearch', 'StructuredOutput'],
    ['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'PushNotification', 'ReadNotifications', 'ReportFindings'],
    ['TodoWrite', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate', 'TaskOutput', 'TaskStop'],
    ['CronList', 'ScheduleWakeup', 'WebFetch', 'WebSearch', 'LSP'],
    ['ListMcpResourcesTool', 'ReadMcpResourceTool', 'ReadMcpResourceDirTool'],
  ].flat(),
)

/** A tool that is not known here, such as an MCP server's, may change any file, as Bash may. */
export function reachOf({ name, input }: ToolCall): Reach {
  const tool = PATH_TOOLS.get(name)
  if (tool) {
    const path = input[tool.key]
    return typeof path === 'string' ? { use: tool.use, path } : { use: 'nothing' }
  }
  const recordsItself = name.startsWith('mcp__mountkeep__')
  return { use: recordsItself || CHANGE_NOTHING.has(name) ? 'nothing' : 'anything' }
}
