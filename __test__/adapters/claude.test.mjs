import { once } from 'node:events'
import { join } from 'node:path'
import { createHooks, latestRun } from 'mountkeep/claude'
import { describe, expect, test } from 'vitest'
import { inClaude, payloads } from '../support/claude.mjs'
import { start } from '../support/cli.mjs'
import { needs } from '../support/disks.mjs'
import { open, populate, scratch, tree } from '../support/scratch.mjs'
import { EDITED, FILES, GIF, openProject } from './project.mjs'

const times = (text, part) => text.split(part).length - 1

describe('in the real SDK', () => {
  function stage(files, commands) {
    const dir = scratch({ ...FILES, ...files })
    const config = { store: join(scratch(), 'store'), mounts: [{ name: 'work', path: dir, exclude: ['.env'] }], commands }
    return { dir, config, job: { config, home: scratch(), options: { cwd: dir } } }
  }

  test('our tools read, edit, run a command and are refused a secret, and the turn is undone', async (ctx) => {
    const { dir, config, job } = stage({ 'AGENTS.md': 'Use tabs.\n', 'a.gif': GIF }, { allow: [['touch']], sandbox: 'none' })
    const before = tree(dir)
    const calls = [
      ['read', { path: 'work/a.txt' }],
      ['edit', { path: 'work/a.txt', oldString: 'two', newString: '2' }],
      ['exec', { command: 'touch made.txt' }],
      ['read', { path: 'work/.env' }],
      ['read_image', { path: 'work/a.gif' }],
    ]
    const scripts = { 'Use digits.': calls.map(([name, input]) => [`mcp__mountkeep__${name}`, input]) }
    const { tools, results, everything } = await inClaude(ctx, { ...job, way: 'tools', scripts })
    const offered = tools.filter((tool) => !tool.defer_loading).map(({ name }) => name)
    expect(offered).toContain('mcp__mountkeep__edit')
    expect(offered.filter((name) => !name.startsWith('mcp__mountkeep__'))).toEqual([])
    expect(results.map((result) => result.is_error === true)).toEqual([false, false, false, true, false])
    expect(results.map((result) => JSON.stringify(result).includes('Use tabs.'))).toEqual([true, false, false, false, false])
    expect(results[4].content).toContainEqual(expect.objectContaining({ type: 'image' }))
    expect(everything).not.toContain('s3cret')
    expect(tree(dir)).toEqual({ ...before, ...EDITED, 'made.txt': '' })
    await (await (await open(config)).openRun('turn')).undo()
    expect(tree(dir)).toEqual(before)
  })

  test('our tools keep to `instructions: false` and `maxChars`', async (ctx) => {
    const { job } = stage({ 'AGENTS.md': 'Use tabs.\n', 'long.txt': 'line\n'.repeat(2000) })
    const scripts = { 'Look.': [['mcp__mountkeep__read', { path: 'work/long.txt' }]] }
    const { results } = await inClaude(ctx, { ...job, way: 'tools', scripts, adapter: { instructions: false, maxChars: 1000 } })
    expect(JSON.stringify(results)).not.toContain('Use tabs.')
    expect(results[0].content[0].text.length).toBeLessThanOrEqual(1000)
  })

  test('hooks do the same beside its own tools, and a resumed session hears of the undo', async (ctx) => {
    const { dir, config, job } = stage({ 'AGENTS.md': 'Use tabs.\n', 'CLAUDE.md': 'Be brief.\n', 'old.txt': 'old\n' })
    const before = tree(dir)
    const scripts = {
      'Use digits.': [
        ['Read', { file_path: join(dir, 'a.txt') }],
        ['Edit', { file_path: join(dir, 'a.txt'), old_string: 'two', new_string: '2' }],
        ['Bash', { command: 'rm old.txt' }],
        ['Bash', { command: 'touch failed.txt; exit 3' }],
        ['Read', { file_path: '.env' }],
        ['Agent', { description: 'Help', prompt: 'Lend a hand.', subagent_type: 'general-purpose', run_in_background: false }],
      ],
      'Lend a hand.': [
        ['Bash', { command: 'touch helper.txt' }],
        ['Read', { file_path: join(dir, '.env') }],
      ],
    }
    const { session, results, heard, everything } = await inClaude(ctx, { ...job, way: 'hooks', scripts })
    expect(results.map((result) => result.is_error === true)).toEqual([false, false, false, true, true, false])
    expect(everything).not.toContain('s3cret')
    expect([times(heard, 'Use tabs.'), times(heard, 'Be brief.')]).toEqual([1, 1])
    expect(tree(dir)).toEqual({ ...before, ...EDITED, 'old.txt': undefined, 'failed.txt': '', 'helper.txt': '' })

    const ws = await open(config)
    const first = await latestRun(ws, session)
    expect(await first.summary()).toMatchObject({ goal: 'Use digits.', endedAt: expect.any(Number) })
    await first.undo()
    expect(tree(dir)).toEqual(before)

    const options = { ...job.options, resume: session }
    const resumed = await inClaude(ctx, { ...job, options, way: 'hooks', scripts: { 'Once more.': [] } })
    expect(resumed.heard).toContain('<rejected-changes path=\\"work/a.txt\\">')
    expect(times(resumed.heard, 'Use tabs.')).toBe(1)
    expect(await (await latestRun(ws, session)).summary()).toMatchObject({ goal: 'Once more.', continues: first.id })
  })

  test.for(['tools', 'hooks'])("with `verbatimPrompts`, a prompt's @.env attaches nothing (%s)", async (way, ctx) => {
    const { job } = stage()
    const options = { ...job.options, verbatimPrompts: true }
    const { everything } = await inClaude(ctx, { ...job, options, way, scripts: { 'Look at @.env now.': [] } })
    expect(everything).not.toContain('s3cret')
  })

  test('a long AGENTS.md is cut to what Claude passes on', async (ctx) => {
    const filler = 'A rule.\n'.repeat(1000)
    const { job } = stage({ 'AGENTS.md': `${filler}Use tabs.\n${filler}`, 'CLAUDE.md': 'Be brief.\n' })
    const { heard } = await inClaude(ctx, { ...job, way: 'hooks', scripts: { 'Look.': [] } })
    expect(times(heard, 'Use tabs.')).toBe(1)
  })
})

