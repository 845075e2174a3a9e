// Once a pass has met only old timestamps, the next one goes by stat data alone. It must still see every change.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { lacks } from '../support/disks.mjs'
import { openWork, until } from '../support/scratch.mjs'

const FILES = { 'a/b/file': 'one', 'empty/': '', '.gitignore': 'skipped\n', skipped: 'x', link: { link: 'a/b/file' } }

const CHANGES = {
  'an overwrite with its size and mtime kept': [
    (at) => {
      fs.writeFileSync(at('a/b/file'), 'two')
      fs.utimesSync(at('a/b/file'), 1000, 1000)
    },
    ['work/a/b/file'],
  ],
  'a new mode': [(at) => fs.chmodSync(at('a/b/file'), 0o700), ['work/a/b/file']],
  'a file in an empty folder': [(at) => fs.writeFileSync(at('empty/new'), ''), ['work/empty/new']],
  'a deletion': [(at) => fs.rmSync(at('link')), ['work/link']],
  'an edited .gitignore': [(at) => fs.writeFileSync(at('.gitignore'), 'another\n'), ['work/.gitignore', 'work/skipped']],
}

describe.each(['never', 'always'])('with watch: %s', (watch) => {
  test.for(Object.entries(CHANGES))('a sync after quiet ones sees %s', async ([name, [change, paths]], ctx) => {
    if (name === 'a new mode' && process.platform === 'win32') lacks(ctx, "POSIX's modes")
    const { dir, ws } = await openWork(FILES, { watch, watchDebounceMs: 600_000 })
    fs.utimesSync(join(dir, 'a/b/file'), 1000, 1000)
    // The watcher's first pass must not be the one that finds the change.
    if (watch === 'always') await until(async () => (await ws.log()).versions.length)
    // Any longer wait serves as well: it only makes the timestamps old.
    await sleep(100)
    const { passedOver } = await ws.sync()
    expect(await ws.sync()).toEqual({ changes: [], conflicts: [], incomplete: [], passedOver })
    change((path) => join(dir, path))
    expect((await ws.sync()).changes.map(({ path }) => path)).toEqual(paths)
  })
})

describe('what no walk lists', () => {
  async function quietly(ws) {
    await sleep(100)
    await ws.sync()
    expect((await ws.sync()).changes).toEqual([])
  }
  const changed = async (ws) => (await ws.sync()).changes.map(({ path }) => path)

  test('an edit of a .gitignore that ignores itself is seen', async () => {
    const { dir, ws } = await openWork({ 'venv/.gitignore': '*\n', 'venv/kept': 'x' })
    await quietly(ws)
    fs.writeFileSync(join(dir, 'venv/.gitignore'), '.*\n')
    expect(await changed(ws)).toEqual(['work/venv/kept'])
  })

  test('an edit of an ignored file that a tool wrote is seen', async () => {
    const { dir, ws } = await openWork({ '.gitignore': 'dist\n', 'dist/': '' })
    await ws.write('work/dist/out', 'one')
    await quietly(ws)
    fs.writeFileSync(join(dir, 'dist/out'), 'two')
    expect(await changed(ws)).toEqual(['work/dist/out'])
  })

  test('a link is taken in once it no longer leads to a left-out file', async () => {
    const files = { '.gitignore': 'dist\n', '.env': 'x', plain: '', 'dist/hop': { link: '../.env' }, link: { link: 'dist/hop' } }
    const { dir, ws } = await openWork(files, { exclude: ['.env'] })
    await quietly(ws)
    fs.rmSync(join(dir, 'dist/hop'))
    fs.symlinkSync('../plain', join(dir, 'dist/hop'))
    expect(await changed(ws)).toEqual(['work/link'])
  })
})
