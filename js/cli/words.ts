import type * as Api from '../../index.js'

const MOST_NAMED_RUNS = 10
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB']

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZE_UNITS.length - 1)
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${SIZE_UNITS[power]}`
}

/** To the minute, in the local zone. */
export function localTime(ms: number): string {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000)
  return shifted.toISOString().slice(0, 16).replace('T', ' ')
}

export function shortVersion(id: string): string {
  return id.slice(0, 12)
}

export function mountList(mounts: Api.MountInfo[]): string {
  return mounts.map(({ name, path }) => `${name} (${path})`).join(', ')
}

export function tally({ wrote }: Api.RunSummary): string {
  const isNoun = (kind: Api.FactKind) => ['command', 'decision', 'note'].includes(kind)
  const parts = wrote.map(({ kind, count }) => (isNoun(kind) ? counted(count, kind) : `${count} ${kind}`))
  return parts.join(', ') || 'nothing'
}

export function runState(run: Api.RunSummary): string {
  if (run.undoneBy) return 'undone'
  return run.endedAt ? 'ended' : 'open'
}

/** Names a run or a fork within a sentence. */
export function runTitle(run: Api.RunSummary): string {
  const details = [run.agent, run.goal && `"${run.goal}"`, localTime(run.startedAt), `wrote: ${tally(run)}`]
  return `${run.id} (${details.filter(Boolean).join(', ')})`
}

/** Names one run or several, oldest first, after a verb. */
export function runsTitle(runs: Api.RunSummary[]): string {
  const [first] = runs
  if (first && runs.length === 1) return `run ${runTitle(first)}`
  const ids = runs.map(({ id }) => id)
  const listed = ids.length > MOST_NAMED_RUNS ? [...ids.slice(0, MOST_NAMED_RUNS - 1), '...', ...ids.slice(-1)] : ids
  return `${counted(runs.length, 'run')}: ${listed.join(', ')}`
}

export function runHeading(run: Api.RunSummary): string {
  return `Run ${runTitle(run)}, ${runState(run)}`
}

/** For a suggested command, which may be pasted into a shell: a host's run ids can hold anything. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}
