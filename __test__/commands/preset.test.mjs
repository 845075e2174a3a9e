// Secrets, caches and temporary files, with made-up files in a made-up home.

import * as fs from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { describe, expect } from 'vitest'
import { needs } from '../support/disks.mjs'
import { gitIn, repository } from '../support/repository.mjs'
import { inChild, open, PACKAGE, populate, scratch, tree, until } from '../support/scratch.mjs'
import { cargoRegistry, npmRegistry, pythonIndex } from './registries.mjs'
import { anyConfined, BACK_ENDS, BEST, confined, openWith, policyFor, sh, testUnder, visibleScratch } from './support.mjs'

/** Runs each script in a host whose home is `home`, on `home`/app with the default store. */
function inHome(home, commands, scripts, env = {}) {
  const input = { config: { mounts: [{ name: 'app', path: join(home, 'app') }], commands }, scripts }
  const settings = Object.keys(process.env).filter((name) => /^(npm_|pnpm_|pip_|uv_|xdg_|cargo_)/i.test(name))
  const clean = Object.fromEntries(settings.map((name) => [name, undefined]))
  const script = `const ws = await Workspace.open(input.config)
    const run = await ws.startRun()
    const results = []
    for (const script of input.scripts) results.push(await run.exec(['sh', '-c', script]))
    await ws.close()
    return results`
  return inChild(script, { input, env: { ...clean, HOME: home, ...env } })
}

const success = (stdout) => ({ exitCode: 0, stdout: expect.stringContaining(stdout) })

describe.each(BACK_ENDS)('under %s', (sandbox) => {
  const test = testUnder(sandbox)

  test('the preset hides credentials, and `hide` adds more', async () => {
    const secrets = [
      '.ssh/id_ed25519', '.gnupg/key', '.aws/credentials', '.config/gcloud/token', '.kube/config', '.docker/config.json',
      '.netrc', '.git-credentials', '.config/gh/hosts.yml', '.local/share/keyrings/login', '.mozilla/firefox/cookies',
      '.bash_history', '.cargo/credentials.toml', 'dotfiles/pgpass', 'elsewhere/kube', 'diary/today',
    ]
    const home = visibleScratch({
      ...Object.fromEntries(secrets.map((path) => [path, 'SECRET'])),
      '.pgpass': { link: 'dotfiles/pgpass' },
      '.npmrc': '//a.test/:_authToken=SECRET\n# _auth=SECRET\nregistry=http://me:SECRET@a.test/\nsave-exact=true\r_auth=SECRET',
      '.yarnrc.yml': 'npmAuthToken: SECRET\n',
      'notes': 'plain',
      'app/': '',
    })
    const env = { KUBECONFIG: join(home, 'elsewhere/kube'), PIP_INDEX_URL: 'http://me:SECRET@a.test/simple', HISTFILE: '/dev/null' }
    const script = `cd; cat notes .npmrc .yarnrc.yml ${secrets.join(' ')} 2> /dev/null; cat "$npm_config_userconfig"; env`
    const [{ stdout }] = await inHome(home, policyFor(sandbox, { preset: 'coding', hide: ['~/diary'] }), [script], env)
    expect(stdout).not.toContain('SECRET')
    for (const kept of ['plain', 'registry=http://a.test/\nsave-exact=true', 'PIP_INDEX_URL=http://a.test/simple']) expect(stdout).toContain(kept)

    const [released] = await inHome(home, policyFor(sandbox), ['cat ~/.ssh/*'])
    const [granted] = await inHome(home, policyFor(sandbox, { preset: 'coding', writable: ['~/.kube'] }), ['cat ~/.kube/*'])
    expect([released.stdout, granted.stdout]).toEqual(['SECRET', 'SECRET'])
  })

  test("another workspace's default store is hidden, preset or not", async () => {
    const home = visibleScratch({ 'app/': '', 'other/a': '' })
    const env = { HOME: home, XDG_STATE_HOME: undefined }
    const store = await inChild('const ws = await Workspace.open(input); await ws.close(); return ws.store', {
      input: { mounts: [{ name: 'other', path: join(home, 'other') }] },
      env,
    })
    expect(await inHome(home, policyFor(sandbox), [`cat '${store}/HEAD'`])).toMatchObject([{ exitCode: 1, stdout: '' }])
  })

  test('TMPDIR is short and has no space, with the default store in a long home', async (ctx) => {
    needs(ctx, 'python3')
    const home = join(visibleScratch({ 'a home with a long name/app/': '' }), 'a home with a long name')
    const manager = '/usr/bin/python3 -c "import multiprocessing as m; print(m.Manager().list([7])[0])"'
    const [first, second] = await inHome(home, policyFor(sandbox), ['echo kept > $TMPDIR/a; printf $TMPDIR', `cat $TMPDIR/a; ${manager}`])
    expect(first.stdout).toMatch(/^[\w/.-]{1,40}$/)
    expect(second).toMatchObject({ exitCode: 0, stdout: 'kept\n7\n' })
    expect(fs.lstatSync(first.stdout, { throwIfNoEntry: false })).toBeUndefined()
  })

  test.for(['a worktree', 'a sub-folder'])('`git add` works with writableGit in %s', async (kind) => {
    const repo = repository({ 'sub/a': 'a' })
    const path = kind === 'a worktree' ? join(scratch(), 'tree') : join(repo, 'sub')
    if (kind === 'a worktree') gitIn(repo, 'worktree', 'add', '-q', path)
    const ws = await open({ mounts: [{ name: 'work', path }], commands: policyFor(sandbox, { writableGit: true }) })
    expect(await ws.exec(sh('echo new > new; git add new'))).toMatchObject({ exitCode: 0, stderr: '' })
    expect(gitIn(path, 'diff', '--cached', '--name-only')).toMatch(/^(sub\/)?new\n$/)
  })

  test('a .git file that a command has rewritten grants no other repository', async () => {
    const other = visibleScratch({ a: '' })
    gitIn(other, 'init', '-q')
    fs.mkdirSync(join(other, '.git/worktrees/x'), { recursive: true })
    const { ws } = await openWith(sandbox, {}, { commands: { writableGit: true } })
    for (const target of ['.git', '.git/worktrees/x']) {
      await ws.exec(sh('echo "gitdir: $1" > .git', join(other, target)))
      expect((await ws.exec(['touch', join(other, target, 'planted')])).exitCode).not.toBe(0)
    }
  })
})

