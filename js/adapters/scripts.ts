// What Mastra and deepagents need to run a model's shell scripts beside file tools whose paths are "/<mount>/…".

import type { CommandResult, Files } from 'mountkeep'

/** Both frameworks promise the model a shell. A handle says whether it has one only in its `exec` tool's words. */
export function hasShell(files: Files): boolean {
  return files.tools().some(({ name, description }) => name === 'exec' && description.includes('in a new shell'))
}

/** The frameworks' own tool descriptions suggest that a file tool's path also works in a command. It does not. */
export function explainPaths(files: Files): string {
  const [first, ...others] = files.getMounts()
  if (!first) return ''
  const sentences = [
    `A path such as /${first.name}/src/a.ts is for the file tools, and does not exist in a command.`,
    `A command starts in the folder of /${first.name}, so it calls that file src/a.ts.`,
  ]
  for (const { name, path } of others) {
    sentences.push(`In a command, /${name} is ${name === '_scratch' ? '$TMPDIR' : JSON.stringify(path)}.`)
  }
  return sentences.join(' ')
}

/** What the model must know of an ended command, and the frameworks' results have no field for. One line each. */
export function remarksOn(files: Files, script: string, result: CommandResult): string[] {
  const { state, exitCode, lossy, displaced, blockedHosts, note } = result
  const remarks = []
  if (state === 'timed_out') remarks.push('The command ran out of time and was stopped.')
  if (lossy) remarks.push('Bytes that are not UTF-8 were replaced.')
  if (displaced?.lost) remarks.push(`Files outside history that it destroyed, with no copy kept: ${displaced.lost}.`)
  if (blockedHosts?.length) remarks.push(`The sandbox blocked connections to: ${blockedHosts.join(', ')}.`)
  if (note) remarks.push(note)
  if (state === 'exited' && exitCode !== 0 && usesFileToolPath(files, script)) remarks.push(explainPaths(files))
  return remarks.map((remark) => `[${remark}]`)
}

function usesFileToolPath(files: Files, script: string): boolean {
  const words = script.split(/[\s"'=<>;&|()]+/)
  return files.getMounts().some(({ name }) => words.some((word) => `${word}/`.startsWith(`/${name}/`)))
}

const TIMED_OUT = 124
export const KILLED = 137

/** Without a number, the frameworks would show a stopped command as one that still runs, or say nothing. */
export function exitCodeOf({ state, exitCode }: CommandResult): number {
  return state === 'timed_out' ? TIMED_OUT : (exitCode ?? KILLED)
}
