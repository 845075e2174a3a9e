// Tries one entry of calls.mjs on one text, and prints how each call ended and how much memory it took.
import * as fs from 'node:fs'
import { join } from 'node:path'
import { Workspace, WorkspaceError } from 'mountkeep'
import { METHODS, TOOLS } from './calls.mjs'
import { SHAPES } from './shapes.mjs'

const { kind, name, shape, size, home } = JSON.parse(process.argv[2])
const entry = { method: METHODS, tool: TOOLS }[kind][name]
const [base, ours, theirs] = SHAPES[shape](size)
const [dir, spare] = ['work', 'spare'].map((folder) => join(home, folder))
for (const folder of [dir, spare]) fs.mkdirSync(folder)
fs.writeFileSync(join(dir, 'f'), base)

const ws = await Workspace.open({
  mounts: [{ name: 'work', path: dir, watch: 'never', autoMaterialize: !entry.keepsDrafts }],
  store: join(home, 'store'),
  commands: { allow: 'any', sandbox: 'none' },
})
const first = (await ws.checkpoint()).id
const memory = (field) => 1024 * Number(new RegExp(`${field}:\\s*(\\d+)`).exec(fs.readFileSync('/proc/self/status', 'utf8'))[1])
const bytesBefore = memory('VmRSS')
// This sets the peak back to what is in use now.
fs.writeFileSync('/proc/self/clear_refs', '5')

async function ending(call) {
  try {
    const result = await call()
    const isToolResult = typeof result?.isError === 'boolean'
    return isToolResult ? { code: result.code ?? 'ok', said: result.text.length } : { code: 'ok', said: 0 }
  } catch (error) {
    if (!(error instanceof WorkspaceError)) throw error
    return { code: error.code, said: error.message.length }
  }
}

const endings = []
for (const call of await entry({ ws, dir, spare, first, base, ours, theirs, huge: 'h'.repeat(size) })) {
  const began = performance.now()
  endings.push({ ...(await ending(call)), ms: Math.round(performance.now() - began) })
}
console.log(JSON.stringify({ endings, bytes: memory('VmHWM') - bytesBefore }))
await ws.close()
