// A workspace with spares remembers what it found in the original, and has to notice every change to that.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { needs } from '../support/disks.mjs'
import { linux } from '../support/platform.mjs'
import { gitIn } from '../support/repository.mjs'
import { open, scratch } from '../support/scratch.mjs'
import { DRAFTS, entries, forkable, settle } from './support.mjs'

const FILES = {
  'work/.gitignore': '*.log\n',
  'work/.env': 'secret',
  'work/a/b/c/deep.txt': 'deep',
  'work/a/b/c/deep.log': 'log',
  // Only the listing can bring an empty folder. A file that it missed would come from history.
  'work/a/b/c/empty.log/': '',
  'work/a/b/c/empty.tmp/': '',
  'work/a/b/note.txt': 'note',
  'work/a/file.txt': 'file',
  'work/venv/.gitignore': '*\n',
  'work/venv/lib.py': 'lib',
  'work/links/hop': { link: '../a/file.txt' },
  'work/links/hidden-hop': { link: '../.env' },
  'work/other/to-hop': { link: '../links/hop' },
  'work/other/to-hidden-hop': { link: '../links/hidden-hop' },
}

async function setUp(mount) {
  const place = await forkable(FILES, { spareForks: 1, mounts: { work: { exclude: ['.env'], watch: 'always', ...mount } } })
  const plain = await open({ mounts: place.config.mounts })
  const shell = (script) => execFileSync('sh', ['-ec', script], { cwd: place.at('work') })
  const expectAsFresh = async (options) => {
    const [[fork, copy], fresh] = [await place.fork(options), await plain.fork(options)]
    const [reused, wanted] = [copy.at('work'), fresh.directories.work].map(entries)
    // A link to a shared folder is made at the time of the fork.
    for (const path of options?.share ?? []) for (const side of [reused, wanted]) side[path.slice('work/'.length)] = 'shared'
    expect(reused).toEqual(wanted)
    expect(await fork.diff()).toEqual([])
    await Promise.all([fork.discard(), fresh.discard()])
  }
  await settle()
  return { ...place, shell, expectAsFresh }
}

linux.for([
  'echo longer > a/b/c/deep.txt',
  'echo saved > a/b/tmp; mv a/b/tmp a/b/note.txt',
  'echo new > top.txt',
  'mkdir -p a/new/x; echo "*.tmp" > a/new/.gitignore; : > a/new/x/f; : > a/new/x/f.tmp',
  'rm -r a/b',
  'mv a/b moved',
  'mv a/b moved; ln -s ../moved a/b',
  'mv a/b moved; mkdir -p a/b/c; : > a/b/c/another',
  'rm -r a/b; : > a/b',
  'rm a/file.txt; mkdir a/file.txt; : > a/file.txt/f',
  'echo "!*.log" > a/.gitignore',
  'echo "*.tmp" > .gitignore',
  'rm .gitignore',
  'ln -sf ../.env links/hop',
  'ln -sf ../a/file.txt links/hidden-hop',
])('a fork after `%s` equals a fresh one', async (script, ctx) => {
  needs(ctx, 'getfattr')
  const { shell, expectAsFresh } = await setUp()
  await expectAsFresh()
  shell(script)
  await settle()
  await expectAsFresh()
  await expectAsFresh()
})

linux('it sees the rules of a repository that starts or changes in a folder', async (ctx) => {
  needs(ctx, 'getfattr')
  const { at, put, expectAsFresh } = await setUp()
  await expectAsFresh()
  gitIn(at('work/a'), 'init', '-q')
  put('work/a/.git/info/exclude', '*.tmp\n')
  await settle()
  await expectAsFresh()
  put('work/a/.git/info/exclude', '')
  await expectAsFresh()
})

linux('it sees a change to a `.gitignore` that the mount does not hold', async (ctx) => {
  needs(ctx, 'getfattr')
  const { shell, expectAsFresh } = await setUp({ include: ['*.txt', '*.log'], gitignore: true })
  await expectAsFresh()
  shell('echo "*.tmp" > .gitignore')
  await expectAsFresh()
})

linux('it sees a `.gitignore` that was too large to read, and no longer is', async (ctx) => {
  needs(ctx, 'getfattr')
  const { shell, expectAsFresh } = await setUp()
  shell('truncate -s 5M a/.gitignore')
  await settle()
  await expectAsFresh()
  shell('echo "*.tmp" > a/.gitignore')
  await expectAsFresh()
})

linux('it sees writes that the watcher cannot', async (ctx) => {
  needs(ctx, 'getfattr')
  const { at, expectAsFresh } = await setUp()
  await expectAsFresh()
  const outside = join(scratch(), 'another-name')
  fs.linkSync(at('work/a/b/note.txt'), outside)
  fs.writeFileSync(outside, 'unannounced')
  await expectAsFresh()
})

linux('a folder that one fork shared is whole in the next', async (ctx) => {
  needs(ctx, 'getfattr')
  const { expectAsFresh } = await setUp()
  for (const options of [{ share: ['work/venv'] }, { share: ['work/venv'] }, { complete: true }]) await expectAsFresh(options)
})

linux('a draft that came after the last fork is in the next', async () => {
  const place = await forkable(FILES, { spareForks: 1, mounts: { work: DRAFTS } })
  await settle()
  await (await place.ws.fork()).discard()
  await place.ws.write('work/a/file.txt', 'draft')
  expect((await place.fork())[1].get('work/a/file.txt')).toBe('draft')
})

linux('a folder that has become too deep is reported by each fork until it goes', async () => {
  const place = await forkable(FILES, { spareForks: 1 })
  await settle()
  await (await place.ws.fork()).discard()
  fs.mkdirSync(place.at(`work/a/${'d/'.repeat(260)}`), { recursive: true })
  await settle()
  for (const round of [1, 2]) {
    const fork = await place.ws.fork()
    expect([round, fork.incomplete]).toMatchObject([round, [{ code: 'too_large' }]])
    await fork.discard()
  }
  place.remove(`work/a/${'d/'.repeat(250)}`)
  expect((await place.ws.fork()).incomplete ?? []).toEqual([])
})
