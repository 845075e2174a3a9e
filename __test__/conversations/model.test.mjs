// Seeded random turns, a person's edits, and undo and redo of random sets of runs and hunks.
//
//   MOUNTKEEP_MODEL_STEPS=100000 npx vitest run __test__/conversations/model.test.mjs
//
// Every line is written once and starts with its writer's name, so the files themselves say who must still be there.
import { expect, test } from 'vitest'
import { seeded } from '../history/support/random.mjs'
import { fsck, synced } from '../history/support/stage.mjs'
import { changedLines, hunksOf, together } from './turns.mjs'

const PER_SEED = 50
const SEEDS = Number(process.env.MOUNTKEEP_MODEL_STEPS ?? 1000) / PER_SEED
const FIRST_SEED = Number(process.env.MOUNTKEEP_MODEL_SEED ?? 1)
const PATHS = ['work/a.txt', 'work/sub/b.txt']

const linesOf = (text) => text.match(/.*\n/g) ?? []
const start = (path) => Array.from({ length: 60 }, (_, n) => `start ${path} ${n}\n`).join('')

class Day {
  runs = []
  /** The person's lines, which no run and no person replaces. */
  theirs = []
  done = { turned: 0, roundTrips: 0 }
  #counter = 0

  constructor(place, seed) {
    this.place = place
    this.random = seeded(seed)
  }

  lines = () => PATHS.flatMap((path) => linesOf(this.place.get(path)))

  /** A few lines of a file replaced, added or removed. */
  vary(path, writer) {
    const lines = linesOf(this.place.get(path))
    for (let edits = 1 + this.random.int(3); edits > 0; edits--) {
      const at = this.random.int(lines.length)
      const removed = lines.slice(at, at + this.random.int(3)).filter((line, _, all) => !all.some((it) => it.startsWith('person')))
      lines.splice(at, removed.length, ...Array.from({ length: this.random.int(3) }, () => `${writer} ${++this.#counter}\n`))
    }
    return lines.join('')
  }

  person() {
    const path = this.random.pick(PATHS)
    this.place.put(path, this.vary(path, 'person'))
    this.theirs = this.lines().filter((line) => line.startsWith('person'))
  }

  async turn() {
    const run = await this.place.ws.startRun({ id: `run${this.runs.length}` })
    for (let writes = 1 + this.random.int(2); writes > 0; writes--) {
      const path = this.random.pick(PATHS)
      await run.write(path, this.vary(path, run.id))
    }
    this.runs.push(run)
  }

  async someWork() {
    const runs = this.random.some(this.runs, 1 + this.random.int(3))
    const work = await together(this.place.ws, ...runs)
    const isOwn = (line) => runs.some(({ id }) => line.startsWith(`${id} `))
    const added = changedLines(await work.diff()).filter((line) => line[0] === '+')
    expect(added.filter((line) => !isOwn(line.slice(1))), 'lines of others in the diff').toEqual([])
    return { work, isOwn }
  }

  async toggle(method) {
    const { work, isOwn } = await this.someWork()
    const hunks = this.random.chance(0.5) ? this.random.some(await hunksOf(work), 2) : undefined
    const before = this.lines()
    const { conflicts, changes } = await work[method]({ hunks: hunks?.map(({ id }) => id) })
    if (conflicts.length > 0) return expect(this.lines()).toEqual(before)
    this.done.turned += changes.length
    if (method === 'redo') return expect(this.lines().filter((line) => !before.includes(line) && !isOwn(line))).toEqual([])
    expect(before.filter((line) => !this.lines().includes(line) && !isOwn(line)), 'lines of others removed').toEqual([])
    const gone = hunks ? (line) => hunks.some(({ lines }) => lines.includes(`+${line.trimEnd()}`)) : isOwn
    return expect(this.lines().filter(gone), 'lines left by the undo').toEqual([])
  }

  async roundTrip() {
    const { work } = this.random.chance(0.5) ? await this.someWork() : { work: await together(this.place.ws, ...this.runs) }
    if ((await work.redo()).conflicts.length > 0) return
    const before = this.place.tree()
    if ((await work.undo()).conflicts.length > 0) return
    expect((await work.redo()).conflicts).toEqual([])
    expect(this.place.tree()).toEqual(before)
    this.done.roundTrips++
  }
}

const STEPS = [(day) => day.person(), (day) => day.turn(), (day) => day.toggle('undo'), (day) => day.toggle('redo'), (day) => day.roundTrip()]

test.each(Array.from({ length: SEEDS }, (_, i) => FIRST_SEED + i))('seed %i loses no line, and gives the same bytes back', async (seed) => {
  const place = await synced(Object.fromEntries(PATHS.map((path) => [path, start(path)])))
  const day = new Day(place, seed)
  await day.turn()
  await day.roundTrip()
  for (let step = 0; step < PER_SEED; step++) {
    await day.random.pick(STEPS)(day)
    const lines = day.lines()
    expect(lines.filter((line) => line.startsWith('person')), `after step ${step}`).toEqual(day.theirs)
    expect(lines.filter((line, at) => lines.indexOf(line) !== at), `lines twice after step ${step}`).toEqual([])
  }
  expect(Math.min(day.done.turned, day.done.roundTrips)).toBeGreaterThan(0)
  await place.ws.close()
  fsck(place.store)
})
