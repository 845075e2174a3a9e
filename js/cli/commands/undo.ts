import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { applyOnceApproved } from '../approve.js'
import { chooseHunks } from '../hunks.js'
import { allRuns, changedFiles, findRunToUndo } from '../lookup.js'
import { examples, withWorkFlags, type WorkFlags } from '../options.js'
import { hint } from '../printer.js'
import { openWork } from '../ranges.js'
import { inSession, type Session } from '../session.js'
import { runsTitle } from '../words.js'

interface UndoFlags extends WorkFlags {
  skipCommands?: boolean
}

export function addUndo(program: Command): void {
  withWorkFlags(program.command('undo'), 'what was there before the run', 'the latest run that changed a file')
    .description("take back a run's changes, and keep everyone else's")
    .option('--skip-commands', "leave what the run's commands changed")
    .addHelpText(
      'after',
      examples({
        'undo': 'the latest run, after showing the diff',
        'undo 6e80 --only src': 'part of an earlier run',
        'undo 6e80..': 'rewind to before that run',
        'undo --patch': 'choose hunk by hunk',
        'undo --yes': 'without asking, as in a script',
      }),
    )
    .action((run: string | undefined, flags: UndoFlags, command: Command) =>
      inSession(command, (session) => undo(session, run, flags)),
    )
}

async function undo(session: Session, typed: string | undefined, flags: UndoFlags): Promise<void> {
  const { runs, work } = await openWork(session, typed, flags, async () => [await findRunToUndo(session)])
  const title = `Undo ${runsTitle(runs)}`
  const only = session.paths(flags.only)
  const options = {
    only,
    hunks: flags.patch ? await chooseHunks(work, { verb: 'Undo', title, only }) : undefined,
    prefer: flags.prefer,
    commands: flags.skipCommands ? false : undefined,
  }
  const isUndone = runs.every(({ undoneBy }) => undoneBy)
  const already = runs.length === 1 ? 'That run is already undone.' : 'Those runs are already undone.'
  await applyOnceApproved(session, flags, {
    title,
    done: 'Undone',
    nothingToDo: isUndone ? already : 'There is nothing to take back.',
    apply: (preview) => work.undo({ ...options, ...preview }),
  })
  // Repeating the command never goes further back by itself, so a script can safely retry it.
  if (typed === undefined && isUndone && !session.options.json) await suggestEarlier(session)
}

async function suggestEarlier(session: Session): Promise<void> {
  const isUndoable = (run: Api.RunSummary) => changedFiles(run) && !run.undoneBy
  const earlier = (await allRuns(session)).find(isUndoable)
  if (earlier) hint(`To undo the one before it: ${session.suggest('undo', earlier.id)}`)
}
