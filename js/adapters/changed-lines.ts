// The lines that a unified diff changes, without its context, so that two diffs of one change can be compared.

/** One run of removed and added lines. */
export interface ChangedLines {
  /** Where it starts in the old file, from 1. */
  line: number
  /** As in the diff, each with its `-` or `+`. */
  lines: string[]
}

export function changedLines(patch: string): ChangedLines[] {
  const runs: ChangedLines[] = []
  let open: ChangedLines | undefined
  let line: number | undefined
  for (const text of patch.split('\n')) {
    const header = /^@@ -(\d+)(,0 )?/.exec(text)
    if (header) {
      // A hunk with no old lines names the line before it.
      line = Number(header[1]) + (header[2] ? 1 : 0)
      open = undefined
    } else if (line === undefined) {
      continue
    } else if (text.startsWith(' ')) {
      line += 1
      open = undefined
    } else if (text.startsWith('-') || text.startsWith('+')) {
      if (!open) runs.push((open = { line, lines: [] }))
      open.lines.push(text)
      if (text.startsWith('-')) line += 1
    } else if (text.startsWith('\\')) {
      open?.lines.push(text)
    }
  }
  return runs
}

/** Where `runs` lie once `earlier`, a change to the same old file, has been made. */
export function shiftedBy(earlier: ChangedLines[], runs: ChangedLines[]): ChangedLines[] {
  return runs.map(({ line, lines }) => {
    const above = earlier.filter((run) => run.line + count(run, '-') <= line)
    const growth = above.reduce((sum, run) => sum + count(run, '+') - count(run, '-'), 0)
    return { line: line + growth, lines }
  })
}

function count({ lines }: ChangedLines, sign: '-' | '+'): number {
  return lines.filter((text) => text.startsWith(sign)).length
}
