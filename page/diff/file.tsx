import { parsePatch } from 'diff'
import type { FileDiff } from 'mountkeep'
import type { ComponentChildren, Ref } from 'preact'
import { useMemo } from 'preact/hooks'
import { visible } from '../parts.js'
import { t } from '../words/index.js'
import { HunkTable } from './table.js'

interface CardProps {
  file: Pick<FileDiff, 'path'> & Partial<FileDiff>
  buttons?: ComponentChildren
  children: ComponentChildren
  element?: Ref<HTMLElement>
}

export function FileCard({ file: { path, kind, added, removed }, buttons, children, element }: CardProps) {
  return (
    <section class="file" aria-label={path} tabIndex={-1} ref={element}>
      <header>
        <h3>{visible(path)}</h3>
        {kind && kind !== 'modified' && <span class="badge">{t.kinds[kind]}</span>}
        <Counts added={added} removed={removed} />
        <span class="buttons">{buttons}</span>
      </header>
      {children}
    </section>
  )
}

export function Counts({ added, removed }: { added?: number; removed?: number }) {
  return (
    <span class="counts">
      {Boolean(added) && <span class="plus">+{added}</span>} {Boolean(removed) && <span class="minus">−{removed}</span>}
    </span>
  )
}

export const NoLines = ({ binary }: { binary?: boolean }) => <p class="faint pad">{binary ? t.notText : t.noLines}</p>

/** A file of a preview, which comes as a patch. */
export function PatchCard({ file }: { file: FileDiff }) {
  const hunks = useMemo(() => parsePatch(file.patch).flatMap((patch) => patch.hunks), [file])
  return (
    <FileCard file={file}>
      {hunks.length === 0 && <NoLines binary={file.binary} />}
      {hunks.map((hunk) => (
        <HunkTable path={file.path} hunk={hunk} />
      ))}
    </FileCard>
  )
}
