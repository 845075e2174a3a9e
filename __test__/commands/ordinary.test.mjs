// Everyday work must succeed inside, or hosts would turn the sandbox off.

import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { needs } from '../support/disks.mjs'
import { GIT_ENV } from '../support/scratch.mjs'
import { BACK_ENDS, openWith, testUnder } from './support.mjs'

const success = (stdout) => ({ exitCode: 0, stdout: expect.stringContaining(stdout) })

describe.each(BACK_ENDS)('under %s', (sandbox) => {
  const test = testUnder(sandbox)

  test('git status and git diff work in a mount, and find no repository in a fork', async () => {
    const { ws, dir } = await openWith(sandbox, { 'a.txt': 'old\n' })
    const git = (...args) => execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@a', ...args], { cwd: dir, env: GIT_ENV })
    git('init', '-q', '-b', 'main')
    git('add', '.')
    git('commit', '-qm', 'Start')
    writeFileSync(join(dir, 'a.txt'), 'new\n')
    expect(await ws.exec('git status --short')).toMatchObject({ exitCode: 0, stdout: ' M a.txt\n', changes: [] })
    expect(await ws.exec('git diff')).toMatchObject(success('-old\n+new\n'))
    expect((await (await ws.fork()).exec('git status')).exitCode).toBe(128)
    expect((await (await ws.fork()).exec('git status')).note).toContain('`complete`')
  })

  test('cargo test', async ({ skip }) => {
    needs({ skip }, 'cargo')
    const files = {
      'Cargo.toml': '[package]\nname = "tiny"\nedition = "2021"\n[lib]\ndoctest = false\n[workspace]\n',
      'src/lib.rs': '#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n',
      '.gitignore': 'target\n',
    }
    const passEnv = ['CARGO_HOME', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN']
    const { ws } = await openWith(sandbox, files, { commands: { passEnv } })
    expect(await ws.exec('cargo test --offline')).toMatchObject({ ...success('1 passed'), changes: [{ path: 'work/Cargo.lock' }] })
  })

  test('npm test', async () => {
    const { ws } = await openWith(sandbox, {
      'package.json': '{ "scripts": { "test": "node --test" } }',
      'a.test.js': "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))",
    })
    expect(await ws.exec('npm test --offline')).toMatchObject({ ...success('pass 1'), changes: [] })
  })

  test('a shell with its temporary files and here-documents', async () => {
    const { ws } = await openWith(sandbox)
    const script = 'd=$(mktemp -d) && cat > "$d/a" <<END\ntext\nEND\ncat "$d/a" < /dev/null'
    expect(await ws.exec(['bash', '-c', script])).toMatchObject(success('text'))
  })

  test("Node's file watcher", async () => {
    const { ws } = await openWith(sandbox)
    const script = "fs.watch('.', () => { console.log('seen'); process.exit() }); setInterval(() => fs.writeFileSync('a', ''), 50)"
    expect(await ws.exec([process.execPath, '-e', script], { timeoutMs: 60_000 })).toMatchObject(success('seen'))
  })

  test('a Python process pool', async ({ skip }) => {
    needs({ skip }, 'python3')
    const pool = "import multiprocessing\nif __name__ == '__main__':\n  print(multiprocessing.Pool(2).map(abs, [-1, -2]))\n"
    const { ws } = await openWith(sandbox, { 'pool.py': pool })
    expect(await ws.exec('python3 pool.py')).toMatchObject(success('[1, 2]'))
  })
})
