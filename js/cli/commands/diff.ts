import type { Command } from 'commander'
import { WorkspaceError } from '../../error.js'
import { diffRecorded, printDiffs } from '../diffs.js'
import { Refusal, UsageError } from '../failure.js'
import { conversationOption, type DiffFlags, examples, type RangeFlags, withDiffFlags } from '../options.js'
import { namesRuns, openWork } from '../ranges.js'
import { inSession, type Session } from '../session.js'
import { runHeading, runsTitle } from '../words.js'

type Flags = DiffFlags & RangeFlags

export function addDiff(program: Command): void {
  withDiffFlags(program.command('diff'))
    .description('show what a run changed, or what changed since a version')
    .argument(
      '[from]',
      'a run, a range of runs (A..B or A..), a version or a branch (default: the latest run that changed a file)',
    )
    .argument('[to]', 'a version or branch to compare with (default: the present)')
    .addOption(conversationOption())
    .addHelpText(
      'after',
      examples({
        'diff': 'what the latest run changed',
        'diff 6e80 --stat': 'the files that run changed',
        'diff 6e80..9f31': 'what those runs changed together',
        'diff --conversation': 'the whole of the latest conversation',
        'diff c20db86c --path src': 'src, from that version to now',
      }),
    )
    .action((from: string | undefined, to: string | undefined, flags: Flags, command: Command) =>
      inSession(command, (session) => diff(session, from, to, flags)),
    )
}

async function diff(session: Session, from: string | undefined, to: string | undefined, flags: Flags): Promise<void> {
  if (from !== undefined && !flags.conversation && !(await namesRuns(session, from))) {
    return diffVersions(session, from, to, flags)
  }
  const { runs, work } = await openWork(session, from, flags)
  const single = runs.length === 1 ? runs[0] : undefined
  if (to !== undefined) {
    const what = single ? `${single.id} is a run` : `${from} names runs`
    throw new UsageError(`${what}. Only versions can be compared with each other.`)
  }
  await diffRecorded(session, work, flags, single ? runHeading(single) : runsTitle(runs))
}

async function diffVersions(session: Session, from: string, to: string | undefined, flags: DiffFlags): Promise<void> {
  try {
    printDiffs(session, await session.workspace.diff(from, { to, path: session.path(flags.path) }), flags)
  } catch (error) {
    if (!(error instanceof WorkspaceError && error.code === 'unknown_id' && to === undefined)) throw error
    throw new Refusal(
      `"${from}" is no run, version or branch here. "runs" and "log" list them.\n` +
        `If it is a file or folder: ${session.suggest('diff', '--path', from)}`,
    )
  }
}