/** The hooks, called as the SDK calls them. Each call makes them anew, since they may keep nothing in memory. */
function hooksOn(ws, dir, options) {
  const send = (input) => createHooks(ws, options)[input.hook_event_name][0].hooks[0](input, undefined, {})
  const on = payloads(dir)
  return {
    on,
    send,
    decide: async (tool, input) => (await send(on.pre(tool, input))).hookSpecificOutput?.permissionDecision,
    told: async (input) => (await send(input)).hookSpecificOutput?.additionalContext ?? '',
    changed: async () => (await (await latestRun(ws, 's')).diff()).map(({ path }) => path),
  }
}

async function hooked(files, mount, options) {
  const { ws, dir } = await openProject(files, mount)
  return { ws, dir, ...hooksOn(ws, dir, options) }
}

describe('refusals', () => {
  test.for([false, true])('a left-out file is refused under every name (followSymlinks: %s)', async (followSymlinks) => {
    const links = { link: { link: '.env' }, up: { link: '.' }, 'sub/': '', keys: { link: '.env.d' }, '.env.d/key': '' }
    const { dir, decide, on, send } = await hooked(links, { followSymlinks, exclude: ['.env*'] })
    const outside = scratch({ file: { link: join(dir, '.env') }, folder: { link: dir }, absent: { link: join(dir, '.env.new') } })
    const inside = ['.env', ' .env ', 'sub/../.env', join(dir, '.env'), 'link', 'up/.env', '.env.new', '.git/config']
    for (const path of [...inside, ...['file', 'folder/.env', 'absent'].map((name) => join(outside, name))]) {
      for (const tool of ['Read', 'Write', 'Edit', 'MultiEdit']) expect(await decide(tool, { file_path: path }), path).toBe('deny')
      expect(await decide('NotebookEdit', { notebook_path: path })).toBe('deny')
    }
    expect(await decide('Grep', { path: '.env' })).toBe('deny')
    for (const path of ['link', 'keys']) expect(await decide('Grep', { path }), path).toBe('deny')
    expect(await decide('Grep', { path: 'sub' })).toBeUndefined()
    expect(await decide('Grep', { path: 'up' })).toBeUndefined()
    const fromSub = await send(on.pre('Read', { file_path: '../.env' }, { cwd: join(dir, 'sub') }))
    expect(fromSub.hookSpecificOutput.permissionDecisionReason).toContain('work/.env')
  })

  test('what is protected or read-only can be read and not changed, in a nested mount too', async () => {
    const dir = scratch({ lock: '', 'docs/a.md': '', early: { link: 'absent' }, dangling: { link: 'nothing' } })
    const mounts = [
      { name: 'work', path: dir, protect: ['lock', 'absent'], followSymlinks: true },
      { name: 'docs', path: join(dir, 'docs'), mode: 'read-only' },
    ]
    const { decide } = hooksOn(await open({ mounts }), dir)
    for (const path of ['lock', 'absent', 'early', 'dangling', 'docs/a.md', 'docs/new.md']) {
      expect([await decide('Read', { file_path: path }), await decide('Write', { file_path: path })], path).toEqual([undefined, 'deny'])
    }
  })

  test('a link that the mount does not follow is refused with the path that works', async () => {
    const { dir, on, send } = await hooked({ link: { link: 'a.txt' } })
    const { hookSpecificOutput } = await send(on.pre('Read', { file_path: 'link' }))
    expect(hookSpecificOutput.permissionDecisionReason).toContain(join(dir, 'a.txt'))
  })

  test("all else is left to Claude's own permissions", async () => {
    const { dir, on, send } = await hooked({}, { include: ['*.txt'] })
    const outside = scratch({ loop: { link: 'loop' } })
    for (const path of ['a.txt', 'new/b.txt', `${dir}-other/.env`, join(outside, '.env'), join(outside, 'loop'), 7]) {
      for (const tool of ['Read', 'Write']) expect(await send(on.pre(tool, { file_path: path }))).toEqual({})
    }
    expect(await send(on.pre('Glob', { path: dir }))).toEqual({})
  })
})

