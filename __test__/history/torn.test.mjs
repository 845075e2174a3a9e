// A power cut may lose or tear any file that was not synced, each by itself. Here a short life is copied while its
// store is open, and the copy is damaged at every pack and at every record of the journal in turn.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { posix } from '../support/platform.mjs'
import { open, scratch } from '../support/scratch.mjs'
import { collect, fsck, stage, versionIds } from './support/stage.mjs'

const A = 'work/a.txt'
const JOURNAL = 'store/mountkeep-local/journal'

/** Returns a folder with the mounts, the store and its forks as they stood at the end, and how to put it in place. */
async function shortLife() {
  const home = join(scratch(), 'home')
  const { ws, config } = await stage({ [A]: 'a' }, { root: join(home, 'mounts'), store: join(home, 'store') })
  await ws.checkpoint()
  const run = await ws.startRun({ id: 'first-run' })
  await run.write(A, 'by the run')
  await run.record('note', 'a note')
  await run.end()
  const fork = await ws.fork({ id: 'first-fork' })
  await fork.write('work/b.txt', 'by the fork')
  await fork.merge()
  await ws.createBranch('side')
  await ws.write(A, 'last')

  const versions = await versionIds(ws)
  const image = join(scratch(), 'image')
  fs.cpSync(home, image, { recursive: true })
  await ws.close()
  return { home, image, config, versions }
}

async function expectWholeAfter({ home, image, config, versions }, label, damage) {
  fs.rmSync(home, { recursive: true })
  fs.cpSync(image, home, { recursive: true })
  damage(home)
  const ws = await open(config)
  const warnings = collect(ws, 'warning')

  const logged = await versionIds(ws)
  expect(logged, label).toEqual(versions.slice(versions.length - logged.length))
  for (const { name } of await ws.branches()) await ws.log({ at: name })
  for (const { id } of (await ws.runs()).runs) await (await ws.openRun(id)).facts()
  for (const { id } of await ws.forks()) await (await ws.openFork(id)).diff()
  if (logged.length < versions.length) {
    await expect.poll(() => warnings.map(({ message }) => message).join(), { message: label }).toMatch(/earlier version/)
  }

  const run = await ws.startRun()
  await run.write('work/after.txt', 'works on')
  await ws.gc()
  expect(fs.readFileSync(join(home, 'mounts', A), 'utf8'), label).toBe('last')
  await ws.close()
  fsck(config.store)
}

const TEARS = {
  emptied: (file) => fs.truncateSync(file),
  halved: (file) => fs.truncateSync(file, fs.statSync(file).size >> 1),
  zeroed: (file) => fs.writeFileSync(file, Buffer.alloc(fs.statSync(file).size)),
  lost: (file) => fs.rmSync(file),
}

// Windows would refuse to copy the locked files of an open store.
posix.for(Object.keys(TEARS))('whichever pack or index is %s, every ref is whole', async (how, { expect }) => {
  const life = await shortLife()
  const files = fs.readdirSync(join(life.image, 'store/objects/pack'))
  expect(files.length).toBeGreaterThan(16)
  for (const name of files) {
    await expectWholeAfter(life, name, (home) => {
      const file = join(home, 'store/objects/pack', name)
      fs.chmodSync(file, 0o600)
      TEARS[how](file)
    })
  }
})

posix.for([0, 5])('wherever the journal ends, %i bytes into a record, every ref is whole', async (into, { expect }) => {
  const life = await shortLife()
  const journal = fs.readFileSync(join(life.image, JOURNAL), 'latin1')
  // The snapshot and the record after it are synced.
  const ends = [...journal.matchAll(/\n/g)].map(({ index }) => index + 1).slice(1, -1)
  expect(ends.length).toBeGreaterThan(16)
  for (const end of ends) {
    await expectWholeAfter(life, `cut at ${end}`, (home) => fs.truncateSync(join(home, JOURNAL), end + into))
  }
})
