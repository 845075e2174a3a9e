// Turns of a conversation on files of numbered lines.

export const F = 'work/f.txt'

/** Forty lines, with those given (by number, from 1) replaced. */
export const page = (changed = {}) => Array.from({ length: 40 }, (_, i) => `${changed[i + 1] ?? `line ${i + 1}`}\n`).join('')

/** A run that replaces each whole line of `F` that `edits` names, and ends. */
export async function turn(ws, edits, options) {
  const run = await ws.startRun(options)
  for (const [from, to] of Object.entries(edits)) await run.edit(F, `${from}\n`, `${to}\n`)
  await run.end()
  return run
}

export const together = (ws, ...runs) => ws.openRuns(runs.map(({ id }) => id))
export const hunksOf = async (work) => (await work.diff({ hunks: true })).flatMap(({ hunks }) => hunks)

/** The lines that some diffs add or remove. */
export const changedLines = (diffs) => diffs.flatMap(({ patch }) => patch.split('\n').filter((line) => /^[-+](?!-- |\+\+ )/.test(line)))