describe('credit', () => {
  test.for([
    ['Edit', { file_path: 'a.txt' }, ['work/a.txt']],
    ['Bash', {}, ['work/a.txt', 'work/b.txt']],
    ['mcp__other__tool', {}, ['work/a.txt', 'work/b.txt']],
    ['Write', { file_path: '../elsewhere.txt' }, []],
    ['Read', { file_path: 'a.txt' }, []],
    ['Agent', {}, []],
    ['AskUserQuestion', {}, []],
    ['mcp__mountkeep__read', {}, []],
  ])('of two files saved during %s %j, the run gets %j', async ([tool, input, credited]) => {
    const { dir, on, send, changed } = await hooked()
    await send(on.prompt())
    expect(await send(on.pre(tool, input))).toEqual({})
    populate(dir, { 'a.txt': 'new\n', 'b.txt': 'new\n' })
    expect(await send(on.post(tool, input))).toEqual({})
    expect(await changed()).toEqual(credited)
  })

  test('each prompt continues the one before and ends it, and sessions stay apart', async () => {
    const { ws, dir, on, send } = await hooked()
    expect(await latestRun(ws, 's')).toBeUndefined()
    for (let turn = 1; turn <= 11; turn++) await send(on.prompt(`Turn ${turn}\nand more`))
    await send(payloads(dir, 'other').prompt(`${'x'.repeat(199)}😀`.repeat(9000)))
    const turns = await ws.conversation((await latestRun(ws, 's')).id)
    expect(turns.map(({ goal }) => goal)).toEqual(Array.from({ length: 11 }, (_, index) => `Turn ${index + 1}`))
    expect(turns.filter(({ endedAt }) => !endedAt).map(({ id }) => id)).toEqual(['11-s'])
    expect(await ws.conversation('1-other')).toHaveLength(1)
  })

  test('a call that outlasts its turn is credited to it', async () => {
    const { ws, dir, on, send } = await hooked()
    for (const input of [on.prompt(), on.pre('Bash'), on.event('Stop'), on.prompt()]) await send(input)
    populate(dir, { 'late.txt': '' })
    expect(await send(on.failed('Bash'))).toEqual({})
    expect(await (await ws.openRun('1-s')).diff()).toMatchObject([{ path: 'work/late.txt' }])
  })

  test('parallel calls after a Stop share one new run', async () => {
    const { ws, on, send } = await hooked()
    for (const input of [on.prompt(), on.event('Stop')]) await send(input)
    const replies = await Promise.all(['a', 'b', 'c'].map((id) => send(on.pre('Bash', {}, { tool_use_id: id }))))
    expect(replies).toEqual([{}, {}, {}])
    expect((await ws.runs()).runs).toMatchObject([{ id: '2-s', continues: '1-s', goal: 'Go.' }, { id: '1-s' }])
  })
})

