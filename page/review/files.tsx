// The diff of some runs or of a fork, file by file.

import type { FileDiff } from 'mountkeep'
import { useEffect, useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { Counts } from '../diff/file.js'
import { Answered, Empty, Gradual, visible } from '../parts.js'
import { useAnswer } from '../server.js'
import { t } from '../words/index.js'
import { ReviewedFile, type Reviewing } from './file.js'

export function Files(reviewing: Reviewing) {
  const { layout, setLayout } = useDesk()
  const [filter, setFilter] = useState('')
  const asked = useAnswer('changedFiles', reviewing.subject, reviewing.revision)
  useEffect(() => {
    addEventListener('keydown', stepThroughFiles)
    return () => removeEventListener('keydown', stepThroughFiles)
  }, [])

  const show = (files: FileDiff[]) => {
    if (files.length === 0) return <Empty title={t.noChanges} advice={t.noChangesAdvice} />
    const sum = (side: 'added' | 'removed') => files.reduce((total, file) => total + file[side], 0)
    const matching = files.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()))
    return (
      <>
        <div class="toolbar">
          <strong>{t.files(files.length)}</strong>
          <Counts added={sum('added')} removed={sum('removed')} />
          <span class="faint keys">{t.keys}</span>
          <span class="buttons">
            <input
              type="search"
              list="paths"
              aria-label={t.filter}
              placeholder={t.filter}
              onInput={({ currentTarget }) => setFilter(currentTarget.value)}
            />
            <datalist id="paths">
              {matching.slice(0, 100).map(({ path }) => (
                <option value={path}>{visible(path)}</option>
              ))}
            </datalist>
            <span class="switch">
              {(['split', 'unified'] as const).map((name) => (
                <button aria-pressed={layout === name} onClick={() => setLayout(name)}>
                  {t.layouts[name]}
                </button>
              ))}
            </span>
          </span>
        </div>
        {matching.length === 0 && <p class="faint pad">{t.noMatch}</p>}
        <Gradual items={matching}>{(file) => <ReviewedFile key={file.path} file={file} {...reviewing} />}</Gradual>
      </>
    )
  }
  return <Answered asked={asked}>{show}</Answered>
}

function stepThroughFiles({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent): void {
  const step = key === 'j' ? 1 : key === 'k' ? -1 : 0
  if (
    step === 0 ||
    ctrlKey ||
    metaKey ||
    altKey ||
    !(target instanceof Element) ||
    target.closest('input, textarea, dialog')
  )
    return
  const files = [...document.querySelectorAll<HTMLElement>('main .file')]
  const next = files[files.findIndex((file) => file.contains(target)) + step]
  next?.focus({ preventScroll: true })
  next?.scrollIntoView()
}
