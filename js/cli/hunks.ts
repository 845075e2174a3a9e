// Asks about each hunk of some runs' changes, as `git add -p` does.

import type * as Api from '../../index.js'
import { ask, canAsk } from './confirm.js'
import { Refusal } from './failure.js'
import { isWithin } from './paths.js'
import { hint, stderr, styled } from './printer.js'
import { showHunk } from './show.js'

const ANSWERS = {
  y: 'this hunk',
  n: 'not this hunk',
  a: 'this hunk and the rest of the file',
  d: 'neither this hunk nor the rest of the file',
  q: 'no more: go on with those chosen so far',
}

type Answer = keyof typeof ANSWERS

interface Offer {
  verb: 'Undo' | 'Redo' | 'Commit'
  title: string
  /** Workspace paths. Default: all. */
  only?: string[]
}

/** Returns the ids of the chosen hunks, which is none only if there were none to offer. */
export async function chooseHunks(work: Api.Work, offer: Offer): Promise<string[]> {
  if (!canAsk()) throw new Refusal('Nothing was changed: --patch needs a terminal to ask on.')
  const files = await filesOnOffer(work, offer)
  if (files.length === 0) return []
  stderr.line(offer.title)
  hint('Each hunk is shown as the run made it. Type ? for help.')
  const chosen = await askThrough(files, offer.verb)
  if (chosen.length === 0) throw new Refusal('No hunk was chosen, so nothing was changed.')
  stderr.line()
  return chosen
}

async function filesOnOffer(work: Api.Work, { verb, only }: Offer): Promise<Api.FileDiff[]> {
  const isOpen = ({ undone = false }: { undone?: boolean }) => undone === (verb === 'Redo')
  return (await work.diff({ hunks: true }))
    .filter(({ path }) => only?.some((scope) => isWithin(path, scope)) ?? true)
    .map((file) => ({ ...file, hunks: file.hunks?.filter(isOpen) }))
    .filter(({ hunks }) => hunks?.length)
}

async function askThrough(files: Api.FileDiff[], verb: string): Promise<string[]> {
  const chosen: string[] = []
  for (const { path, kind, binary, hunks = [] } of files) {
    stderr.line(styled('bold', `${path}: ${kind}${binary ? ', binary' : ''}`))
    let answer: Answer | undefined
    for (const [at, hunk] of hunks.entries()) {
      if (answer !== 'a') {
        if (hunk.lines.length > 0) showHunk(stderr, hunk)
        answer = await askUntilAnswered(`(${at + 1}/${hunks.length}) ${verb} this hunk?`)
      }
      if (answer === 'q') return chosen
      if (answer === 'd') break
      if (answer !== 'n') chosen.push(hunk.id)
    }
  }
  return chosen
}

async function askUntilAnswered(question: string): Promise<Answer> {
  for (;;) {
    const answer = await ask(question, [...Object.keys(ANSWERS), '?'].join(','))
    if (answer === undefined) throw new Refusal('Nothing was changed.')
    if (Object.hasOwn(ANSWERS, answer)) return answer as Answer
    for (const [key, meaning] of Object.entries(ANSWERS)) hint(`${key} - ${meaning}`)
  }
}