describe('context', () => {
  const NOTES = { 'AGENTS.md': 'root agents', 'CLAUDE.md': 'root claude', 'sub/AGENTS.md': 'sub agents', 'sub/b.txt': '' }

  test("a folder's AGENTS.md comes once, with the main agent's first file there", async () => {
    const { on, told } = await hooked(NOTES)
    const read = { file_path: 'sub/b.txt' }
    expect(await told(on.prompt())).toBe('<project-instructions path="work/AGENTS.md">\nroot agents\n</project-instructions>')
    expect(await told(on.post('Read', read, { agent_id: 'helper' }))).toBe('')
    expect(await told(on.post('Read', read))).toContain('sub agents')
    expect(await told(on.post('Read', read))).toBe('')
  })

  test('CLAUDE.md comes only where Claude does not load it', async () => {
    const asked = await hooked(NOTES, {}, { claudeMd: true })
    expect(await asked.told(asked.on.prompt())).toContain('root claude')
    const far = hooksOn((await openProject(NOTES)).ws, scratch())
    expect(await far.told(far.on.prompt())).toContain('root claude')
    const linked = await hooked({ 'AGENTS.md': 'both', 'CLAUDE.md': { link: 'AGENTS.md' } })
    expect(await linked.told(linked.on.prompt())).toBe('')
    const off = await hooked(NOTES, {}, { instructions: false })
    expect(await off.told(off.on.prompt())).toBe('')
  })

  test('a rejection is told at the next prompt, even of a CLAUDE.md that fills the budget', async () => {
    const long = 'A rule.\n'.repeat(2000)
    const { ws, dir, on, send, told } = await hooked({ 'CLAUDE.md': long })
    const edit = { file_path: 'CLAUDE.md' }
    for (const input of [on.prompt(), on.pre('Edit', edit)]) await send(input)
    populate(dir, { 'CLAUDE.md': `Mine.\n${long}` })
    await send(on.post('Edit', edit))
    await (await latestRun(ws, 's')).undo()
    expect(await told(on.prompt())).toMatch(/^<rejected-changes[^]*-Mine\./)
  })
})

describe('a trouble of ours', () => {
  const TOLD = { systemMessage: expect.stringContaining('mountkeep may not have') }

  test('goes to the person and the host, and stops nothing', async () => {
    const errors = []
    const { ws, on, send } = await hooked({}, {}, { onError: (error) => errors.push(error.code) })
    await ws.close()
    expect(await send(on.prompt())).toEqual(TOLD)
    expect(await send(on.pre('Bash'))).toEqual(TOLD)
    expect(errors).toEqual(['closed', 'closed'])
  })

  test('a busy store is waited for only so long, and a secret is refused meanwhile', async (ctx) => {
    needs(ctx, 'flock')
    const { ws, dir, on, send } = await hooked({}, {}, { waitMs: 1000 })
    const { decide } = hooksOn(ws, dir, { waitMs: 30_000 })
    const { child } = start('flock', ['-o', join(ws.store, 'mountkeep-local/lock'), 'sh', '-c', 'echo held; read line'])
    await once(child.stdout, 'data')
    expect((await send(on.prompt())).systemMessage).toContain('No answer in 1 s')
    for (const tool of ['Read', 'Write']) expect(await decide(tool, { file_path: '.env' })).toBe('deny')
    child.stdin.end()
  })
})
