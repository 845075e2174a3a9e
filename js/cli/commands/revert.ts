import type { Command } from 'commander'
import { applyOnceApproved } from '../approve.js'
import { examples, type MergeFlags, withMergeFlags } from '../options.js'
import { inSession } from '../session.js'

export function addRevert(program: Command): void {
  withMergeFlags(program.command('revert'), 'what was there before the version')
    .description('take back one version, and keep the later ones')
    .argument('<version>', 'a version from "log" or "blame"')
    .addHelpText(
      'after',
      examples({
        'revert c20db86c': 'that version, after showing the diff',
        'revert c20db86c --only src': 'part of it',
      }),
    )
    .action((version: string, flags: MergeFlags, command: Command) =>
      inSession(command, (session) => {
        const options = { only: session.paths(flags.only), prefer: flags.prefer }
        return applyOnceApproved(session, flags, {
          title: `Revert version ${version}`,
          done: 'Reverted',
          nothingToDo: 'There is nothing to take back.',
          apply: (preview) => session.workspace.revert(version, { ...options, ...preview }),
        })
      }),
    )
}
