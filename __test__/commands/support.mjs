import { randomInt } from 'node:crypto'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Workspace } from 'mountkeep'
import { onTestFinished } from 'vitest'
import { linux, testNeeding } from '../support/platform.mjs'
import { open, populate, scratch } from '../support/scratch.mjs'

export const LINUX = ['bubblewrap', 'landlock']
/** This system's back ends, best first. */
export const BACK_ENDS = process.platform === 'darwin' ? ['seatbelt'] : LINUX
export const [BEST] = BACK_ENDS

const working = await (async () => {
  const top = fs.mkdtempSync(join(tmpdir(), 'mountkeep-test-'))
  fs.mkdirSync(join(top, 'work'))
  const ws = await Workspace.open({ mounts: [{ name: 'work', path: join(top, 'work') }], store: join(top, 'store') })
  const { sandboxes } = await ws.capabilities()
  await ws.close()
  fs.rmSync(top, { recursive: true })
  return sandboxes
})()

/** `test`, for what needs this back end. Even with none, these tests find their processes through /proc. */
export const testUnder = (sandbox) => (sandbox === 'none' ? linux : testNeeding(`a working ${sandbox}`, working.includes(sandbox)))

/** For what does not depend on the back end, beyond its holding any scope. */
export const anyConfined = testUnder(BEST)

/** For what also needs Linux's trace, namespaces or /proc. */
export const confined = testUnder('bubblewrap')

export const policyFor = (sandbox, more) => ({ allow: 'any', sandbox: sandbox === 'none' ? sandbox : [sandbox], ...more })

/** `files` in one mount named `work`, with any command allowed under `sandbox`. */
export async function openWith(sandbox, files = {}, { mount, commands } = {}) {
  const dir = scratch(files)
  const config = { mounts: [{ name: 'work', path: dir, ...mount }], commands: policyFor(sandbox, commands) }
  return { dir, config, ws: await open(config) }
}

/** A scratch folder that commands can see, as they cannot see /tmp. */
export function visibleScratch(files = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync('/var/tmp/mountkeep-test-'))
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }))
  return populate(dir, files)
}

export const sh = (script, ...args) => ['sh', '-c', script, 'sh', ...args]

/** A script that waits until the test calls `release`. */
export function latch() {
  const folder = visibleScratch()
  // For a command of another user.
  fs.chmodSync(folder, 0o755)
  const file = join(folder, 'released')
  return { wait: `until [ -e ${file} ]; do sleep 0.01; done`, release: () => fs.writeFileSync(file, '') }
}

/** All that the living commands' notices say. A file is `Sealed` there once the trace knows that the command is done. */
export const notices = (store) => textOf(join(store, 'mountkeep-local/commands'), (name) => name)

/** All that the runs' parts of the trash list. */
export const ledgers = (store) => textOf(join(store, 'mountkeep-local/trash'), (name) => `${name}/ledger.jsonl`)

function textOf(folder, fileOf) {
  const files = fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => join(folder, fileOf(name))) : []
  return files.map((file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '')).join('')
}

/** A `sleep` that no other test runs, and a count of the processes that are running it. */
export function sleeper() {
  const seconds = `600.${randomInt(1e9)}`
  const isRunning = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0`
    } catch {
      return false
    }
  }
  return { sleep: `sleep ${seconds}`, alive: () => fs.readdirSync('/proc').filter(isRunning).length }
}
