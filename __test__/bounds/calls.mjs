// The worst input that we know for each method and tool. An entry gives the calls to try, one after another.
//
// Each is given `ws` with its `dir`, where `work/f` holds `base` as the version `first`; two other texts of the same
// shape, `ours` and `theirs`; and `huge`, a string of the same size to pass where a name is expected.
import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gitIn } from '../support/repository.mjs'

const F = 'work/f'

/** Marks an entry that is tried on every shape of text, not only the first. */
const onEveryShape = (calls) => Object.assign(calls, { isOnEveryShape: true })
/** Marks an entry whose mount keeps drafts. */
const withDrafts = (calls) => Object.assign(calls, { keepsDrafts: true })

const save = (dir, text) => writeFileSync(join(dir, 'f'), text)
const prefixed = (text, mark) => `${mark}${text.slice(0, -1).replaceAll('\n', `\n${mark}`)}\n`
const rewritingPatch = (from, to) => `--- ${F}\n+++ ${F}\n@@\n${prefixed(from, '-')}${prefixed(to, '+')}`
const manyEdits = (text) =>
  Array.from({ length: 10_000 }, (_, n) => ({ path: F, oldString: text.slice(n * 7, n * 7 + 6), newString: 'x' }))
const printFile = ['cat', 'f']

async function runThatWrote({ ws, ours }) {
  const run = await ws.startRun()
  await run.write(F, ours)
  return run
}

async function forkThatDiverged({ ws, ours, theirs }) {
  const fork = await ws.fork()
  await fork.write(F, ours)
  await ws.write(F, theirs)
  return fork
}

async function draftThatDiverged({ ws, dir, ours, theirs }) {
  await ws.write(F, ours)
  save(dir, theirs)
}

/** For a method that takes only a name. */
const byName = (method) => ({ ws, huge }) => [() => ws[method](huge)]
/** For one that takes a path or a name, and whose work is on the large file. */
const byPath = (method, ...rest) => ({ ws, huge }) => [() => ws[method](F, ...rest), () => ws[method](huge, ...rest)]
/** For one that takes nothing. */
const plainly = (method) => ({ ws }) => [() => ws[method]()]

const afterLongFacts = (call) => async ({ ws, huge }) => {
  const text = huge.slice(0, huge.length / 9)
  const run = await ws.startRun({ goal: text })
  await run.record('note', text).catch(() => {})
  return [() => call(run, ws)]
}

