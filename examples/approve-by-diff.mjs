// A command runs in a complete fork first. A person sees what it did, and only then does it reach the project.

import { Workspace } from 'mountkeep'
import { makeFolder } from './support/scratch.mjs'

const { folder, store } = makeFolder({ 'greeting.txt': 'helo\n', 'notes.txt': 'Keep me.\n' })
const workspace = await Workspace.open({
  store,
  mounts: [{ name: 'app', path: folder }],
  commands: { allow: 'any', preset: 'coding' },
  // Each fork is then made from the last one's tree.
  spareForks: 1,
})

/**
 * Stands for a person.
 * @param {import('mountkeep').FileDiff[]} diffs
 */
const approves = (diffs) => diffs.every(({ kind }) => kind !== 'deleted')

for (const command of ['echo hello > greeting.txt', 'rm *.txt']) {
  const fork = await workspace.fork({ complete: true, goal: command })
  await fork.exec(command)
  const diffs = await fork.diff()
  console.log(`$ ${command}\n${diffs.map(({ patch }) => patch).join('')}`)
  if (approves(diffs)) {
    const { conflicts } = await fork.merge()
    console.log(conflicts.length === 0 ? 'Merged.\n' : 'The project has changed meanwhile, so nothing was merged.\n')
  } else {
    console.log('Rejected.\n')
  }
  await fork.discard()
}
console.log(`The project has ${(await workspace.glob('**')).paths.join(' and ')}.`)
await workspace.close()
