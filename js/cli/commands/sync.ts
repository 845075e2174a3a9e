import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { Refusal } from '../failure.js'
import { examples } from '../options.js'
import { stdout, styled } from '../printer.js'
import { withProgress } from '../progress.js'
import { inSession } from '../session.js'
import { showAdjacent, showConflicts, showFirstChanges, showPassedOver } from '../show.js'
import { counted, shortVersion } from '../words.js'

export function addSync(program: Command): void {
  program
    .command('sync')
    .description('take changes on disk into history; it changes no file')
    .argument('[path]', 'only this file or folder')
    .option('--accept-root', "accept a mount's folder as it now is, after it was redirected or emptied")
    .addHelpText('after', examples({ 'sync': 'every mount', 'sync .': 'this folder' }))
    .action((typed: string | undefined, { acceptRoot }: { acceptRoot?: boolean }, command: Command) =>
      inSession(command, async (session) => {
        const path = session.path(typed)
        const pass = await withProgress('Syncing', (control) =>
          session.workspace.sync({ path, acceptRoot, ...control }),
        )
        session.print(pass, showPass)
        const unsettled = pass.conflicts.length + pass.incomplete.length
        if (unsettled > 0) throw new Refusal(`${counted(unsettled, 'path')} could not be brought up to date.`)
      }),
    )
}

function showPass({ changes, conflicts, adjacent, incomplete, passedOver, version }: Api.Pass): void {
  showFirstChanges(changes)
  showConflicts(stdout, conflicts)
  showAdjacent(stdout, adjacent)
  for (const { path, code } of incomplete) stdout.line('  ', styled('red', 'not seen  '), `${path}: ${code}`)
  showPassedOver(passedOver)
  stdout.line(
    version
      ? `Took in ${counted(changes.length, 'change')}, as version ${shortVersion(version)}.`
      : 'Nothing new to take in.',
  )
}