confined("/tmp is writable, lasts for the run, and is nobody else's", async () => {
  const { ws, dir } = await openWith('bubblewrap', { a: 'old' })
  const name = `/tmp/${crypto.randomUUID()}`
  const run = await ws.startRun()
  await run.exec(sh(`echo kept > ${name}; ln -s "$PWD" /tmp/project`))
  expect((await run.exec(['cat', name])).stdout).toBe('kept\n')
  expect((await ws.exec(['cat', name])).exitCode).toBe(1)
  expect(fs.existsSync(name)).toBe(false)
  expect((await run.exec(sh('echo new > /tmp/project/a'))).changes).toEqual([{ path: 'work/a', kind: 'modified' }])
  await run.undo()
  await run.end()
  await ws.close()
  expect([tree(dir), tree(`${ws.store}-labs`)]).toEqual([{ a: 'old' }, {}])
})

confined('a link that a command plants in /tmp does not redirect a later mount', async () => {
  const { ws } = await openWith('bubblewrap')
  const [later, target] = [scratch({ 'deep/a': 'text' }), visibleScratch()]
  expect((await ws.exec(['ln', '-s', target, later])).exitCode).toBe(0)
  await ws.addMount({ name: 'later', path: join(later, 'deep') })
  expect((await ws.exec('cat a', { cwd: 'later' })).stdout).toBe('text')
  expect(tree(target)).toEqual({})
})

