import type { Command } from 'commander'
import { examples } from '../options.js'
import { stdout } from '../printer.js'
import { withProgress } from '../progress.js'
import { inSession } from '../session.js'

export function addPush(program: Command): void {
  program
    .command('push')
    .description('send the versions, branches, runs and forks to a git repository')
    .argument('<remote>', 'the URL or path of a repository that is for this workspace alone')
    .addHelpText(
      'after',
      examples({
        'push git@example.com:me/app-history.git': 'to a server',
        'push /media/usb/app.git': 'to a bare repository',
      }),
    )
    .action((remote: string, _options: object, command: Command) =>
      inSession(command, async (session) => {
        const pushed = await withProgress('Pushing', (control) => session.workspace.push(remote, control))
        // The remote is not named, since a URL can hold a token.
        session.print(pushed, () => stdout.line('Pushed. The remote has all that this workspace has.'))
      }),
    )
}
