// Where the kernel cannot tell the trace of a command's calls.

import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect } from 'vitest'
import { PACKAGE, scratch } from '../support/scratch.mjs'
import { confined, openWith, policyFor } from './support.mjs'

/** Python that asks for a seccomp listener, with a filter that allows every call, and leaves the answer in `listener`. */
const LISTEN = `
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
NO_NEW_PRIVILEGES, SET_FILTER, NEW_LISTENER = 38, 1, 8
allow = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0)
listener = libc.syscall(${process.arch === 'arm64' ? 277 : 317}, SET_FILTER, NEW_LISTENER, struct.pack('HP', 1, ctypes.addressof(allow)))
`

confined('a host that is under a listener already, as in WSL, credits by time', () => {
  const config = { mounts: [{ name: 'work', path: scratch({ a: 'a' }) }], store: join(scratch(), 'store'), commands: policyFor('bubblewrap') }
  const host = `
    import { Workspace } from 'mountkeep'
    const ws = await Workspace.open(JSON.parse(process.argv[1]))
    const run = await ws.startRun()
    await run.exec('rm a')
    console.log(JSON.stringify([(await ws.capabilities()).attribution, (await run.undo()).changes]))
    await ws.close()`
  const wrapper = `${LISTEN}\nassert listener >= 0\nos.set_inheritable(listener, True)\nsys.exit(os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:]))`
  const printed = execFileSync('python3', ['-c', wrapper, process.execPath, '--input-type=module', '-e', host, JSON.stringify(config)], { cwd: PACKAGE })
  expect(JSON.parse(printed)).toEqual(['timed', [{ path: 'work/a', kind: 'created' }]])
})

confined.for([true, false])('a command gets a listener of its own only without a trace, and the note says so: trace %s', async (trace) => {
  const { ws } = await openWith('bubblewrap', {}, { commands: { trace } })
  const { stdout, note = '' } = await ws.exec(['python3', '-c', `${LISTEN}\nprint(listener >= 0)`])
  expect([stdout, note.includes('trace: false')]).toEqual([trace ? 'False\n' : 'True\n', trace])
})

confined('a command that asks for io_uring is said to have a gap, and so is its undo', async () => {
  const { ws } = await openWith('bubblewrap')
  const run = await ws.startRun()
  const { note } = await run.exec(['python3', '-c', 'import ctypes; ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120))'])
  expect(note).toContain('could not be traced')
  expect((await run.undo()).incomplete).toEqual([{ path: 'work', code: 'io' }])
})
