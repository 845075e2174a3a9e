import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { applyOnceApproved } from '../approve.js'
import { allRuns, changedFiles, findRun, findRunToUndo } from '../lookup.js'
import { examples, type MergeFlags, withMergeFlags } from '../options.js'
import { hint } from '../printer.js'
import { inSession, type Session } from '../session.js'
import { runTitle } from '../words.js'

interface UndoFlags extends MergeFlags {
  skipCommands?: boolean
}

export function addUndo(program: Command): void {
  withMergeFlags(program.command('undo'), 'what was there before the run')
    .description("take back a run's changes, and keep everyone else's")
    .argument('[run]', 'its id, or the start of it (default: the latest run that changed a file)')
    .option('--skip-commands', "leave what the run's commands changed")
    .addHelpText(
      'after',
      examples({
        'undo': 'the latest run, after showing the diff',
        'undo 6e80 --only src': 'part of an earlier run',
        'undo --yes': 'without asking, as in a script',
      }),
    )
    .action((run: string | undefined, flags: UndoFlags, command: Command) =>
      inSession(command, (session) => undo(session, run, flags)),
    )
}

async function undo(session: Session, typed: string | undefined, flags: UndoFlags): Promise<void> {
  const summary = typed === undefined ? await findRunToUndo(session) : await findRun(session, typed)
  const run = await session.workspace.openRun(summary.id)
  const options = {
    only: session.paths(flags.only),
    prefer: flags.prefer,
    commands: flags.skipCommands ? false : undefined,
  }
  await applyOnceApproved(session, flags, {
    title: `Undo run ${runTitle(summary)}`,
    done: 'Undone',
    nothingToDo: summary.undoneBy ? 'That run is already undone.' : 'There is nothing to take back.',
    apply: (preview) => run.undo({ ...options, ...preview }),
  })
  // Repeating the command never goes further back by itself, so a script can safely retry it.
  if (typed === undefined && summary.undoneBy && !session.options.json) await suggestEarlier(session)
}

async function suggestEarlier(session: Session): Promise<void> {
  const isUndoable = (run: Api.RunSummary) => changedFiles(run) && !run.undoneBy
  const earlier = (await allRuns(session)).find(isUndoable)
  if (earlier) hint(`To undo the one before it: ${session.suggest('undo', earlier.id)}`)
}
