// How the results that several commands share look to a person.

import type * as Api from '../../index.js'
import { type Printer, type Span, stdout, type Style, styled } from './printer.js'
import { counted, localTime, runState, tally } from './words.js'

const MOST_LISTED = 50

const CHANGE_STYLES: Record<Api.ChangeKind, Style> = { created: 'green', modified: 'yellow', deleted: 'red' }
const HUNK_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan', '\\': 'dim' }

const CONFLICTS: Record<Api.Conflict['kind'], string> = {
  both_changed: 'both sides changed it',
  changed_and_deleted: 'one side changed it and the other deleted it',
  file_and_directory: 'it is a file on one side and a folder on the other',
  name_collision: 'this disk cannot tell its name from another',
}

const PASSED_OVER: Record<Api.PassedOver['reason'], string> = {
  outside_include: "left out by the mount's rules",
  ignored: 'ignored',
  editor_file: 'left by an editor',
  too_large: 'too large for history',
  special_file: 'neither file, folder nor link',
  bad_name: 'with a name that is not UTF-8',
  no_history: 'in a mount without history',
}

const LEFT_ALONE: Partial<Record<Api.ErrorCode, string>> = {
  changed: 'it has changed since, or is in use',
  read_only: 'its mount is read-only',
  too_large: 'it was too large for the trash',
  no_space: 'the disk had no room for a copy',
  not_found: 'the trash no longer has it',
  reserved: 'files that the mount does not hold were removed here',
  io: 'not all that happened here is known',
}

export function showDiffs(printer: Printer, diffs: Api.FileDiff[]): void {
  for (const { patch, path, kind } of diffs) {
    if (patch === '') {
      printer.line(styled('bold', `${path}: ${kind}, outside history`))
      continue
    }
    const lines = patch.replace(/\n$/, '').split('\n')
    const firstHunk = lines.findIndex((line) => line.startsWith('@@'))
    const paint = (line: string, at: number): Span => {
      const style = firstHunk < 0 || at < firstHunk ? 'bold' : HUNK_STYLES[line.charAt(0)]
      return style ? styled(style, line) : line
    }
    // `git apply` needs the CRs, and a person needs to see them.
    printer.content(lines.map(paint), !printer.isTerminal)
  }
}

export function showHunk(printer: Printer, { oldStart, oldLines, newStart, newLines, lines }: Api.Hunk): void {
  const paint = (line: string): Span => {
    const style = HUNK_STYLES[line.charAt(0)]
    return style ? styled(style, line) : line
  }
  printer.content([`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, ...lines].map(paint), false)
}

export function diffTotals(diffs: Api.FileDiff[]): string {
  const sum = (key: 'added' | 'removed') => diffs.reduce((total, diff) => total + diff[key], 0)
  return `${counted(diffs.length, 'file')}, +${sum('added')} -${sum('removed')}`
}

export function showDiffStat(diffs: Api.FileDiff[]): void {
  const lines = ({ binary, added, removed }: Api.FileDiff) => (binary ? 'binary' : `+${added} -${removed}`)
  stdout.table(diffs.map((diff) => [styled(CHANGE_STYLES[diff.kind], diff.kind), diff.path, lines(diff)]))
  stdout.line(diffTotals(diffs))
}

export function showChanges(changes: Api.Change[]): void {
  for (const { kind, path } of changes) stdout.line('  ', styled(CHANGE_STYLES[kind], kind.padEnd(10)), path)
}

/** For a list that may be a whole tree. */
export function showFirstChanges(changes: Api.Change[]): void {
  showChanges(changes.slice(0, MOST_LISTED))
  if (changes.length > MOST_LISTED) stdout.line(`  and ${changes.length - MOST_LISTED} more, which --json lists`)
}

export function showConflicts(printer: Printer, conflicts: Api.Conflict[]): void {
  for (const { path, kind } of conflicts) printer.line('  ', styled('red', 'conflict  '), `${path}: ${CONFLICTS[kind]}`)
}

export function showAdjacent(printer: Printer, adjacent: string[] = []): void {
  const advice = 'merged with a change on the very next line, so check it'
  for (const path of adjacent) printer.line('  ', styled('yellow', 'adjacent  '), `${path}: ${advice}`)
}

/** What a person would take to be covered, and is not. */
export function showLeftAlone(printer: Printer, { uncredited = [], incomplete = [] }: Partial<Api.Merged>): void {
  const line = (text: string) => printer.line('  ', styled('yellow', 'left      '), text)
  for (const { path, kind } of uncredited) line(`${path}: ${kind} while the run's commands ran, perhaps by someone else`)
  for (const { path, code } of incomplete) line(`${path}: ${LEFT_ALONE[code] ?? `it could not be looked at (${code})`}`)
}

/** Only the lines between conflict markers: `marked` is the whole file. */
export function showClashingLines(printer: Printer, { marked = '' }: Api.Conflict): void {
  let isInside = false
  for (const line of marked.split(/\r?\n/)) {
    isInside ||= line.startsWith('<<<<<<<')
    if (isInside) printer.line('    ', /^([<=|>])\1{6}/.test(line) ? styled('cyan', line) : line)
    isInside &&= !line.startsWith('>>>>>>>')
  }
}

export function showPassedOver(passedOver: Api.PassedOver[]): void {
  for (const { mount, reason, count } of passedOver) {
    stdout.line(styled('dim', `Passed over in ${mount}: ${count} ${PASSED_OVER[reason]}`))
  }
}

export function showRuns(runs: Api.RunSummary[], heading: 'RUN' | 'LAST RUN' | 'FORK'): void {
  const row = (run: Api.RunSummary) => [
    styled('yellow', run.id),
    localTime(run.startedAt),
    heading === 'FORK' ? '' : runState(run),
    tally(run),
    run.agent ?? '',
    run.goal ?? '',
  ]
  stdout.table(runs.map(row), [heading, 'STARTED', 'STATE', 'WROTE', 'AGENT', 'GOAL'])
}

export function showMounts(mounts: Array<Api.MountInfo & { fileCount?: number }>): void {
  const row = ({ name, path, mode, state, fileCount, label, include }: (typeof mounts)[number]) => [
    styled('bold', name),
    path,
    mode,
    styled('red', state === 'available' ? '' : state),
    fileCount?.toLocaleString('en') ?? '',
    label ?? '',
    include?.map((entry) => (typeof entry === 'string' ? entry : entry.glob)).join(' ') ?? '',
  ]
  stdout.table(mounts.map(row), ['MOUNT', 'FOLDER', 'MODE', 'STATE', 'FILES', 'LABEL', 'INCLUDE'])
}
