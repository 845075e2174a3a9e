import type { Conflict, Resolution } from 'mountkeep'
import type { Sides } from '../../js/adapters/ui/pending.js'
import { useDesk } from '../desk.js'
import { FileCard, NoLines } from '../diff/file.js'
import { Answered, visible } from '../parts.js'
import { Comparison, Editor } from '../review/clashes.js'
import { reverting } from '../review/preview.js'
import { ask, type Failure, useAnswer } from '../server.js'
import { t } from '../words/index.js'

/** A draft, or a conflict between one and the disk. */
export function UnwrittenFile({ path, conflict }: { path: string; conflict?: Conflict }) {
  const desk = useDesk()
  const asked = useAnswer('sides', { path }, desk.overview.version)

  const show = ({ disk, workspace, marked, seen }: Sides) => {
    const settle = (keep: Resolution) =>
      ask('settle', { path, keep, seen })
        .then(({ version }) =>
          desk.tell({ text: t.settled(path), takeBack: keep === 'disk' ? reverting(version, desk) : undefined }),
        )
        .catch((failure: Failure) => (desk.tell({ failure }), asked.again()))
    // By a double click's second half, the next file's button is in the same place.
    const onFirstClick = (keep: Resolution) => (click: MouseEvent) => click.detail <= 1 && settle(keep)
    return (
      <>
        <div class="heading">
          <div>
            <h2>{visible(path)}</h2>
            <p class="faint">{conflict ? t.conflictKinds[conflict.kind] : t.draftAdvice}</p>
          </div>
          <span class="buttons">
            <button onClick={onFirstClick('disk')}>{t.keepDisk}</button>
            <button class={conflict ? '' : 'primary'} onClick={onFirstClick('workspace')}>
              {t.writeDraft}
            </button>
          </span>
        </div>
        <FileCard file={{ path }}>
          {disk === undefined || workspace === undefined ? (
            <NoLines binary />
          ) : (
            <>
              <Comparison
                path={path}
                names={[
                  disk === null ? t.absent(t.onDisk) : t.onDisk,
                  workspace === null ? t.absent(t.draft) : t.draft,
                ]}
                texts={[disk ?? '', workspace ?? '']}
              />
              <Editor key={seen} start={marked ?? workspace ?? disk ?? ''} save={(content) => settle({ content })} />
            </>
          )}
        </FileCard>
      </>
    )
  }
  return <Answered asked={asked}>{show}</Answered>
}
