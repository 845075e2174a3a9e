import { type Command, Option } from 'commander'
import type * as Api from '../../../index.js'
import { WorkspaceError } from '../../error.js'
import { readConfig } from '../config-file.js'
import { Refusal, UsageError } from '../failure.js'
import { mountFor } from '../mount-config.js'
import { examples, repeatable } from '../options.js'
import { toDiskPath } from '../paths.js'
import { hint, stdout, styled } from '../printer.js'
import { withProgress } from '../progress.js'
import { inSession, type Session } from '../session.js'
import { showAdjacent, showClashingLines, showConflicts, showFirstChanges, showPassedOver } from '../show.js'
import { openNewStore } from '../store.js'
import { counted } from '../words.js'

interface PullFlags {
  into?: string[]
  exclude?: string[]
  config?: string
}

export function addPull(program: Command): void {
  const config = new Option('--config <file>', 'make the new workspace from a WorkspaceConfig as JSON')
  program
    .command('pull')
    .description('take what another machine has pushed, and bring the files up to date')
    .argument('<remote>', 'the URL or path of the repository')
    .addOption(repeatable('--into <[mount=]folder>', 'make a new workspace, with this folder for that mount'))
    .addOption(repeatable('--exclude <pattern>', 'with --into: never hold these files, in gitignore syntax'))
    .addOption(config.conflicts(['into', 'exclude']))
    .addHelpText(
      'after',
      examples({
        'pull /media/usb/app.git': 'into the workspace that holds this folder',
        'pull /media/usb/app.git --into ~/app': 'on a new machine',
        'pull /media/usb/app.git --into app=work': 'the mount "app", into a folder of another name',
      }),
    )
    .action((remote: string, flags: PullFlags, command: Command) => {
      const fresh = newWorkspace(flags)
      if (!fresh) return inSession(command, (session) => pull(session, remote))
      const open = (store?: string) =>
        openNewStore(store === undefined ? fresh : { ...fresh, store: toDiskPath(store) })
      return inSession(command, (session) => pull(session, remote), open)
    })
}

function newWorkspace({ into, exclude, config }: PullFlags): Api.WorkspaceConfig | undefined {
  if (config !== undefined) return readConfig(toDiskPath(config))
  if (!into && exclude) throw new UsageError('--exclude needs --into: a workspace that exists keeps its own rules.')
  if (!into) return undefined
  const mounts: Api.MountConfig[] = []
  for (const typed of into) {
    const [, name, folder = typed] = /^([\w.-]+)=(.*)$/s.exec(typed) ?? []
    const mount = mountFor(folder, { exclude }, mounts)
    mounts.push({ ...mount, name: name ?? mount.name })
  }
  return { mounts }
}

async function pull(session: Session, remote: string): Promise<void> {
  const pass = await withProgress('Pulling', (control) => session.workspace.pull(remote, control)).catch(explainNames)
  session.print(pass, showPulled)
  const unsettled = pass.conflicts.length + pass.incomplete.length
  if (unsettled > 0) throw new Refusal(`${counted(unsettled, 'path')} could not be brought up to date.`)
}

function showPulled({ changes, conflicts, adjacent, incomplete, passedOver, version }: Api.Pass): void {
  showFirstChanges(changes)
  for (const conflict of conflicts) {
    showConflicts(stdout, [conflict])
    showClashingLines(stdout, conflict)
  }
  showAdjacent(stdout, adjacent)
  for (const { path, code } of incomplete) stdout.line('  ', styled('red', 'left      '), `${path}: ${code}`)
  if (incomplete.some(({ code }) => code === 'mount_unavailable')) {
    hint('Put that folder back. If it is empty on purpose, pull into it anew, with --into and an empty --store.')
  }
  showPassedOver(passedOver)
  stdout.line(version ? `Pulled: ${counted(changes.length, 'file')} changed.` : 'Nothing new to pull.')
}

function explainNames(error: unknown): never {
  if (!(error instanceof WorkspaceError && error.code === 'unknown_mount')) throw error
  throw new Refusal(`${error.message}\nTo give a new folder that name, use --into NAME=FOLDER.`)
}
