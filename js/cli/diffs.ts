// What `diff` and `forks diff` share.

import type * as Api from '../../index.js'
import type { DiffFlags } from './options.js'
import { isWithin } from './paths.js'
import { hint, stdout } from './printer.js'
import type { Session } from './session.js'
import { showDiffs, showDiffStat } from './show.js'

export async function diffRecorded(
  session: Session,
  handle: Pick<Api.Work, 'diff'>,
  flags: DiffFlags,
  title: string,
): Promise<void> {
  const scope = session.path(flags.path)
  const isInScope = ({ path }: Api.FileDiff) => scope === undefined || isWithin(path, scope)
  const diffs = (await handle.diff()).filter(isInScope)
  if (!session.options.json) hint(title)
  printDiffs(session, diffs, flags)
}

export function printDiffs(session: Session, diffs: Api.FileDiff[], { stat }: DiffFlags): void {
  session.print(diffs, () => {
    if (diffs.length === 0) hint('No differences.')
    else if (stat) showDiffStat(diffs)
    else showDiffs(stdout, diffs)
  })
}
