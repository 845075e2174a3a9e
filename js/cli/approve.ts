// The one way in which a command changes files: preview, show, ask, and then do only what was shown.

import type * as Api from '../../index.js'
import { WorkspaceError } from '../error.js'
import { confirm } from './confirm.js'
import { Refusal } from './failure.js'
import type { ApprovalOptions } from './options.js'
import { stderr, stdout } from './printer.js'
import type { Session } from './session.js'
import {
  diffTotals,
  showAdjacent,
  showChanges,
  showClashingLines,
  showConflicts,
  showDiffs,
  showLeftAlone,
  showPassedOver,
} from './show.js'
import { counted, shortVersion } from './words.js'

type Outcome = Pick<Api.Receipt, 'changes' | 'passedOver'> & Partial<Api.Merged & Api.Committed>

export interface Proposal {
  /** Such as "Undo run 12ab". */
  title: string
  /** Such as "Undone". */
  done: string
  /** What to say when no file would change. */
  nothingToDo: string
  /** Such as "Commit this". Default: "Apply this". */
  question?: string
  apply(preview: Api.Preview): Promise<Outcome>
}

export async function applyOnceApproved(session: Session, options: ApprovalOptions, proposal: Proposal): Promise<void> {
  const preview = await proposal.apply({ dryRun: true })
  refuseConflicts(session, preview)
  const diffs = preview.diffs ?? []
  if (!session.options.json) stderr.line(proposal.title)

  if (options.dryRun) {
    return session.print(preview, () => {
      showDiffs(stdout, diffs)
      showAdjacent(stderr, preview.adjacent)
      showLeftAlone(stderr, preview)
      stderr.line(diffs.length > 0 ? `This would change ${diffTotals(diffs)}.` : proposal.nothingToDo)
    })
  }
  if (!options.yes && preview.changes.length > 0) {
    // Beside the question, so that it is seen even when the result is redirected.
    showDiffs(stderr, diffs)
    showAdjacent(stderr, preview.adjacent)
    showLeftAlone(stderr, preview)
    await confirm(`${proposal.question ?? 'Apply this'} (${diffTotals(diffs)})?`)
  }
  const outcome = await proposal.apply({ ifHashes: preview.before }).catch(explainStale)
  refuseConflicts(session, outcome)
  session.print(outcome, () => showOutcome(outcome, proposal))
}

function explainStale(error: unknown): never {
  if (!(error instanceof WorkspaceError && error.code === 'stale')) throw error
  const message = `${error.path ?? 'A file'} changed after the diff was made, so nothing was done. Run the command again.`
  throw new WorkspaceError('stale', message, { cause: error })
}

function refuseConflicts(session: Session, outcome: Outcome): void {
  const { conflicts = [] } = outcome
  if (conflicts.length === 0) return
  session.print(outcome, () => {
    for (const conflict of conflicts) {
      showConflicts(stderr, [conflict])
      showClashingLines(stderr, conflict)
    }
  })
  throw new Refusal(
    `Nothing was changed, because of ${counted(conflicts.length, 'conflict')}.\n` +
      'Add --prefer current to keep what is there now where they clash, --prefer incoming to replace it,\n' +
      'or --only <path> to take other files alone.',
  )
}

function showOutcome(outcome: Outcome, { done, nothingToDo }: Proposal): void {
  const { changes, adjacent, version, commit, onDisk, passedOver } = outcome
  showChanges(changes)
  showAdjacent(stdout, adjacent)
  showLeftAlone(stdout, outcome)
  showPassedOver(passedOver)
  if (changes.length === 0) return stdout.line(nothingToDo)
  const id = commit ?? version
  const recordedAs = id ? `, as ${commit ? 'commit' : 'version'} ${shortVersion(id)}` : ''
  stdout.line(`${done}: ${counted(changes.length, 'file')} changed${recordedAs}.`)
  if (onDisk === false)
    stdout.line('This mount keeps drafts, so the change reaches the disk when the host materializes it.')
}