export const METHODS = {
  read: onEveryShape(({ ws, huge }) => [
    () => ws.read(F),
    () => ws.read(F, { offset: 1e6, limit: 1e9 }),
    () => ws.read(F, { offsetChars: 1e5, limitChars: 1e9 }),
    () => ws.read(F, { encoding: huge }),
    () => ws.read(F, { at: huge }),
    () => ws.read(huge),
  ]),
  readBinary: byPath('readBinary'),
  readImage: byPath('readImage'),
  readFileFromDisk: byPath('readFileFromDisk'),
  readBinaryFromDisk: byPath('readBinaryFromDisk'),
  stat: byPath('stat', { hash: true }),
  ls: ({ ws, huge }) => [() => ws.ls(huge), () => ws.ls('work', { cursor: huge }), () => ws.ls('/a'.repeat(huge.length / 2))],
  glob: ({ ws, huge }) => [() => ws.glob(huge), () => ws.glob('{a,b}'.repeat(10_000)), () => ws.glob('**/'.repeat(20_000))],
  grep: onEveryShape(({ ws, huge }) => [
    () => ws.grep('^', { contextBefore: 1000, contextAfter: 1000 }),
    () => ws.grep('^', { limit: Infinity }),
    () => ws.grep('(?s).+', { multiline: true }),
    () => ws.grep('a[ab]{5000}[cd]'),
    () => ws.grep('\\ba[ab]{500}[cd]\\b'),
    () => ws.grep(huge),
  ]),
  write: onEveryShape(({ ws, ours, theirs, huge }) => [
    () => ws.write(F, ours, { dryRun: true }),
    () => ws.write(F, theirs),
    () => ws.write(F, ours, { append: true }),
    () => ws.write(huge, ''),
  ]),
  writeBinary: ({ ws, ours }) => [() => ws.writeBinary(F, Buffer.from(ours), { dryRun: true }), () => ws.writeBinary(F, Buffer.from(ours))],
  edit: onEveryShape(({ ws, base, ours }) => [
    () => ws.edit(F, base[0], 'x'.repeat(1000), { replaceAll: true }),
    () => ws.edit(F, base[0], 'x'),
    () => ws.edit(F, ours, 'x'),
    () => ws.edit(F, base, ours, { dryRun: true }),
    () => ws.edit(F, base[0], 'x', { replaceAll: true }),
  ]),
  editMany: onEveryShape(({ ws, base, ours }) => [() => ws.editMany(manyEdits(base)), () => ws.editMany(manyEdits(ours))]),
  applyPatch: onEveryShape(({ ws, base, ours, theirs }) => {
    // As near to the limit of a million lines as the shapes allow.
    const part = (text) => text.slice(0, text.length / 20)
    const hunks = `*** Begin Patch\n*** Update File: ${F}\n${`@@\n-${base[0]}\n+x\n`.repeat(10_000)}*** End Patch`
    return [
      () => ws.applyPatch(rewritingPatch(part(ours), part(theirs))),
      () => ws.applyPatch(hunks),
      () => ws.applyPatch(ours),
      () => ws.applyPatch(rewritingPatch(part(base), part(ours))),
    ]
  }),
  delete: ({ ws, huge }) => [() => ws.delete(F, { dryRun: true }), () => ws.delete(F), () => ws.delete(huge)],
  move: ({ ws, huge }) => [() => ws.move(F, huge), () => ws.move(F, 'work/g', { dryRun: true }), () => ws.move(F, 'work/g')],
  copy: ({ ws, huge }) => [() => ws.copy(F, huge), () => ws.copy(F, 'work/g', { dryRun: true }), () => ws.copy(F, 'work/g')],
  mkdir: byName('mkdir'),

  exec: ({ ws, ours, huge }) => [
    () => ws.exec(printFile),
    () => ws.exec(['cat'], { stdin: ours }),
    () => ws.exec(['echo', huge]),
    () => ws.exec(`echo ${'a '.repeat(huge.length / 2)}`),
    () => ws.exec(['true'], { env: { HUGE: huge } }),
  ],
  jobs: plainly('jobs'),
  jobOutput: async ({ ws, huge }) => {
    const { id } = await ws.exec(printFile)
    return [() => ws.jobOutput(id), () => ws.jobOutput(id, { cursor: huge }), () => ws.jobOutput(huge)]
  },
  jobInput: async ({ ws, huge, ours }) => {
    const { id } = await ws.exec(['cat'], { terminal: { columns: 1000, rows: 1000 }, background: true })
    return [() => ws.jobInput(id, ours), () => ws.jobInput(id, huge), () => ws.jobInput(huge, '')]
  },
  jobResize: ({ ws, huge }) => [() => ws.jobResize(huge, { columns: 80, rows: 24 }), () => ws.jobResize('a', huge)],
  forwardPort: ({ ws, huge }) => [() => ws.forwardPort(huge), () => ws.forwardPort(1, { hostPort: huge })],
  jobStop: byName('jobStop'),

  getMounts: plainly('getMounts'),
  describe: plainly('describe'),
  tools: plainly('tools'),
  instructions: ({ ws, dir, ours }) => {
    appendFileSync(join(dir, 'AGENTS.md'), ours)
    return [() => ws.instructions()]
  },
  callTool: ({ ws, huge }) => [() => ws.callTool(huge, {}), () => ws.callTool('ls', huge), () => ws.callTool('ls', { [huge]: 1 })],

  status: withDrafts(onEveryShape(async (given) => {
    await draftThatDiverged(given)
    await given.ws.sync()
    return [() => given.ws.status()]
  })),
  sync: withDrafts(onEveryShape((given) => draftThatDiverged(given).then(() => [() => given.ws.sync()]))),
  materialize: withDrafts((given) => draftThatDiverged(given).then(() => [() => given.ws.materialize()])),
  materializeMount: withDrafts(async (given) => {
    await draftThatDiverged(given)
    return [() => given.ws.materializeMount('work'), () => given.ws.materializeMount(given.huge)]
  }),
  resolve: withDrafts(async (given) => {
    await draftThatDiverged(given)
    await given.ws.sync()
    return [() => given.ws.resolve(F, { content: given.base })]
  }),

  checkpoint: ({ ws, dir, ours, huge }) => [() => ws.checkpoint(huge), () => (save(dir, ours), ws.checkpoint())],
  log: ({ ws, huge }) => [() => ws.log({ path: huge }), () => ws.log({ run: huge }), () => ws.log({ cursor: huge })],
  diff: onEveryShape(async (given) => {
    const run = await runThatWrote(given)
    return [() => given.ws.diff(given.first), () => run.diff({ stat: true }), () => run.diff({ hunks: true }), () => given.ws.diff(given.huge)]
  }),
  restore: async (given) => {
    await runThatWrote(given)
    return [() => given.ws.restore(given.first, { dryRun: true }), () => given.ws.restore(given.first), () => given.ws.restore(given.huge)]
  },
  revert: async ({ ws, ours, theirs, huge }) => {
    const { version } = await ws.write(F, ours)
    await ws.write(F, theirs)
    return [() => ws.revert(version), () => ws.revert(version, { prefer: 'incoming', dryRun: true }), () => ws.revert(huge)]
  },
  branches: plainly('branches'),
  createBranch: byName('createBranch'),
  switchBranch: byName('switchBranch'),
  deleteBranch: byName('deleteBranch'),
  gc: onEveryShape(async ({ ws, ours, theirs }) => {
    for (const text of [ours, theirs]) await ws.write(F, text)
    return [() => ws.gc()]
  }),

  startRun: ({ ws, huge }) => ['id', 'goal', 'agent', 'continues'].map((key) => () => ws.startRun({ [key]: huge })),
  openRun: byName('openRun'),
  runs: afterLongFacts((_, ws) => ws.runs()),
  record: async ({ ws, huge }) => {
    const run = await ws.startRun()
    return [() => run.record('note', huge), () => run.record(huge, 'x')]
  },
  facts: afterLongFacts((run) => run.facts()),
  summary: afterLongFacts((run) => run.summary()),
  end: afterLongFacts((run) => run.end()),
  undo: onEveryShape(async (given) => {
    const run = await runThatWrote(given)
    save(given.dir, given.theirs)
    return [() => run.undo(), () => run.undo({ prefer: 'current', dryRun: true }), () => run.undo({ only: [given.huge] })]
  }),
  redo: onEveryShape(async (given) => {
    const run = await runThatWrote(given)
    await run.undo()
    save(given.dir, given.theirs)
    return [() => run.redo(), () => run.redo({ prefer: 'incoming', dryRun: true }), () => run.redo({ hunks: [given.huge] })]
  }),
  openRuns: ({ ws, huge }) => [() => ws.openRuns([huge]), () => ws.openRuns(huge.split(/(.{90})/))],
  conversation: byName('conversation'),
  blame: onEveryShape(async (given) => {
    await runThatWrote(given)
    return byPath('blame')(given)
  }),
  commit: async (given) => {
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) gitIn(given.dir, ...args)
    const run = await runThatWrote(given)
    const author = { name: 'Test', email: 'test@example.invalid' }
    return [{ message: given.huge }, { branch: given.huge }, { dryRun: true }, {}].map((options) => () => run.commit({ message: 'm', author, ...options }))
  },
  uncommit: ({ ws, huge }) => [() => ws.uncommit(huge, { path: F }), () => ws.uncommit('id', { path: huge })],
  expectChanges: async ({ ws, huge }) => {
    const run = await ws.startRun()
    return [() => run.expectChanges(huge), () => run.expectChanges('key', { paths: [huge] })]
  },
  claimChanges: async ({ ws, dir, ours, huge }) => {
    const run = await ws.startRun()
    await run.expectChanges('key')
    save(dir, ours)
    return [() => run.claimChanges('key'), () => run.claimChanges(huge)]
  },
  purge: onEveryShape(async (given) => {
    await runThatWrote(given)
    return [{ text: given.huge }, { path: given.huge }, { text: given.base.slice(0, 8) }, { path: F }].map((what) => () => given.ws.purge(what))
  }),
  push: ({ ws, spare, huge }) => (gitIn(spare, 'init', '--bare'), [() => ws.push(huge), () => ws.push(spare)]),
  pull: byName('pull'),

  fork: ({ ws, huge }) => [() => ws.fork(), () => ws.fork({ goal: huge }), () => ws.fork({ carry: [huge] })],
  openFork: byName('openFork'),
  forks: plainly('forks'),
  merge: onEveryShape((given) => forkThatDiverged(given).then((fork) => [() => fork.merge(), () => fork.merge({ prefer: 'incoming' })])),
  update: (given) => forkThatDiverged(given).then((fork) => [() => fork.update()]),
  discard: (given) => forkThatDiverged(given).then((fork) => [() => fork.discard()]),

  addMount: ({ ws, spare, huge }) =>
    [{ name: huge }, { path: huge }, { label: huge }, { exclude: [huge] }, { include: huge.split(/(.{90})/).filter(Boolean) }].map(
      (change) => () => ws.addMount({ name: 'spare', path: spare, ...change }),
    ),
  updateMount: ({ ws, huge }) => [() => ws.updateMount('work', { label: huge }), () => ws.updateMount(huge, {})],
  removeMount: byName('removeMount'),
  resolveAbsolutePath: byName('resolveAbsolutePath'),
  hostFilesMount: plainly('hostFilesMount'),
  registerGeneratedTextFile: ({ ws, ours, huge }) => [
    () => ws.registerGeneratedTextFile(huge, () => ''),
    () => (ws.registerGeneratedTextFile('work/made', () => ours), ws.read('work/made')),
  ],
  capabilities: plainly('capabilities'),
  on: ({ ws, huge }) => [() => ws.on(huge, () => {})],
  close: (given) => runThatWrote(given).then(() => [() => given.ws.close()]),
}

