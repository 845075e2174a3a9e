// The one way in which a review changes files: show, ask, and then do only what was shown.

import { useState } from 'preact/hooks'
import type { Action, Choices, Outcome } from '../../js/adapters/ui/actions.js'
import { type Desk, type Notice, type Proposal, useDesk } from '../desk.js'
import { PatchCard } from '../diff/file.js'
import { Answered, Dialog, Failed, Gradual, visible } from '../parts.js'
import { ask, type Failure, useAnswer } from '../server.js'
import { t } from '../words/index.js'
import { Clashes } from './clashes.js'

export function PreviewDialog({ title, action: proposed, close }: Proposal & { close: () => void }) {
  const desk = useDesk()
  const [choices, setChoices] = useState<Choices & { mount?: string }>({})
  const [failure, setFailure] = useState<Failure>()
  const [isBusy, setIsBusy] = useState(false)
  const [attempt, setAttempt] = useState(0)
  const action: Action = { ...proposed, ...choices }
  const asked = useAnswer('preview', action, attempt)
  const preview = asked.value
  const canApply = preview && preview.changes.length > 0 && preview.conflicts.length === 0 && !isBusy

  async function apply(form: HTMLFormElement): Promise<void> {
    if (!canApply) return
    const message = `${new FormData(form).get('message')}`
    const final = action.kind === 'commit' ? { ...action, message } : action
    setIsBusy(true)
    try {
      desk.tell(noticeOf(await ask('apply', { action: final, seen: preview.seen }), final, desk))
      close()
    } catch (error) {
      setFailure(error as Failure)
      setAttempt(attempt + 1)
      setIsBusy(false)
    }
  }

  const show = (outcome: Outcome) => {
    if (outcome.conflicts.length > 0)
      return (
        <Clashes
          conflicts={outcome.conflicts}
          choose={(more) =>
            setChoices({
              ...choices,
              ...more,
              resolutions: more.resolutions ? { ...choices.resolutions, ...more.resolutions } : choices.resolutions,
            })
          }
        />
      )
    return (
      <>
        <p>
          {outcome.changes.length === 0
            ? t.nothingToDo
            : (action.kind === 'commit' ? t.willCommit : t.willChange)(outcome.changes.length)}
        </p>
        <Caveats {...outcome} />
        <Gradual items={outcome.diffs ?? []}>{(file) => <PatchCard key={file.path} file={file} />}</Gradual>
      </>
    )
  }
  return (
    <Dialog title={title} close={close}>
      <form onSubmit={(event) => (event.preventDefault(), void apply(event.currentTarget))}>
        <div class="body" tabIndex={0}>
          {action.kind === 'commit' && (
            <label>
              {t.message}
              <textarea name="message" rows={2} required defaultValue={action.message} />
            </label>
          )}
          {action.kind === 'commit' && desk.overview.mounts.length > 1 && (
            <label>
              {t.commitFolder}
              <select onChange={({ currentTarget }) => setChoices({ mount: currentTarget.value || undefined })}>
                <option value="">{t.allFolders}</option>
                {desk.overview.mounts.map(({ name }) => (
                  <option>{name}</option>
                ))}
              </select>
            </label>
          )}
          <Answered asked={asked}>{show}</Answered>
        </div>
        {failure && <Failed failure={failure} />}
        <footer class="buttons">
          <button type="button" onClick={close}>
            {t.cancel}
          </button>
          <button class="primary" disabled={!canApply}>
            {action.kind === 'commit' ? t.commit : t.apply}
          </button>
        </footer>
      </form>
    </Dialog>
  )
}

/** What a person would take to be covered, and is not. */
function Caveats({ adjacent = [], uncredited = [], incomplete = [], passedOver }: Outcome) {
  const lines = [
    ...adjacent.map((path) => t.adjacent(path)),
    ...uncredited.map(({ path }) => t.uncredited(path)),
    ...incomplete.map(({ path, code }) => t.leftAlone(path, code)),
    ...passedOver.map(({ mount, count }) => t.passedOver(mount, count)),
  ]
  return <Gradual items={lines}>{(line) => <p class="caveat">{visible(line)}</p>}</Gradual>
}

function noticeOf({ commit, version, changes, onDisk }: Outcome, action: Action, desk: Desk): Notice {
  if (commit !== undefined) {
    const takeBack = () => void desk.report(ask('uncommit', { commit, path: changes[0]?.path ?? '' }), t.uncommitted)
    return { text: t.committed(commit.slice(0, 8)), takeBack }
  }
  const text = (onDisk ? t.changed : t.changedAsDrafts)(changes.length)
  if (action.kind !== 'undo' && action.kind !== 'redo') return { text, takeBack: reverting(version, desk) }
  const only = changes.map(({ path }) => path)
  const opposite: Action = { kind: action.kind === 'undo' ? 'redo' : 'undo', runs: action.runs, only }
  const takeBack = async () => desk.propose({ title: t.takeBack, action: (await revertOfAll(version, only)) ?? opposite })
  return { text, takeBack }
}

/** A revert takes back exactly one step. But a version has no ignored files, so it may miss some of `paths`. */
async function revertOfAll(version: string | undefined, paths: string[]): Promise<Action | undefined> {
  if (version === undefined) return undefined
  const revert: Action = { kind: 'revert', version }
  const preview = await ask('preview', revert).catch(() => undefined)
  const missesSome = preview?.conflicts.length === 0 && preview.changes.length < paths.length
  return missesSome ? undefined : revert
}

export function reverting(version: string | undefined, { propose }: Desk): Notice['takeBack'] {
  return version === undefined ? undefined : () => propose({ title: t.takeBack, action: { kind: 'revert', version } })
}
