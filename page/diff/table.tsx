import type { ComponentChildren } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { visible } from '../parts.js'
import { t } from '../words/index.js'
import { blocksOf, type Lines, type Row } from './rows.js'

const LINES_AT_A_TIME = 1000
const SIGNS = { same: ' ', removed: '−', added: '+' }

interface Props {
  path: string
  hunk: Lines
  /** Who wrote a line of the new side. */
  author?: (line: number) => ComponentChildren
}

export function HunkTable({ path, hunk, author }: Props) {
  const [count, setCount] = useState(LINES_AT_A_TIME)
  const blocks = useMemo(() => blocksOf({ ...hunk, lines: hunk.lines.slice(0, count) }, path), [hunk, count])
  const hasBothSides = blocks.some(({ left }) => left.length > 0) && blocks.some(({ right }) => right.length > 0)
  const isSplit = useDesk().layout === 'split' && hasBothSides
  const byline = (row?: Row) =>
    author && <td class={`author ${row?.kind ?? 'gap'}`}>{row?.new !== undefined && author(row.new)}</td>

  const sideBySide = (left: Row | undefined, right: Row | undefined) => (
    <tr>
      <LineNumber row={left} side="old" />
      <Code row={left} />
      <LineNumber row={right} side="new" />
      <Code row={right} />
      {byline(right)}
    </tr>
  )
  const unified = (row: Row) => (
    <tr>
      <LineNumber row={row} side="old" />
      <LineNumber row={row} side="new" />
      <Code row={row} />
      {byline(row)}
    </tr>
  )
  return (
    <>
      <table class="lines">
        <tbody>
          {blocks.flatMap(({ left, right }) =>
            isSplit
              ? Array.from({ length: Math.max(left.length, right.length) }, (_, at) => sideBySide(left[at], right[at]))
              : [...new Set([...left, ...right])].map(unified),
          )}
        </tbody>
      </table>
      {hunk.lines.length > count && (
        <button type="button" class="more" onClick={() => setCount(count + LINES_AT_A_TIME)}>
          {t.more(hunk.lines.length - count)}
        </button>
      )}
    </>
  )
}

const LineNumber = ({ row, side }: { row?: Row; side: 'old' | 'new' }) => (
  <td class={`number ${row?.kind ?? 'gap'}`}>{row?.[side]}</td>
)

function Code({ row }: { row?: Row }) {
  return (
    <td class={`code ${row?.kind ?? 'gap'}`} data-sign={row && SIGNS[row.kind]}>
      {row?.tokens.map(
        ({ text, style = '', isChanged }) =>
          text && <span class={isChanged ? `${style} changed` : style}>{visible(text)}</span>,
      )}
    </td>
  )
}