/** `inputs` gives the tool's inputs, which one run tries in turn. */
const tool = (name, inputs) => async (given) => {
  const run = await given.ws.startRun()
  return (await inputs({ ...given, run })).map((input) => () => run.callTool(name, input))
}

export const TOOLS = {
  read: onEveryShape(tool('read', ({ huge }) => [{ path: F }, { path: F, offset: 1e5, limit: 1e9 }, { path: huge }])),
  read_image: tool('read_image', () => [{ path: F }]),
  ls: tool('ls', ({ huge }) => [{ path: huge }]),
  glob: tool('glob', ({ huge }) => [{ pattern: huge }]),
  grep: onEveryShape(tool('grep', ({ huge }) => [{ pattern: '^', '-C': 1000 }, { pattern: '^', limit: 1e9 }, { pattern: huge }])),
  status: withDrafts(tool('status', (given) => draftThatDiverged(given).then(() => given.ws.sync()).then(() => [{}]))),
  log: tool('log', ({ huge }) => [{}, { path: huge }]),
  diff: onEveryShape(tool('diff', ({ run, ours, first }) => run.write(F, ours).then(() => [{}, { from: first }]))),
  write: onEveryShape(tool('write', async ({ run, dir, ours, theirs }) => {
    await run.callTool('read', { path: F })
    save(dir, theirs)
    return [{ path: F, content: ours }, { path: F, content: ours }]
  })),
  edit: tool('edit', ({ base, ours }) => [
    { path: F, oldString: base[0], newString: 'x'.repeat(1000), replaceAll: true },
    { path: F, oldString: base, newString: ours },
  ]),
  edit_many: tool('edit_many', ({ base }) => [{ edits: manyEdits(base) }]),
  apply_patch: tool('apply_patch', ({ base, ours }) => [{ patch: rewritingPatch(base.slice(0, base.length / 10), ours.slice(0, ours.length / 10)) }]),
  delete: tool('delete', () => [{ path: F }]),
  move: tool('move', ({ huge }) => [{ from: F, to: huge }, { from: F, to: 'work/g' }]),
  sync: withDrafts(tool('sync', (given) => draftThatDiverged(given).then(() => [{}]))),
  materialize: withDrafts(tool('materialize', (given) => draftThatDiverged(given).then(() => [{}]))),
  exec: tool('exec', ({ huge }) => [{ command: 'cat f' }, { command: huge }]),
  job_output: tool('job_output', ({ run, huge }) => run.exec(printFile).then(({ id }) => [{ id }, { id: huge }])),
  job_input: tool('job_input', async ({ run, huge }) => {
    const { id } = await run.exec(['cat'], { interactive: true, background: true })
    return [{ id, text: huge, waitMs: 1 }, { id, keys: [huge] }]
  }),
  job_stop: tool('job_stop', ({ huge }) => [{ id: huge }]),
  record: tool('record', ({ huge }) => [{ kind: 'note', text: huge }]),
}
