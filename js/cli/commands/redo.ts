import type { Command } from 'commander'
import { applyOnceApproved } from '../approve.js'
import { chooseHunks } from '../hunks.js'
import { findRunsToRedo } from '../lookup.js'
import { examples, withWorkFlags, type WorkFlags } from '../options.js'
import { openWork } from '../ranges.js'
import { inSession, type Session } from '../session.js'
import { runsTitle } from '../words.js'

export function addRedo(program: Command): void {
  withWorkFlags(program.command('redo'), "the run's", 'what the latest undo took back')
    .description('bring back what was undone, and keep later changes')
    .addHelpText(
      'after',
      examples({
        'redo': 'what the latest undo took back',
        'redo 6e80..': 'that run and the later ones',
        'redo 6e80 --patch': 'choose hunk by hunk',
      }),
    )
    .action((typed: string | undefined, flags: WorkFlags, command: Command) =>
      inSession(command, (session) => redo(session, typed, flags)),
    )
}

async function redo(session: Session, typed: string | undefined, flags: WorkFlags): Promise<void> {
  const { runs, work } = await openWork(session, typed, flags, () => findRunsToRedo(session))
  const title = `Redo ${runsTitle(runs)}`
  const only = session.paths(flags.only)
  const hunks = flags.patch ? await chooseHunks(work, { verb: 'Redo', title, only }) : undefined
  await applyOnceApproved(session, flags, {
    title,
    done: 'Redone',
    nothingToDo: 'There is nothing to bring back.',
    apply: (preview) => work.redo({ only, hunks, prefer: flags.prefer, ...preview }),
  })
}
