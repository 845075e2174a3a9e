// A diff for the page: the list of files at once, and each file's lines when it is seen.

import { type FileDiff, type Image, type Version, type Workspace, WorkspaceError } from 'mountkeep'

/** Some runs together, or a fork. */
export type Subject = { runs: string[] } | { fork: string }

export type Author = Pick<Version, 'run' | 'source' | 'time'>

export interface FileReview {
  diff: FileDiff | undefined
  /** By the line's number on the new side. */
  authors: Record<number, Author>
  /** As data URLs. */
  images: { old?: string; new?: string }
}

const open = (workspace: Workspace, subject: Subject) =>
  'fork' in subject ? workspace.openFork(subject.fork) : workspace.openRuns(subject.runs)

export async function changedFiles(workspace: Workspace, subject: Subject): Promise<FileDiff[]> {
  return (await open(workspace, subject)).diff({ stat: true })
}

export async function fileReview(
  workspace: Workspace,
  { subject, path }: { subject: Subject; path: string },
): Promise<FileReview> {
  const diffs = await (await open(workspace, subject)).diff({ path, hunks: true })
  const diff = diffs.find((each) => each.path === path)
  const review: FileReview = { diff: diff && { ...diff, patch: '' }, authors: {}, images: {} }
  if (!diff) return review
  if ('fork' in subject) {
    const fork = await workspace.openFork(subject.fork)
    if (diff.binary)
      review.images = { old: await dataUrl(workspace.readImage(path)), new: await dataUrl(fork.readImage(path)) }
    return review
  }
  const { before, after } = await versionsAround(workspace, subject.runs, path)
  const imageAt = (at: string | undefined) =>
    at === undefined ? undefined : dataUrl(workspace.readImage(path, { at }))
  if (diff.binary) review.images = { old: await imageAt(before), new: await imageAt(after) }
  else if (after !== undefined) review.authors = (await unlessRefused(authors(workspace, diff, after))) ?? {}
  return review
}

/** The version before the runs' first change of the file, and that of their last. */
async function versionsAround(
  workspace: Workspace,
  runs: string[],
  path: string,
): Promise<{ before?: string; after?: string }> {
  const { versions } = await workspace.log({ path, limit: Infinity })
  const isOwn = ({ run }: Version) => run !== undefined && runs.includes(run)
  const first = versions.findLastIndex(isOwn)
  return first < 0 ? {} : { before: versions[first + 1]?.id, after: versions.find(isOwn)?.id }
}

async function authors(
  workspace: Workspace,
  { path, hunks = [] }: FileDiff,
  at: string,
): Promise<FileReview['authors']> {
  const [blamed, { content }] = await Promise.all([workspace.blame(path, { at }), workspace.read(path, { at })])
  const lines = content.split('\n')
  const byLine = blamed.flatMap(({ fromLine, toLine, run, source, time }) =>
    Array<Author>(toLine - fromLine + 1).fill({ run, source, time }),
  )
  const found: FileReview['authors'] = {}
  for (const { newStart, lines: shown } of hunks) {
    for (const [offset, line] of shown.filter((each) => each[0] !== '-').entries()) {
      const index = newStart + offset - 1
      const author = byLine[index]
      // The diff also has lines that were undone by then. Better no name than a wrong one.
      if (author && lines[index]?.trim() === line.slice(1).trim()) found[index + 1] = author
    }
  }
  return found
}

export function unlessRefused<Value>(call: Promise<Value>): Promise<Value | undefined> {
  return call.catch((error: unknown) => (error instanceof WorkspaceError ? undefined : Promise.reject(error)))
}

async function dataUrl(reading: Promise<Image>): Promise<string | undefined> {
  const image = await unlessRefused(reading)
  return image && `data:${image.mimeType};base64,${image.data.toString('base64')}`
}
