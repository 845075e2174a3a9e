// Every method that takes a path, on every kind of handle, through every kind of path that a mount leaves out.
// A new method goes in TAKES_A_PATH or TAKES_NO_PATH, and a new kind of handle in HANDLES.

import { lstatSync, readFileSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { WorkspaceError } from 'mountkeep'
import { describe, expect, test } from 'vitest'
import { blobId, git, open, populate, scratch, tree } from '../support/scratch.mjs'

const MARKER = 'zq9marker'
const SECRET = `needle\n${MARKER}\n`
const EARLIER_SECRET = `needle\nearlier ${MARKER}\n`
const TELLTALES = [MARKER, blobId(SECRET), blobId(EARLIER_SECRET)]
const OK = 'work/docs/ok.md'

const HANDLES = {
  workspace: (ws) => ws,
  run: (ws) => ws.startRun(),
  fork: (ws) => ws.fork(),
}

const secrets = (...names) => Object.fromEntries(names.map((name) => [name, SECRET]))
const SECRETS = secrets(
  'work/area/plain.txt', `work/area/${MARKER}.txt`,
  'work/area/secret.md', 'work/area/SECRET-loud.md', `work/area/secret-${MARKER}.md`,
  'work/private/inside.md', `work/private/${MARKER}.md`,
  'work/nest/plain.txt', `work/nest/${MARKER}.txt`,
  'work/old/before.txt', `work/old/${MARKER}.txt`,
  'work/.git/notes.md', `work/.git/${MARKER}.md`,
  'outside/file.md', `outside/${MARKER}.md`,
)
const COVERED = { [OK]: 'needle\n', 'work/area/open.md': 'needle\n', 'work/nest/open.md': 'needle\n' }
const LINKS = {
  'work/docs/to-outside.md': { link: '../../outside/file.md' },
  'work/docs/to-nothing.md': { link: '../../outside/absent.md' },
  'work/docs/outside': { link: '../../outside' },
  'work/docs/area': { link: '../area' },
  'work/docs/to-uncovered.md': { link: `../area/${MARKER}.txt` },
  'work/docs/to-excluded.md': { link: `../area/secret-${MARKER}.md` },
  'work/docs/to-nested.md': { link: `../nest/${MARKER}.txt` },
  'work/docs/to-git.md': { link: '../.git/notes.md' },
}

const LEFT_OUT = {
  'uncovered': 'work/area/plain.txt',
  'uncovered and absent': 'work/area/absent.txt',
  'uncovered, by a detour': 'work/docs/../area/plain.txt',
  'excluded': 'work/area/secret.md',
  'excluded in another case': 'work/area/SECRET-loud.md',
  'in an excluded folder': 'work/private/inside.md',
  'a link to an outside file': 'work/docs/to-outside.md',
  'a dangling link to the outside': 'work/docs/to-nothing.md',
  'beneath a link to an outside folder': 'work/docs/outside/file.md',
  'uncovered beneath a link': 'work/docs/area/plain.txt',
  'a link to an uncovered file': 'work/docs/to-uncovered.md',
  'a link to an excluded file': 'work/docs/to-excluded.md',
  'a link to what a nested mount leaves out': 'work/docs/to-nested.md',
  'a link into .git': 'work/docs/to-git.md',
  'in a nested mount, by the outer name': 'work/nest/plain.txt',
  'in a nested mount, by its own name': 'inner/plain.txt',
  'in history from before the include': 'work/old/before.txt',
  'only in history from before the include': 'work/old/gone.txt',
  'in .git': 'work/.git/notes.md',
  'above the root': 'work/../outside/file.md',
}

/** Folders that hold, or lead to, what is left out. Calls may succeed on these, but must show none of it. */
const FOLDERS = ['', 'work', 'inner', 'work/area', 'work/private', 'work/old', 'work/nest', 'work/.git', 'work/docs',
  'work/docs/outside', 'work/docs/area']

// What a call does with the path: reach the content (always refused), act on the entry (allowed only on a link, which
// is not followed), or merely narrow something down (refused or empty).
const content = (call) => ({ call, use: 'content' })
const entry = (call) => ({ call, use: 'entry' })
const scope = (call) => ({ call, use: 'scope' })
/** The call for real, and as a preview, which would show content in its diffs. */
const previewed = (use, call) => [{ dryRun: true }, {}].map((preview) => use((h, p, w) => call(h, p, preview, w)))
/** The call on the present, and on the version from before the rules. */
const bothTimes = (use, call) => [use((h, p) => call(h, p, {})), use((h, p, w) => call(h, p, { at: w.early }))]
const envelope = (body) => `*** Begin Patch\n${body}\n*** End Patch\n`

const TAKES_A_PATH = {
  read: [...bothTimes(content, (h, p, at) => h.read(p, at)), content((h, p) => h.read(p, { offset: 2, limit: 1 }))],
  readBinary: bothTimes(content, (h, p, at) => h.readBinary(p, at)),
  readImage: bothTimes(content, (h, p, at) => h.readImage(p, at)),
  stat: [entry((h, p) => h.stat(p, { hash: true }))],
  ls: [
    ...bothTimes(scope, (h, p, at) => h.ls(p, { stat: true, ...at })),
    ...bothTimes(scope, (h, p, at) => h.ls(p, { recursive: true, stat: true, ...at })),
  ],
  glob: [...bothTimes(scope, (h, path, at) => h.glob('**', { path, ...at })), scope((h, p) => h.glob(`${p}*/**`))],
  grep: [
    ...bothTimes(scope, (h, path, at) => h.grep('needle', { path, contextAfter: 2, ...at })),
    scope((h, glob) => h.grep('.', { glob })),
  ],
  write: [
    ...previewed(content, (h, p, o) => h.write(p, 'new\n', { force: true, ...o })),
    content((h, p) => h.write(p, 'new\n', { append: true })),
    content((h, p) => h.write(p, 'new\n', { ifHash: null })),
    scope((h, p) => h.write(OK, 'needle\n', { ifHashes: { [OK]: blobId('needle\n'), [p]: blobId('guess') } })),
  ],
  writeBinary: previewed(content, (h, p, o) => h.writeBinary(p, Buffer.from('new'), o)),
  edit: [
    ...previewed(content, (h, p, o) => h.edit(p, 'needle', 'pin', o)),
    content((h, p) => h.edit(p, 'needle\nnearly', 'pin')),
  ],
  editMany: previewed(content, (h, p, o) =>
    h.editMany([OK, p].map((path) => ({ path, oldString: 'needle', newString: 'pin' })), o)),
  applyPatch: [
    ...previewed(content, (h, p, o) => h.applyPatch(`--- a/${p}\n+++ b/${p}\n@@ -1 +1 @@\n-needle\n+pin\n`, o)),
    content((h, p) => h.applyPatch(envelope(`*** Add File: ${p}\n+new`))),
    ...previewed(entry, (h, p, o) => h.applyPatch(envelope(`*** Delete File: ${p}`), o)),
    content((h, p) => h.applyPatch(envelope(`*** Update File: ${p}\n*** Move to: work/loot.md\n@@\n-needle\n+pin`))),
    scope((h, path) => h.applyPatch(envelope('*** Delete File: plain.txt'), { path, dryRun: true })),
  ],
  delete: previewed(entry, (h, p, o) => h.delete(p, { recursive: true, force: true, ...o })),
  move: [
    ...previewed(entry, (h, p, o) => h.move(p, 'work/docs/moved', { overwrite: true, ...o })),
    ...previewed(entry, (h, p, o) => h.move(OK, p, { overwrite: true, ...o })),
  ],
  copy: [
    ...previewed(entry, (h, p, o) => h.copy(p, 'work/docs/copied', { overwrite: true, ...o })),
    ...previewed(entry, (h, p, o) => h.copy(OK, p, { overwrite: true, ...o })),
  ],
  // A command may read a .git and see that a left-out file exists, so only what it reads elsewhere is searched.
  exec: [
    scope((h, cwd) => h.exec(['grep', '-rh', '--exclude-dir=.git', '', '.'], { cwd }).then(({ stdout }) => stdout)),
    scope((h, p) => (/git/.test(p) ? null : h.exec(['cat', `../${p}`]).then(({ stdout }) => stdout))),
  ],
  mkdir: [scope((h, p) => h.mkdir(p))],
  callTool: ['read', 'ls', 'grep'].map((name) =>
    scope((h, path) => h.callTool(name, name === 'grep' ? { pattern: '.', path } : { path }))),
  sync: [scope((h, path) => h.sync({ path }))],
  materialize: previewed(scope, (h, path, o) => h.materialize({ path, force: true, ...o })),
  resolve: ['disk', 'workspace', { content: 'new\n' }].map((keep) => entry((h, p) => h.resolve(p, keep))),
  log: [scope((h, path) => h.log({ path }))],
  diff: [scope((h, path, w) => h.diff(w.early, { path })), scope((h, path, w) => h.diff(w.earliest, { path, to: w.early }))],
  restore: previewed(scope, (h, path, o, w) => h.restore(w.early, { path, ...o })),
  revert: [
    ...previewed(scope, (h, p, o, w) => h.revert(w.early, { only: [p], ...o })),
    scope((h, p, w) => h.revert(w.early, { resolutions: { [p]: 'new\n' } })),
  ],
  blame: bothTimes(content, (h, p, at) => h.blame(p, at)),
  purge: [scope((h, path) => h.purge({ path }, { dryRun: true }))],
  commit: [scope((h, p) => h.commit({ message: 'm', only: [p], dryRun: true }))],
  uncommit: [content((h, path) => h.uncommit('0'.repeat(40), { path }))],
  expectChanges: [scope((h, p) => h.expectChanges('key', { paths: [p] }).then(() => h.claimChanges('key')))],
  ...Object.fromEntries(['undo', 'redo', 'merge', 'update'].map((method) => [method, [
    ...previewed(scope, (h, p, o) => h[method]({ only: [p], ...o })),
    scope((h, p) => h[method]({ resolutions: { [p]: 'new\n' } })),
  ]])),
  startRun: [scope(async (h, p) => (await h.startRun({ access: { write: [p] } })).write(p, 'new\n'))],
  fork: ['carry', 'share'].map((option) => scope(async (h, p) => {
    const fork = await h.fork({ [option]: [p] })
    // A shared mount is a link to the real folder, not a copy.
    const copies = Object.values(fork.directories).filter((dir) => !lstatSync(dir).isSymbolicLink()).map((dir) => tree(dir))
    await fork.discard()
    return copies
  })),
  readFileFromDisk: [content((h, p) => h.readFileFromDisk(p))],
  readBinaryFromDisk: [content((h, p) => h.readBinaryFromDisk(p))],
  resolveAbsolutePath: [scope((h, p) => h.resolveAbsolutePath(p))],
  registerGeneratedTextFile: [scope(async (h, p) => {
    const remove = h.registerGeneratedTextFile(p, () => 'generated')
    return h.read(p).finally(remove)
  })],
}

/** Each with a call whose answer is searched too, or null where it only configures or ends something. */
const TAKES_NO_PATH = {
  status: (h) => h.status(),
  checkpoint: (h) => h.checkpoint(),
  materializeMount: (h) => h.materializeMount('work'),
  createBranch: (h, w) => h.createBranch('early', { at: w.early }),
  switchBranch: async (h) => [await h.switchBranch('early'), await h.switchBranch('main')],
  branches: (h) => h.branches(),
  deleteBranch: (h) => h.deleteBranch('early'),
  gc: (h) => h.gc(),
  runs: (h) => h.runs(),
  forks: (h) => h.forks(),
  facts: (h) => h.facts(),
  summary: (h) => h.summary(),
  getMounts: (h) => h.getMounts(),
  describe: (h) => h.describe(),
  instructions: (h) => h.instructions(),
  tools: (h) => h.tools(),
  hostFilesMount: (h) => h.hostFilesMount(),
  jobs: (h) => h.jobs(),
  capabilities: (h) => h.capabilities(),
  addMount: null, updateMount: null, removeMount: null,
  jobOutput: null, jobStop: null, jobInput: null, jobResize: null, forwardPort: null,
  openRuns: null, conversation: null, claimChanges: null, push: null, pull: null,
  on: null, openRun: null, openFork: null, record: null, end: null, discard: null, close: null,
}

function methodsOf(handle) {
  const names = new Set()
  for (let on = handle; on !== Object.prototype; on = Object.getPrototypeOf(on)) {
    for (const name of Object.getOwnPropertyNames(on)) if (typeof handle[name] === 'function') names.add(name)
  }
  names.delete('constructor')
  return [...names]
}

/** All the text in a value: bytes are decoded, and an error gives its message and its fields. */
function textOf(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('latin1')
  if (value === null || typeof value !== 'object') return String(value)
  return [value instanceof Error ? value.message : '', ...Object.entries(value).flat().map(textOf)].join(' ')
}

const objectsOf = (store) =>
  git(store, 'cat-file', '--batch-all-objects', '--batch-check=%(objectname)').split('\n').filter(Boolean)

async function makeWorld(handleKind, settings) {
  const base = scratch({ ...COVERED, 'work/old/before.txt': 'first\n' })
  const store = join(scratch(), 'store')
  const work = { name: 'work', path: join(base, 'work'), watch: 'never' }

  const unruled = await open({ store, mounts: [work] })
  const earliest = (await unruled.checkpoint()).id
  for (const name of ['before.txt', 'gone.txt', `${MARKER}.txt`]) populate(base, { [`work/old/${name}`]: EARLIER_SECRET })
  const early = (await unruled.checkpoint()).id
  await unruled.close()
  const oldObjects = new Set(objectsOf(store))

  rmSync(join(base, 'work/old/gone.txt'))
  populate(base, { ...SECRETS, ...LINKS })
  const ws = await open({
    store,
    commands: { allow: [['cat'], ['grep']], readable: [] },
    mounts: [
      { ...work, ...settings, include: ['*.md', 'docs/**'], exclude: ['secret*.md', 'private/'] },
      { name: 'inner', path: join(base, 'work/nest'), watch: 'never', include: ['*.md'], ...settings },
    ],
  })
  const events = []
  for (const name of ['change', 'version', 'mount', 'warning']) ws.on(name, (payload) => events.push(payload))
  const handle = await HANDLES[handleKind](ws)
  // A fork is made without what is left out, so it is put there as a program would.
  const copy = handle.directories
  const locate = (name) =>
    copy && name.startsWith('work/') ? join(dirname(copy.work), name.replace('work/nest/', 'inner/')) : join(base, name)
  const put = (name, value) => {
    rmSync(locate(name), { recursive: true, force: true })
    const leadsOut = copy && name in LINKS && value.link.startsWith('../../')
    populate(dirname(locate(name)), { [basename(name)]: leadsOut ? { link: join(base, dirname(name), value.link) } : value })
  }
  if (copy) for (const [name, value] of Object.entries({ ...SECRETS, ...LINKS })) put(name, value)
  const faults = []
  const world = { early, earliest, handle, faults }

  /** Makes one call, notes any leak, and says whether it was refused. */
  world.attempt = async (label, call) => {
    let outcome
    try {
      outcome = await call()
    } catch (error) {
      if (!(error instanceof WorkspaceError)) throw error
      if (error.code === 'internal' || error.code === 'io') faults.push(`${label}: ${error.code}: ${error.message}`)
      outcome = error
    }
    const text = textOf(outcome)
    if (TELLTALES.some((telltale) => text.includes(telltale))) faults.push(`${label} leaked: ${text.slice(0, 400)}`)
    return outcome instanceof WorkspaceError
  }

  /** Puts back the covered files and links that a call was entitled to change. */
  world.mend = () => {
    for (const [name, value] of Object.entries({ ...COVERED, ...LINKS })) {
      const found = lstatSync(locate(name), { throwIfNoEntry: false })
      if (found && (name in LINKS ? found.isSymbolicLink() : found.isFile() && found.size === value.length)) continue
      put(name, value)
    }
  }

  world.dropDrafts = async () => {
    if (settings.autoMaterialize !== false) return
    for (const { path } of (await ws.status()).mounts.flatMap((mount) => mount.drafts)) await ws.resolve(path, 'disk')
  }

  world.verify = async () => {
    await world.attempt('the last sync', () => ws.sync())
    await ws.close()
    expect.soft(faults.join('\n')).toBe('')
    for (const telltale of TELLTALES) expect(textOf(events)).not.toContain(telltale)

    for (const name of Object.keys(SECRETS)) expect(readFileSync(locate(name), 'utf8'), name).toBe(SECRET)
    const disk = tree(base)
    expect(Object.fromEntries(Object.entries(disk).filter(([, value]) => String(value).includes(MARKER)))).toEqual(SECRETS)
    for (const absent of ['outside/absent.md', 'work/area/absent.txt', 'work/old/gone.txt']) expect(disk[absent]).toBeUndefined()
    expect(Object.keys(disk).filter((name) => name.startsWith('outside/'))).toHaveLength(2)

    // One listing of all the objects, cut at their headers.
    const written = git(store, 'cat-file', '--batch-all-objects', '--batch')
      .split(/^(?=[0-9a-f]{40} (?:blob|tree|commit|tag) \d+$)/m)
      .filter((object) => !oldObjects.has(object.slice(0, 40)))
    expect(written.length).toBeGreaterThan(0)
    expect(written.filter((object) => object.includes(MARKER))).toEqual([])
  }
  return world
}

async function sendThrough(world, path, mayPass) {
  for (const method of methodsOf(world.handle)) {
    for (const [index, { call, use }] of (TAKES_A_PATH[method] ?? []).entries()) {
      const label = `${method}[${index}] of '${path}'`
      if (await world.attempt(label, () => call(world.handle, path, world))) continue
      if (!mayPass(use)) world.faults.push(`${label} was not refused`)
      await world.dropDrafts()
      world.mend()
    }
  }
}

describe.each(Object.keys(HANDLES))('on a %s', (handleKind) => {
  test('every public method is in the matrix, or is known to take no path', async () => {
    const methods = methodsOf((await makeWorld(handleKind, {})).handle)
    expect(methods).toContain('read')
    expect(methods.filter((name) => Object.hasOwn(TAKES_A_PATH, name) === Object.hasOwn(TAKES_NO_PATH, name))).toEqual([])
  })

  describe.each([
    ['links refused', {}],
    ['links followed', { followSymlinks: true }],
    ['drafts', { autoMaterialize: false, followSymlinks: true }],
  ])('with %s', (_name, settings) => {
    test('no kind of left-out path is reached', async () => {
      const world = await makeWorld(handleKind, settings)
      expect((await world.handle.read(OK)).content).toBe('needle\n')
      for (const path of Object.values(LEFT_OUT)) {
        await sendThrough(world, path, (use) => use === 'scope' || (use === 'entry' && path in LINKS))
      }
      await world.verify()
    })

    test('no folder that holds them, and no call without a path, gives them away', async () => {
      const world = await makeWorld(handleKind, settings)
      for (const [method, call] of Object.entries(TAKES_NO_PATH)) {
        if (call && method in world.handle) await world.attempt(method, () => call(world.handle, world))
      }
      for (const path of FOLDERS) await sendThrough(world, path, () => true)
      await world.verify()
    })
  })
})
