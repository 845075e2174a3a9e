import type { FileDiff, Hunk } from 'mountkeep'
import { useRef } from 'preact/hooks'
import type { Choices } from '../../js/adapters/ui/actions.js'
import type { FileReview, Subject } from '../../js/adapters/ui/review.js'
import { useDesk } from '../desk.js'
import { FileCard, NoLines } from '../diff/file.js'
import { HunkTable } from '../diff/table.js'
import { Answered, Gradual, useIsNear, visible } from '../parts.js'
import { useAnswer } from '../server.js'
import { Byline } from '../turns/byline.js'
import { t } from '../words/index.js'

export interface Reviewing {
  subject: Subject
  /** It changes when the diff may have. */
  revision: unknown
}

export function ReviewedFile({ file, subject, revision }: Reviewing & { file: FileDiff }) {
  const { propose } = useDesk()
  const element = useRef<HTMLElement>(null)
  // Out of sight, a file is neither loaded nor loaded again.
  const seenAt = useRef<{ revision: unknown }>(undefined)
  if (useIsNear(element)) seenAt.current = { revision }
  const asked = useAnswer('fileReview', seenAt.current && { subject, path: file.path }, seenAt.current?.revision)
  const hunks = asked.value?.diff?.hunks ?? []

  const button = (kind: 'undo' | 'redo', scope: 'file' | 'hunk', choices: Choices) => {
    const action = 'fork' in subject ? ({ kind: 'merge', ...subject } as const) : { kind, ...subject }
    const title = t.actions[action.kind][scope]
    return <button onClick={() => propose({ title, action: { ...action, ...choices } })}>{title}</button>
  }
  // In a list without keys, a button that turns into its opposite keeps the focus.
  const buttons = (['redo', 'undo'] as const)
    .filter((kind) => hunks.some(({ undone }) => kind === (undone ? 'redo' : 'undo')))
    .map((kind) => button(kind, 'file', { only: [file.path] }))
  const showHunk = (hunk: Hunk, { authors }: FileReview) => (
    <div key={hunk.id} class={hunk.undone ? 'hunk undone' : 'hunk'} role="group" aria-label={t.fromLine(hunk.newStart)}>
      {(hunks.length > 1 || hunk.undone) && (
        <div class="bar">
          <span class="faint">{t.fromLine(hunk.newStart)}</span>
          {hunk.undone && <span class="badge">{t.rejected}</span>}
          <span class="buttons">
            {hunks.length > 1 && button(hunk.undone ? 'redo' : 'undo', 'hunk', { hunks: [hunk.id] })}
          </span>
        </div>
      )}
      <HunkTable
        path={file.path}
        hunk={hunk}
        author={
          'runs' in subject
            ? (line) => <Byline author={authors[line]} above={line > hunk.newStart ? authors[line - 1] : undefined} />
            : undefined
        }
      />
    </div>
  )
  const show = (review: FileReview) => (
    <>
      <Gradual items={hunks}>{(hunk) => showHunk(hunk, review)}</Gradual>
      {hunks.every(({ lines }) => lines.length === 0) && (
        <Pictures path={file.path} binary={file.binary} images={review.images} />
      )}
    </>
  )
  return (
    <FileCard file={file} buttons={buttons} element={element}>
      <Answered asked={asked}>{show}</Answered>
    </FileCard>
  )
}

function Pictures({ path, binary, images }: Pick<FileDiff, 'path' | 'binary'> & Pick<FileReview, 'images'>) {
  const sides = (['old', 'new'] as const).filter((side) => images[side])
  if (sides.length === 0) return <NoLines binary={binary} />
  return (
    <div class="pictures">
      {sides.map((side) => (
        <figure>
          <img src={images[side]} alt={`${t.sides[side]}: ${visible(path)}`} />
          <figcaption>{t.sides[side]}</figcaption>
        </figure>
      ))}
    </div>
  )
}
