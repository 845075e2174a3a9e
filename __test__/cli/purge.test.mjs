import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { hasUtilLinux, project, start } from '../support/cli.mjs'
import { PACKAGE, until } from '../support/scratch.mjs'

const SECRET = 'sk-live-4242'

async function projectWithSecret() {
  const made = project()
  await made.host(`
    const run = await ws.startRun({ id: 'turn-1' })
    await run.write('app/gone.txt', 'key=${SECRET}\\n')
    await run.write('app/gone.txt', 'key=\\n')
    await run.write('app/${SECRET}.txt', '${SECRET}\\n')
    await run.end()`)
  const piped = (input, ...args) => {
    const { child, ended } = made.launch(['purge', '--text', ...args])
    child.stdin.end(input)
    return ended
  }
  const isInHistory = async () => {
    const { versions } = await made.json('log', 'gone.txt')
    return (await made.cli('diff', versions.at(-1).id, '--path', 'gone.txt')).stdout.includes(SECRET)
  }
  return { ...made, piped, isInHistory }
}

test('a path is counted, and purged only once approved', async () => {
  const { cli, json, read } = await projectWithSecret()
  expect(await cli('purge', 'gone.txt')).toMatchObject({ code: 1, stderr: expect.stringMatching(/versions[^]*--yes/) })
  expect(await json('purge', 'gone.txt', '--dry-run', '--yes')).toMatchObject({ stillOnDisk: ['app/gone.txt'] })
  expect((await json('log', 'gone.txt')).versions).toHaveLength(2)
  expect((await cli('purge', 'gone.txt', '--yes')).stdout).toMatch(/Purged app\/gone.txt[^]*on disk +app\/gone.txt/)
  expect((await json('log', 'gone.txt')).versions).toEqual([])
  expect(read('gone.txt')).toBe('key=\n')
})

test('a text comes from standard input, and is never printed', async () => {
  const { piped, isInHistory } = await projectWithSecret()
  const results = [await piped(SECRET), await piped(SECRET, '--dry-run', '--json'), await piped('', '--yes')]
  expect(await isInHistory()).toBe(true)
  results.push(await piped(`${SECRET}\n`, '--yes'))
  expect(await isInHistory()).toBe(false)
  expect(results.map(({ code }) => code)).toEqual([1, 0, 1, 0])
  expect(JSON.parse(results[1].stdout).stillOnDisk).toEqual(['app/***.txt'])
  expect(JSON.stringify(results)).not.toContain(SECRET)
})

test('a text among the arguments is refused, and not repeated', async () => {
  const { cli } = project()
  for (const args of [[], ['--text', SECRET], [`--text=${SECRET}`], ['--text', `--${SECRET}`], ['a', SECRET]]) {
    const { code, stderr } = await cli('purge', ...args, '--yes')
    expect(code).toBe(2)
    expect(stderr).not.toContain(SECRET)
  }
})

describe.runIf(hasUtilLinux)('on a terminal', () => {
  /** Types only once the prompt is up, as a person would. */
  async function typeText({ dir, env }, keys) {
    const line = `exec '${process.execPath}' '${join(PACKAGE, 'dist/cli/main.js')}' purge --text`
    const running = start('script', ['-qec', line, '/dev/null'], { cwd: dir, env })
    await until(() => running.output.stdout.includes('not shown'))
    running.child.stdin.write(keys)
    return running
  }

  test('the text is asked for without echo', async () => {
    const made = await projectWithSecret()
    const { child, output, ended } = await typeText(made, `${SECRET}x\x7f\r`)
    await until(() => output.stdout.includes('[y/N]'))
    child.stdin.write('y\n')
    expect(await ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining(SECRET) })
    expect(await made.isInHistory()).toBe(false)
  })

  test.each([
    ['Ctrl-C', `${SECRET}\x03`, 130],
    ['Ctrl-D', '\x04', 1],
    ['a paste of several lines', `${SECRET}\ry\r${SECRET}`, 1],
  ])('%s changes nothing', async (_, keys, code) => {
    const made = await projectWithSecret()
    const { ended } = await typeText(made, keys)
    expect(await ended).toMatchObject({ code, stdout: expect.not.stringContaining(SECRET) })
    expect(await made.isInHistory()).toBe(true)
  })
})
