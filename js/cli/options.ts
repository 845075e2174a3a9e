// Options and help that several commands share.

import { type Command, InvalidArgumentError, Option } from 'commander'

export interface GlobalOptions {
  store?: string
  json?: boolean
}

export interface ApprovalOptions {
  yes?: boolean
  dryRun?: boolean
}

export interface MergeFlags extends ApprovalOptions {
  only?: string[]
  prefer?: 'current' | 'incoming'
}

export interface RangeFlags {
  conversation?: boolean
}

export interface WorkFlags extends MergeFlags, RangeFlags {
  patch?: boolean
}

export interface DiffFlags {
  path?: string
  stat?: boolean
}

export interface RuleFlags {
  include?: string[]
  exclude?: string[]
  protect?: string[]
  ignore?: string[]
  readOnly?: boolean
}

/** Help text from arguments and what they do. */
export function examples(purposes: Record<string, string>): string {
  const width = Math.max(...Object.keys(purposes).map((typed) => typed.length))
  const lines = Object.entries(purposes).map(([typed, purpose]) => `  mountkeep ${typed.padEnd(width)}  ${purpose}`)
  return `\nExamples:\n${lines.join('\n')}`
}

/** Not variadic, which would swallow the arguments after it. */
export function repeatable(flags: string, description: string): Option {
  const append = (value: string, earlier: string[] = []) => [...earlier, value]
  return new Option(flags, `${description} (repeatable)`).argParser(append)
}

export function wholeNumberFrom(least: number): (typed: string) => number {
  return (typed) => {
    if (/^\d{1,15}$/.test(typed) && Number(typed) >= least) return Number(typed)
    throw new InvalidArgumentError(`Give a whole number from ${least} up.`)
  }
}

export function limitOption(): Option {
  const parse = (typed: string) => (typed === 'all' ? Infinity : wholeNumberFrom(1)(typed))
  return new Option('-n, --limit <count>', 'how many to list, or "all" (default: 20; with --json, 1000)').argParser(
    parse,
  )
}

/** A screenful for a person, and the method's own default for a program. */
export function limitOf({ limit, json }: GlobalOptions & { limit?: number }): number | undefined {
  return limit ?? (json ? undefined : 20)
}

/** The subcommand that runs when none is named. A misspelt one lands here too, and is told the real names. */
export function addDefaultList(parent: Command, description: string, list: (command: Command) => Promise<void>): void {
  parent
    .command('list', { isDefault: true })
    .description(`${description} (the default)`)
    .allowExcessArguments()
    .action((_options: object, command: Command) => {
      const [stray] = command.args
      const names = parent.commands.map((subcommand) => subcommand.name()).join(', ')
      if (stray !== undefined) command.error(`error: unknown command '${stray}'. "${parent.name()}" has: ${names}.`)
      return list(command)
    })
}

export function yesOption(): Option {
  return new Option('-y, --yes', 'do not ask')
}

export function withApproval(command: Command): Command {
  return command.addOption(yesOption()).option('--dry-run', 'show the diff and change nothing')
}

export function withMergeFlags(command: Command, incoming: string): Command {
  const prefer = `settle conflicts for what is there now (current) or for ${incoming} (incoming)`
  return withApproval(command)
    .addOption(repeatable('--only <path>', 'only this file or folder'))
    .addOption(new Option('--prefer <side>', prefer).choices(['current', 'incoming']))
}

export function conversationOption(): Option {
  return new Option('--conversation', 'the run and all that it continues')
}

/** For a command that takes some runs' changes, whole or in part. */
export function withWorkFlags(command: Command, incoming: string, byDefault: string): Command {
  return withMergeFlags(command, incoming)
    .argument('[runs]', `a run's id or the start of it, or a range: A..B or A.. (default: ${byDefault})`)
    .addOption(conversationOption())
    .option('-p, --patch', 'ask about each hunk')
}

export function withDiffFlags(command: Command): Command {
  return command
    .option('--path <path>', 'only this file or folder')
    .option('--stat', 'list the files without their lines')
}

export function withRuleFlags(command: Command): Command {
  return command
    .addOption(repeatable('--include <pattern>', 'hold only these files: at any depth, or with a / from the root'))
    .addOption(repeatable('--exclude <pattern>', 'never hold these files, in gitignore syntax'))
    .addOption(repeatable('--protect <pattern>', 'let these be read and never changed, in gitignore syntax'))
    .addOption(repeatable('--ignore <pattern>', 'pass over these in scans and searches, in gitignore syntax'))
    .option('--read-only', 'allow no changes')
}
