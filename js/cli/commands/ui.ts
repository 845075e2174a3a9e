import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { type Command, InvalidArgumentError } from 'commander'
import { openOnDesktop } from '../../adapters/ui/desktop.js'
import { createHandler } from '../../adapters/ui/handler.js'
import { Refusal } from '../failure.js'
import { examples, wholeNumberFrom } from '../options.js'
import { hint, stdout } from '../printer.js'
import { inSession, type Session } from '../session.js'

interface UiFlags {
  port?: number
  open: boolean
}

export function addUi(program: Command): void {
  program
    .command('ui')
    .description('review and undo in a browser, and choose the folders')
    .option('--port <port>', 'the port on this machine (default: a free one)', parsePort)
    .option('--no-open', 'only print the address')
    .addHelpText(
      'after',
      examples({ 'ui': 'open the page', 'ui --port 7000 --no-open': 'for a tunnel from another machine' }),
    )
    .action((flags: UiFlags, command: Command) => inSession(command, (session) => ui(session, flags)))
}

function parsePort(typed: string): number {
  if (wholeNumberFrom(0)(typed) <= 65_535) return Number(typed)
  throw new InvalidArgumentError('Give a port up to 65535.')
}

async function ui(session: Session, { port = 0, open }: UiFlags): Promise<void> {
  const handler = createHandler(session.workspace)
  const server = createServer(handler).listen(port, '127.0.0.1')
  await once(server, 'listening').catch((error: Error) => {
    throw new Refusal(`Port ${port} cannot be used (${error.message}). Name another, or leave out --port.`)
  })
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/#${handler.token}`
  const stopped = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)))
  // A command may be able to read other programs' arguments, but never the store. So the token goes by a file there.
  const doorway = join(session.workspace.store, `page-${process.pid}.html`)
  try {
    if (open) writeFileSync(doorway, `<meta http-equiv="refresh" content="0; url=${url}">`, { mode: 0o600 })
    session.print({ url }, () => stdout.line(url))
    hint('Keep this address to yourself. Ctrl-C stops the page.')
    if (open && !(await openOnDesktop(doorway))) hint('No browser could be started. Open the address above.')
    await stopped
  } finally {
    rmSync(doorway, { force: true })
    server.close().closeAllConnections()
  }
}
