// Runs in two processes, their jobs and a person change files at random. Then the runs are undone in a random order.

import { describe, expect } from 'vitest'
import { giveAway, inChild, scratch, tree } from '../support/scratch.mjs'
import { LINUX, policyFor, testUnder, visibleScratch } from './support.mjs'

const FILES = 5
const LINES = 40
const IGNORED = 12
const STEPS = Number(process.env.MOUNTKEEP_COMMAND_STEPS ?? 60)
const range = (count) => [...Array(count).keys()]

/** Lines that are far enough apart to merge. Each is changed at most once. */
const original = () => range(LINES).map((line) => `slot ${line}\n--\n`).join('')

describe.for(LINUX)('under %s', (sandbox) => {
  testUnder(sandbox).for([
    ['the user of the tests', 1, false],
    ['an ordinary user', 2, true],
  ])("every person's line stays, every run's goes and every ignored file is back, as %s", async ([, seed, unprivileged]) => {
    const ignored = Object.fromEntries(range(IGNORED).map((index) => [`data/${index % 3}/${index}`, `precious ${index}`]))
    const texts = Object.fromEntries(range(FILES).map((index) => [`src/${index}.txt`, original()]))
    const dir = scratch({ '.gitignore': 'data/\n', ...texts, ...ignored })
    const [home, orders] = [scratch(), visibleScratch()]
    if (unprivileged) giveAway(dir, home, orders)
    const config = { mounts: [{ name: 'work', path: dir }], store: `${home}/store`, commands: policyFor(sandbox) }
    const input = { config, dir, orders, lines: LINES, steps: STEPS, texts: Object.keys(texts), ignored: Object.keys(ignored) }
    const half = (index) => inChild(day, { input: { ...input, index, seed: seed * 2 + index }, unprivileged })
    const halves = await Promise.all([half(0), half(1)])

    const runs = halves.flatMap((made) => made.runs).sort((a, b) => a.order - b.order)
    const left = await inChild(undoAll, { input: { config, ids: runs.map(({ id }) => id) }, unprivileged })
    expect(left).toEqual([])
    const expected = { '.gitignore': 'data/\n', ...texts, ...ignored }
    for (const { path, line, content } of halves.flatMap((made) => made.saves))
      expected[path] = line === undefined ? content : expected[path].replace(`slot ${line}\n`, content)
    expect(tree(dir)).toEqual(expected)
  })
})