describe('the note', () => {
  anyConfined('names the path and the key that would grant it', async () => {
    const outside = visibleScratch({ '.npm/': '', 'data/': '', 'private/a': '' })
    const files = { '.git/config': '', 'pkg/.env': '', hook: '' }
    const mount = { exclude: ['.env'], protect: ['hook'] }
    const { ws } = await openWith(BEST, files, { mount, commands: { hide: [join(outside, 'private/a')] } })
    const cases = [
      [`touch ${outside}/data/x`, `${outside}/data/x`, '`commands.writable`'],
      [`${process.execPath} -e "fs.mkdirSync('${outside}/.npm/x y')"`, `${outside}/.npm/x y`, "`commands.preset: 'coding'`"],
      [`cat ${outside}/private/a`, `${outside}/private/a`, '`commands.readable`'],
      ['echo > .git/config', 'work/.git/config', '`commands.writableGit`'],
      ['rm -r pkg', 'work/pkg/.env', '"!/pkg/.env"'],
      [`touch ${outside}/data/x 2>&1 | tail`, `${outside}/data/x`],
      ['echo > hook', 'work/hook', '`protect`'],
    ]
    for (const [script, ...parts] of cases) {
      const { note } = await ws.exec(sh(script))
      for (const part of parts) expect(note, script).toContain(part)
    }
  })

  confined("is not given for a file's own mode, and explains what git makes of a left-out file", async () => {
    const path = populate(repository({ locked: { content: '', mode: 0o444 } }), { '.env': 'secret' })
    const ws = await open({ mounts: [{ name: 'work', path, exclude: ['.env'] }], commands: { allow: 'any', writableGit: true } })
    expect(await ws.exec(sh('echo > locked'))).not.toHaveProperty('note')
    expect((await ws.exec('git add -A')).note).toContain('"work/.env" is left out')
  })

  confined('comes with a timeout too', async () => {
    const { ws } = await openWith('bubblewrap')
    let timeoutMs = 100
    const result = await until(async () => {
      const tried = await ws.exec(sh('touch /usr/x; sleep 600'), { timeoutMs: (timeoutMs *= 2) })
      return tried.stderr && tried
    })
    expect(result).toMatchObject({ state: 'timed_out', note: expect.stringContaining('"/usr/x"') })
  })

  confined('and a warning explain an excluded file that git tracks', async () => {
    const path = populate(repository({ '.env.example': 'A=' }), { '.env': 'secret' })
    const ws = await open({ mounts: [{ name: 'work', path, exclude: ['.env*'] }], commands: { allow: 'any' } })
    const warnings = []
    ws.on('warning', ({ message }) => warnings.push(message))
    const { note } = await ws.exec('git diff')
    expect(note).toMatch(/git can still show it.*"!\/\.env\.example"/)
    expect(await until(() => warnings.length > 0 && warnings)).toEqual([note])
    const mended = await open({ mounts: [{ name: 'work', path, exclude: ['.env*', '!/.env.example'] }], commands: { allow: 'any' } })
    expect(await mended.exec('git diff')).toMatchObject({ exitCode: 0, stdout: '' })
  })
})

