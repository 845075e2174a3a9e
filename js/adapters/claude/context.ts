// What Claude is told beside a prompt or a tool's result.

import { basename, dirname, join } from 'node:path'
import type { Instruction, Run, Workspace } from 'mountkeep'
import { guidance, type GuidanceOptions } from '../guidance.js'
import { holds, landing } from './locate.js'

/** Of a hook's text past 10,000 characters, Claude shows the model only the start. */
const MAX_CHARS = 9000

export interface ContextOptions extends GuidanceOptions {
  /** Delivers every CLAUDE.md too. Set it where `settingSources` lacks 'project', so that Claude loads none itself. */
  claudeMd?: boolean
}

export function contextFor(workspace: Workspace, run: Run, cwd: string, { claudeMd }: ContextOptions): Promise<string> {
  const isNews = (instruction: Instruction) => claudeMd || !claudeLoads(workspace, instruction, cwd)
  const instructions = async (): Promise<Instruction[]> => {
    const all = await run.instructions({ maxChars: MAX_CHARS })
    const news = all.filter(isNews)
    // What was dropped may have used up the budget.
    return news.length === 0 && all.length > 0 ? instructions() : news
  }
  return guidance({ instructions })
}

/** Claude loads CLAUDE.md from the folders above and beneath its own. That file is often a link to AGENTS.md. */
function claudeLoads(workspace: Workspace, { path, rejected }: Instruction, cwd: string): boolean {
  const file = workspace.resolveAbsolutePath(path)
  const root = workspace.getMounts().find(({ name }) => path.startsWith(`${name}/`))?.path
  if (rejected || !file || !root) return false
  const isNear = holds(landing(root), landing(cwd)) || holds(landing(cwd), landing(root))
  return isNear && (basename(file) === 'CLAUDE.md' || landing(join(dirname(file), 'CLAUDE.md')) === landing(file))
}