/** One process's part of the day. Only the two processes' edits of one file are kept apart, by a lock beside the mount. */
async function day({ Workspace, fs, input }) {
  const { config, dir, orders, index, lines, steps, texts } = input
  let state = input.seed
  const below = (count) => ((state = (Math.imul(state, 1103515245) + 12345) >>> 0) >>> 8) % count
  const pick = (list) => list[below(list.length)]
  const pause = () => new Promise((resolve) => setTimeout(resolve, 3))
  const until = async (probe) => {
    while (!(await probe())) await pause()
  }
  const ws = await Workspace.open(config)
  const runs = await Promise.all([0, 1, 2].map(() => ws.startRun()))
  const saves = []

  // A job does what the files in its folder of orders say, one after another.
  const report = 'sleep 0.1; : > /dev/null; echo "done $n"'
  const serve = `n=0; while :; do if [ -e "$1/$n" ]; then sh "$1/$n"; ${report}; n=$((n+1)); else sleep 0.01; fi; done`
  const startJob = async (run) => {
    const folder = `${orders}/${run.id}`
    fs.mkdirSync(folder)
    const { id } = await run.exec(['sh', '-c', serve, 'sh', folder], { background: true })
    let count = 0
    return async (script) => {
      const number = count++
      fs.writeFileSync(`${folder}/next`, script)
      fs.renameSync(`${folder}/next`, `${folder}/${number}`)
      await until(async () => (await run.jobOutput(id)).stdout.includes(`done ${number}\n`))
    }
  }
  const inForeground = (run) => async (script) => {
    const { exitCode, stderr, note } = await run.exec(['sh', '-c', script])
    if (exitCode !== 0 || note) throw new Error(`${script}: ${stderr} ${note}`)
  }
  const agents = [...runs.map(inForeground), ...(await Promise.all(runs.slice(1).map(startJob)))]

  const holding = async (path, work) => {
    const lock = `${orders}/${path.replace('/', '-')}`
    const take = () => fs.promises.mkdir(lock).then(() => true, () => false)
    await until(take)
    await work()
    fs.rmdirSync(lock)
  }
  const free = texts.flatMap((path) => [...Array(lines / 2).keys()].map((half) => ({ path, line: half * 2 + index })))
  const ignored = input.ignored.filter((_, at) => at % 2 === index)
  const take = (list) => list.splice(below(list.length), 1)[0]

  const editBy = (agent) => {
    const { path, line } = take(free)
    const edit = `sed 's/^slot ${line}$/agent ${line}/'`
    const ways = [`${edit} -i ${path}`, `${edit} ${path} > "$TMPDIR/${line}-${path[4]}"; cat "$TMPDIR/${line}-${path[4]}" > ${path}`]
    return holding(path, () => agent(pick(ways)))
  }
  const isBeingChanged = (path) => {
    const folder = `${config.store}/mountkeep-local/commands`
    const lastWord = (name) => {
      const words = fs.readFileSync(`${folder}/${name}`, 'utf8').split('\n')
      return words.findLast((word) => /^\{"(Claims|Is|Releases)"/.test(word) && word.includes(`"work/${path}"`)) ?? ''
    }
    try {
      return fs.readdirSync(folder).some((name) => /"Claims"|"Open"/.test(lastWord(name)))
    } catch (error) {
      // A command has just ended, and taken its notice away.
      if (error.code === 'ENOENT') return true
      throw error
    }
  }
  const editByPerson = () => {
    const { path, line } = take(free)
    return holding(path, async () => {
      // No person is quicker than the trace, or than history.
      await until(() => !isBeingChanged(path))
      if (fs.readFileSync(`${dir}/${path}`, 'utf8').includes('agent')) await ws.sync()
      const content = `person ${line}\n`
      const text = fs.readFileSync(`${dir}/${path}`, 'utf8').replace(`slot ${line}\n`, content)
      fs.writeFileSync(`${orders}/saved-${index}-${line}-${path[4]}`, text)
      fs.copyFileSync(`${orders}/saved-${index}-${line}-${path[4]}`, `${dir}/${path}`)
      saves.push({ path, line, content })
    })
  }
  const STEPS = [
    () => editBy(pick(agents)),
    () => editBy(pick(agents)),
    editByPerson,
    (name) => pick(agents)(`echo new > src/${name}.tmp; mv src/${name}.tmp src/${name}`),
    (name) => {
      fs.writeFileSync(`${dir}/src/${name}`, 'theirs')
      saves.push({ path: `src/${name}`, content: 'theirs' })
    },
    (name) => pick(agents)(`mkdir -p data/${name}.tmp/x; : > data/${name}.tmp/x/f; mv data/${name}.tmp data/${name}`),
    () => ignored.length > 0 && pick(agents)(`${pick(['rm', 'echo x >', 'sed -i s/p/q/'])} ${take(ignored)}`),
  ]
  let next = 0
  const work = async () => {
    while (next < steps && free.length > 0) await pick(STEPS)(`new-${index}-${next++}`)
  }
  await Promise.all([work(), work(), work()])
  for (const run of runs) await run.end()
  await ws.close()
  return { runs: runs.map(({ id }) => ({ id, order: below(1000) })), saves }
}

async function undoAll({ Workspace, input }) {
  const ws = await Workspace.open(input.config)
  const left = []
  for (const id of input.ids) {
    const { conflicts, uncredited = [], incomplete = [] } = await (await ws.openRun(id)).undo()
    left.push(...conflicts, ...uncredited, ...incomplete)
  }
  await ws.close()
  return left
}
