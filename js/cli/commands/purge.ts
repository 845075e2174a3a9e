import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { confirm } from '../confirm.js'
import { UsageError } from '../failure.js'
import { type ApprovalOptions, examples, yesOption } from '../options.js'
import { toWorkspacePath } from '../paths.js'
import { hint, type Printer, stderr, stdout, styled } from '../printer.js'
import { withProgress } from '../progress.js'
import { readSecret } from '../secret.js'
import { inSession, type Session } from '../session.js'
import { counted } from '../words.js'

interface PurgeFlags extends ApprovalOptions {
  text?: boolean
}

export function addPurge(program: Command): void {
  program
    .command('purge')
    .description('remove a path or a text from all history, for good; it changes no file')
    .argument('[path]', 'a file or folder')
    .option('--text', 'remove a text, which is asked for, or read from standard input')
    .addOption(yesOption())
    .option('--dry-run', 'count what holds it and change nothing')
    // Commander would quote a stray word, which may be the secret.
    .allowUnknownOption()
    .allowExcessArguments()
    .addHelpText(
      'after',
      examples({
        'purge .env': 'a file that should never have been kept',
        'purge --text': 'a secret, typed without echo',
        'purge --text --yes < key.txt': 'the same, in a script',
      }),
    )
    .action((typed: string | undefined, flags: PurgeFlags, command: Command) => {
      if (command.args.length !== (flags.text ? 0 : 1) || typed?.startsWith('-')) {
        throw new UsageError(
          'purge takes one path, or --text with nothing after it. See: mountkeep purge --help\n' +
            "The text is asked for, or read from standard input, to keep it out of the shell's history.",
        )
      }
      return inSession(command, async (session) => purge(session, await findTarget(session, typed), flags))
    })
}

async function findTarget({ workspace }: Session, typed: string | undefined): Promise<Api.PurgeTarget> {
  if (typed !== undefined) return { path: toWorkspacePath(typed, workspace.getMounts()) }
  return { text: await readSecret('Text to purge (not shown):') }
}

async function purge(session: Session, target: Api.PurgeTarget, flags: PurgeFlags): Promise<void> {
  const what = 'path' in target ? target.path : 'the text'
  const attempt = async (label: string, dryRun: boolean) =>
    withoutText(target, await withProgress(label, (control) => session.workspace.purge(target, { dryRun, ...control })))
  const showPreview = (printer: Printer, preview: Api.Purged) => {
    printer.line(`This would remove ${what} from ${holders(preview)}, and from saved output and the trash.`)
    showStillOnDisk(printer, preview)
  }

  if (flags.dryRun) return session.print(await attempt('Searching', true), (preview) => showPreview(stdout, preview))
  if (!flags.yes) {
    showPreview(stderr, await attempt('Searching', true))
    await confirm('Purge it? This cannot be undone.')
  }
  session.print(await attempt('Purging', false), (purged) => {
    stdout.line(`Purged ${what} from ${holders(purged)}.`)
    showStillOnDisk(stdout, purged)
    hint("A remote that you have pushed to, and the project's own git repository, keep what they have.")
  })
}

/** A file's name can hold the text. */
function withoutText(target: Api.PurgeTarget, purged: Api.Purged): Api.Purged {
  if ('path' in target) return purged
  return { ...purged, stillOnDisk: purged.stillOnDisk.map((path) => path.replaceAll(target.text, '***')) }
}

function holders({ versions, facts }: Api.Purged): string {
  return `${counted(versions, 'version')} and ${counted(facts, 'fact')}`
}

function showStillOnDisk(printer: Printer, { stillOnDisk }: Api.Purged): void {
  if (stillOnDisk.length === 0) return
  for (const path of stillOnDisk) printer.line('  ', styled('yellow', 'on disk   '), path)
  printer.line('Change, remove or exclude what is still on disk, or history will take it in again.')
}
