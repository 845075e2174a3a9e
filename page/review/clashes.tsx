// Conflicts: both sides, and a choice of either or an edited result.

import { diffArrays, structuredPatch } from 'diff'
import type { Conflict } from 'mountkeep'
import { useMemo, useState } from 'preact/hooks'
import type { Choices } from '../../js/adapters/ui/actions.js'
import { FileCard } from '../diff/file.js'
import { HunkTable } from '../diff/table.js'
import { Gradual } from '../parts.js'
import { t } from '../words/index.js'

const CLASH = /^<{7}.*\r?\n([^]*?)(?:^\|{7}.*\r?\n[^]*?)?^={7}\r?\n([^]*?)^>{7}.*(?:\r?\n|$)/gm
const LONGEST_DIFF_MS = 2000

/** Those that stand in the way of an action. */
export function Clashes({ conflicts, choose }: { conflicts: Conflict[]; choose: (choices: Choices) => void }) {
  const show = ({ path, kind, marked }: Conflict) => (
    <FileCard key={path} file={{ path }}>
      <p class="pad">{t.conflictKinds[kind]}</p>
      {marked !== undefined && (
        <>
          <Comparison
            path={path}
            names={[t.current, t.incoming]}
            texts={[marked.replace(CLASH, '$1'), marked.replace(CLASH, '$2')]}
          />
          <Editor start={marked} save={(content) => choose({ resolutions: { [path]: content } })} />
        </>
      )}
    </FileCard>
  )
  return (
    <>
      <div class="toolbar caveat">
        {t.clashes(conflicts.length)}
        <span class="buttons">
          <button type="button" onClick={() => choose({ prefer: 'current' })}>
            {t.keepCurrent}
          </button>
          <button type="button" onClick={() => choose({ prefer: 'incoming' })}>
            {t.takeIncoming}
          </button>
        </span>
      </div>
      <Gradual items={conflicts}>{show}</Gradual>
    </>
  )
}

export function Comparison({
  path,
  names,
  texts: [old, now],
}: {
  path: string
  names: [string, string]
  texts: [string, string]
}) {
  const hunks = useMemo(() => {
    const marked = (mark: string, text: string) => text.split('\n').map((line) => mark + line)
    const whole = () => [{ oldStart: 1, newStart: 1, lines: [...marked('-', old), ...marked('+', now)] }]
    return structuredPatch('', '', old, now, '', '', { context: 3, timeout: LONGEST_DIFF_MS })?.hunks ?? whole()
  }, [old, now])
  return (
    <>
      <div class="bar legend">
        <span class="minus">− {names[0]}</span>
        <span class="plus">+ {names[1]}</span>
      </div>
      <Gradual items={hunks}>{(hunk) => <HunkTable path={path} hunk={hunk} />}</Gradual>
    </>
  )
}

/** A text area turns every line end into LF. A kept line gets its own back, and a new one that of the line above. */
function withLineEnds(edited: string, start: string): string {
  const linesOf = (text: string) => text.split(/\r?\n/)
  const [lines, ends] = [linesOf(edited), start.match(/\r?\n/g) ?? []]
  const parts = diffArrays(linesOf(start), lines, { timeout: LONGEST_DIFF_MS }) ?? []
  const keptEnds: Array<string | undefined> = []
  let [oldCount, newCount] = [0, 0]
  for (const { added, removed, count } of parts) {
    if (!added && !removed) for (let at = 0; at < count; at++) keptEnds[newCount + at] = ends[oldCount + at]
    if (!added) oldCount += count
    if (!removed) newCount += count
  }
  let end = keptEnds.find(Boolean) ?? (start.includes('\r\n') ? '\r\n' : '\n')
  return lines.map((line, at) => (at === lines.length - 1 ? line : line + (end = keptEnds[at] ?? end))).join('')
}

export function Editor({ start, save }: { start: string; save: (content: string) => void }) {
  const [text, setText] = useState(start)
  const hasMarkers = /^(<{7}|>{7})/m.test(text)
  return (
    <details class="editor">
      <summary>{t.editResult}</summary>
      <textarea
        aria-label={t.result}
        rows={14}
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      <div class="toolbar">
        {hasMarkers && <span class="faint">{t.removeMarkers}</span>}
        <span class="buttons">
          <button type="button" disabled={hasMarkers} onClick={() => save(withLineEnds(text, start))}>
            {t.useResult}
          </button>
        </span>
      </div>
    </details>
  )
}
