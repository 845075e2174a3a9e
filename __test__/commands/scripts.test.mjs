// Runs of random shell commands, as an ordinary user. Each undo and redo must give exactly the tree of that moment.

import { expect } from 'vitest'
import { giveAway, inChild, scratch } from '../support/scratch.mjs'
import { confined, policyFor } from './support.mjs'

const SEEDS = Number(process.env.MOUNTKEEP_SCRIPT_SEEDS ?? 30)
const FILES = {
  '.gitignore': '/data\n*.log\n',
  'data/a': { content: 'data a', mode: 0o600 },
  'data/b/a': 'data b a',
  'data/b/b/': '',
  'data/c.log': { link: 'a' },
  'src/a': 'src a',
  'src/b/a': { content: 'src b a', mode: 0o755 },
  'src/b/c.log': 'log',
  'src/c.log/a': 'in an ignored folder',
  'env/a': 'env a',
  'env/b/a': 'env b a',
}

confined.for(Array.from({ length: SEEDS }, (_, index) => index + 1))('seed %i', async (seed) => {
  const [dir, home] = [scratch(FILES), scratch()]
  giveAway(dir, home)
  const config = { mounts: [{ name: 'work', path: dir }], store: `${home}/store`, commands: policyFor('bubblewrap') }
  const { scripts, turns } = await inChild(play, { input: { config, dir, seed }, unprivileged: true })
  for (const { name, left, actual, expected } of turns)
    expect({ name, left, tree: actual }, JSON.stringify(scripts, null, 1)).toEqual({ name, left: [], tree: expected })
})

async function play({ Workspace, fs, input: { config, dir, seed } }) {
  let state = Math.imul(seed, 2654435761)
  const below = (count) => ((state = (Math.imul(state, 1103515245) + 12345) >>> 0) >>> 8) % count
  const pick = (list) => list[below(list.length)]
  const some = (most, make) => Array.from({ length: 1 + below(most) }, make)
  const path = () => [pick(['data', 'data', 'src', 'env']), ...Array.from({ length: pick([0, 1, 1, 1, 2, 2]) }, () => pick(['a', 'b', 'c.log']))].join('/')
  const COMMANDS = [
    () => `echo ${below(1000)} > ${path()}`,
    () => `echo ${below(1000)} >> ${path()}`,
    () => `sed -i s/a/${below(1000)}/ ${path()}`,
    () => `rm -rf ${path()}`,
    () => `mkdir -p -m ${pick([700, 755])} ${path()}`,
    () => `mv -T ${path()} ${path()}`,
    (to = path()) => `rm -rf ${to}; mv -T ${path()} ${to}`,
    (to = path()) => `rm -rf ${to}; cp -rT ${path()} ${to}`,
    (to = path()) => `rm -rf ${to}; ${pick([`ln -s b ${to}`, `echo file > ${to}`, `mkdir ${to}; echo new > ${to}/a`])}`,
    () => `chmod ${pick(['-R a-w', '-R u+w', 'go-rx', 'g+w', 'g+s'])} ${path()}`,
    () => `ln ${path()} ${path()}`,
    // As a generator does that has nothing new to say.
    (at = path()) => `cp -a ${at} "$TMPDIR/same" && rm -rf ${at} && cp -aT "$TMPDIR/same" ${at}; rm -rf "$TMPDIR/same"`,
    // As uv does.
    () => `rm -rf env; mkdir env; echo '*' > env/.gitignore`,
    () => pick(['rm .gitignore', "echo '*.log' > .gitignore", "printf '/data\\n*.log\\n' > .gitignore", 'rm env/.gitignore']),
    () => 'sleep 0.05',
  ]
  const look = (name = '') => {
    const stat = fs.lstatSync(`${dir}/${name}`)
    if (stat.isSymbolicLink()) return { [name]: `-> ${fs.readlinkSync(`${dir}/${name}`)}` }
    const mode = (stat.mode & 0o7777).toString(8)
    if (stat.isFile()) return { [name]: `${mode} ${fs.readFileSync(`${dir}/${name}`, 'utf8')}` }
    return Object.assign({ [name]: mode }, ...fs.readdirSync(`${dir}/${name}`).map((child) => look(`${name}/${child}`)))
  }

  const ws = await Workspace.open(config)
  const scripts = some(3, () => some(2, () => some(4, () => pick(COMMANDS)()).join('; ')))
  const trees = [look()]
  const runs = []
  for (const commands of scripts) {
    // So that the folders are plainly older than the run.
    await new Promise((resolve) => setTimeout(resolve, 10))
    const run = await ws.startRun()
    for (const command of commands) await run.exec(['sh', '-c', command])
    await run.end()
    runs.push(run)
    trees.push(look())
  }

  const turns = []
  const turn = async (name, work, expected) => {
    const { conflicts, incomplete = [], uncredited = [] } = await work[name]().catch((error) => ({ conflicts: [error.message] }))
    turns.push({ name: `${turns.length}: ${name}`, left: [...conflicts, ...incomplete, ...uncredited], actual: look(), expected })
  }
  const all = await ws.openRuns(runs.map(({ id }) => id))
  const together = async () => [await turn('undo', all, trees[0]), await turn('redo', all, trees.at(-1))]
  const oneByOne = async () => {
    for (let at = runs.length - 1; at >= 0; at--) await turn('undo', runs[at], trees[at])
    for (let at = 0; at < runs.length; at++) await turn('redo', runs[at], trees[at + 1])
  }
  const way = pick([together, oneByOne])
  await way()
  await way()
  await ws.close()
  return { scripts: [way.name, ...scripts], turns }
}
