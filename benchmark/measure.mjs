// Plays one case: its contenders take turns, round after round, so that the machine's moods fall on all alike.

import { fork, spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { SETTLE_MS } from './ours.mjs'
import { copyTree } from './tree.mjs'

/** @import { Case, Contender, Outcome, Request, Round, Tree } from './case.js' */

/**
 * @param {Case} benchCase
 * @param {Tree} tree
 * @param {string} scratch
 * @param {number} rounds
 * @returns {Promise<Outcome>}
 */
export async function measure(benchCase, tree, scratch, rounds) {
  const inputs = benchCase.prepare?.(tree, scratch) ?? []
  const folder = mkdtempSync(join(scratch, 'case-'))
  const players = benchCase.contenders.map((contender) => startPlayer(contender, tree, folder))
  try {
    await setTimeout(SETTLE_MS)
    for (const [index, { ask, place }] of players.entries()) {
      await ask({ caseName: benchCase.name, index, setting: { ...place, inputs } })
    }

    let disagreement
    // Round 0 warms up. It and one more at the end watch the event loop, which costs a little, so neither is timed.
    const lastTimed = Math.min(rounds, benchCase.maxRounds ?? rounds)
    for (let round = 0; round <= lastTimed + 1; round++) {
      const timed = round > 0 && round <= lastTimed
      for (const player of round % 2 ? players.toReversed() : players) {
        // So that nobody waits for the disk to take another's writes.
        spawnSync('sync', ['-f', scratch, ...(benchCase.otherDisks?.(inputs) ?? [])])
        const played = /** @type {Round} */ (await player.ask({ round, timed }))
        player.answers = played.answers
        player.stallMs = Math.max(player.stallMs, played.stallMs)
        if (timed) player.milliseconds.push(...played.milliseconds)
      }
      disagreement ??= findDisagreement(players)
    }

    const measurements = []
    for (const { contender, milliseconds, stallMs, ask } of players) {
      const { peakBytes } = /** @type {{ peakBytes?: number }} */ (await ask({ finish: true }))
      measurements.push({ contender, medianMs: median(milliseconds), peakBytes, stallMs })
    }
    return { measurements, disagreement }
  } finally {
    await Promise.all(players.map(({ stop }) => stop()))
    rmSync(folder, { recursive: true, force: true })
  }
}

/**
 * @param {Contender} contender
 * @param {Tree} tree
 * @param {string} folder
 */
function startPlayer(contender, tree, folder) {
  const ownFiles = contender.ownFiles?.(tree.files)
  const { root } = ownFiles ? copyTree(tree.root, ownFiles, mkdtempSync(join(folder, 'tree-'))) : tree
  const child = fork(new URL('contender.mjs', import.meta.url))
  const exited = new Promise((resolve) => child.once('exit', resolve))
  return {
    contender,
    place: { root, scratch: mkdtempSync(join(folder, 'scratch-')) },
    milliseconds: /** @type {number[]} */ ([]),
    stallMs: 0,
    answers: /** @type {string[][]} */ ([]),
    /**
     * @param {Request} request
     * @returns {Promise<unknown>}
     */
    ask: (request) =>
      new Promise((resolve, reject) => {
        child.once('message', resolve).send(request)
        exited.then(() => reject(new Error(`${contender.label} failed.`)))
      }),
    stop() {
      child.kill()
      return exited
    },
  }
}

/** @param {Array<{ contender: Contender, answers: string[][] }>} players */
function findDisagreement([first, ...others]) {
  for (const [call, expected] of first?.answers.entries() ?? []) {
    for (const { contender, answers } of others) {
      const [ours, theirs] = [expected.toSorted(), answers[call]?.toSorted() ?? []]
      const at = (ours.length > theirs.length ? ours : theirs).findIndex((_, index) => ours[index] !== theirs[index])
      if (at < 0) continue
      /** @param {string[]} answer */
      const show = (answer) => `${answer.length} items and ${JSON.stringify(answer[at]?.slice(0, 200))}`
      return `${first?.contender.label} has ${show(ours)} where ${contender.label} has ${show(theirs)}`
    }
  }
  return undefined
}

/** @param {number[]} values */
function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2
}