describe("installs use the user's registry, and leave the user's home as it was", () => {
  async function install(registry, files, scripts, env) {
    const home = visibleScratch(files)
    const ofUser = () => Object.keys(tree(home)).filter((path) => !/^(app|\.local\/state\/mountkeep)\//.test(path))
    const before = ofUser()
    const results = await inHome(home, { allow: 'any', preset: 'coding', network: { allow: [registry.host] } }, scripts, env)
    expect(ofUser()).toEqual(before)
    return results
  }
  const npmrc = ({ url, host }) => `registry=${url}/\n//${host}/:_authToken=SECRET\naudit=false\nupdate-notifier=false\n`

  confined('npm', async () => {
    const registry = await npmRegistry()
    const files = { '.npmrc': npmrc(registry), 'app/package.json': '{ "name": "app", "version": "1.0.0" }' }
    const scripts = ['npm install commander && node -p "typeof require(\'commander\').Command"', 'npm pack']
    expect(await install(registry, files, scripts)).toMatchObject([{ ...success('function'), stderr: '' }, success('app-1.0.0.tgz')])
    expect(JSON.stringify(registry.requests)).not.toContain('SECRET')
  })

  confined('pnpm, in a project that the user has installed', async () => {
    const registry = await npmRegistry()
    const home = visibleScratch({ '.npmrc': npmrc(registry), 'app/package.json': '{}' })
    const pnpm = `${process.execPath} ${join(PACKAGE, 'node_modules/pnpm/bin/pnpm.cjs')}`
    const [user] = await inHome(home, { allow: 'any', sandbox: 'none' }, [`${pnpm} add commander`])
    const store = tree(join(home, '.local/share/pnpm'), 'hex')
    const commands = { allow: 'any', preset: 'coding', network: { allow: [registry.host] } }
    const [agent] = await inHome(home, commands, [`${pnpm} add picocolors`])
    expect(tree(join(home, '.local/share/pnpm'), 'hex')).toEqual(store)
    const [again] = await inHome(home, { allow: 'any', sandbox: 'none' }, [`${pnpm} remove commander`])
    expect([user, agent, again]).toMatchObject([success('commander'), success('picocolors'), success('commander')])
  })

  confined('pip', async () => {
    const index = await pythonIndex()
    const files = { '.config/pip/pip.conf': `[global]\nindex-url = ${index.url}/simple/\ndisable-pip-version-check = true\n`, 'app/': '' }
    const script = '/usr/bin/python3 -m venv v && v/bin/pip install greeting && v/bin/python -c "import greeting; print(greeting.TEXT)"'
    expect(await install(index, files, [script])).toMatchObject([{ ...success('hello'), stderr: '' }])
  })

  confined('uv', async (ctx) => {
    needs(ctx, 'uv')
    const index = await pythonIndex()
    const files = { 'app/pyproject.toml': '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["greeting"]\n' }
    const script = 'uv run --python /usr/bin/python3 python -c "import greeting; print(greeting.TEXT)"'
    expect(await install(index, files, [script], { UV_DEFAULT_INDEX: `${index.url}/simple/` })).toMatchObject([success('hello')])
  })

  confined('cargo', async (ctx) => {
    needs(ctx, 'cargo')
    const registry = await cargoRegistry()
    const files = {
      'cargo-home/config.toml': `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${registry.url}/"\n`,
      'app/Cargo.toml': '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n[workspace]\n',
      'app/src/main.rs': 'fn main() { println!("{}", greeting::TEXT) }\n',
    }
    const home = visibleScratch(files)
    const env = { CARGO_HOME: join(home, 'cargo-home'), RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') }
    const commands = { allow: 'any', preset: 'coding', network: { allow: [registry.host] } }
    expect(await inHome(home, commands, ['cargo run'], env)).toMatchObject([success('hello')])
    expect(fs.readdirSync(env.CARGO_HOME)).toEqual(['config.toml'])
  })

  const pnpmAdd = `${process.execPath} ${join(PACKAGE, 'node_modules/pnpm/bin/pnpm.cjs')} add`
  confined.for([
    ['npm', 'that the user has used', 'npm pack', 'npm pack'],
    ['npm', 'with no cache yet', 'npm pack'],
    ['pnpm', 'that the user has used', `${pnpmAdd} picocolors`, `${pnpmAdd} commander`],
    ['pnpm', 'with no store yet', `${pnpmAdd} picocolors`],
    ['uv', 'with no cache yet', 'uv run --offline --python /usr/bin/python3 python -c pass'],
  ])('without the preset, %s %s fails, and the note names the preset', async ([name, , script, byUser], { skip }) => {
    if (name === 'uv') needs({ skip }, 'uv')
    const registry = await npmRegistry()
    const home = visibleScratch({
      '.npmrc': `${npmrc(registry)}fetch-retries=0\n`,
      'app/package.json': '{ "name": "app", "version": "1.0.0" }',
      'app/pyproject.toml': '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\n',
    })
    if (byUser) expect(await inHome(home, { allow: 'any', sandbox: 'none' }, [byUser])).toMatchObject([{ exitCode: 0 }])
    const [result] = await inHome(home, { allow: 'any', network: { allow: [registry.host] } }, [script])
    expect(result.exitCode, result.stdout).not.toBe(0)
    expect(result.note ?? '', result.stdout + result.stderr).toContain("`commands.preset: 'coding'`")
  })

  confined('a read-only run has caches of its own', async () => {
    const { ws } = await openWith('bubblewrap', {}, { commands: { preset: 'coding' } })
    await ws.exec('echo shared > $npm_config_cache/a')
    const reader = await ws.startRun({ access: 'read-only' })
    expect((await reader.exec('echo poison > $npm_config_cache/a')).exitCode).toBe(0)
    expect((await (await ws.startRun()).exec('cat $npm_config_cache/a')).stdout).toBe('shared\n')
  })
})
