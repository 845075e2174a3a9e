import { type Command, Option } from 'commander'
import type * as Api from '../../../index.js'
import { withEarlyJobs } from '../../mcp/patience.js'
import { offersRoots } from '../../mcp/roots.js'
import { Workspace } from '../../workspace.js'
import { Refusal } from '../failure.js'
import { mcpConfig, type McpFlags } from '../mcp-config.js'
import { examples, repeatable, withRuleFlags } from '../options.js'
import { hint, warn } from '../printer.js'
import { mountList } from '../words.js'

export function addMcp(program: Command): void {
  withRuleFlags(program.command('mcp'))
    .description('serve folders to an MCP client over stdio, as one run that can be undone')
    .argument(
      '[folders...]',
      "each becomes a mount named after it (default: the client's roots, or the current folder)",
    )
    .addOption(repeatable('--read-only-folder <folder>', 'a further folder, which can only be read'))
    .addOption(
      new Option('--preset <name>', 'let any command run in a sandbox, set up for this work').choices(['coding']),
    )
    .addOption(repeatable('--allow <command>', 'let commands that start with these words run, in a sandbox'))
    .addOption(repeatable('--deny <command>', 'refuse commands that start with these words'))
    .addOption(repeatable('--allow-host <host>', 'let commands reach this host, through a proxy'))
    .option('--network', 'let commands use the network')
    .option('--config <file>', 'a WorkspaceConfig as JSON, in place of folders and the flags above')
    .addHelpText(
      'after',
      examples({
        'mcp ~/app --exclude .env': 'all but a secret',
        'mcp ~/app --read-only-folder ~/docs': 'with a folder to consult',
        'mcp ~/app --allow "npm test"': 'with one command',
        'mcp ~/app --preset coding': 'with a shell, a terminal and installs',
        'mcp --config mountkeep.json': 'any other setting',
      }),
    )
    .action((folders: string[], _options: object, command: Command) =>
      mcp(folders, command.optsWithGlobals<McpFlags>(), program.version() ?? ''),
    )
}

async function mcp(folders: string[], flags: McpFlags, version: string): Promise<void> {
  const configFor = mcpConfig(folders, flags)
  const isUnnamed =
    folders.length === 0 && [flags.readOnlyFolder, flags.config, flags.store].every((it) => it === undefined)
  const takesRoots = isUnnamed && !process.stdin.isTTY && (await offersRoots(process.stdin))
  let hadRoots = false
  const open = async (roots: string[]) => {
    // The current folder may be the very root that was withdrawn.
    if (hadRoots && roots.length === 0) throw new Refusal('The client has withdrawn all its roots, so nothing is served.')
    hadRoots = roots.length > 0
    const workspace = await Workspace.open(withEarlyJobs(configFor(roots)))
    workspace.on('warning', warn)
    hint(`mountkeep is serving ${mountList(workspace.getMounts())}.`)
    if (process.stdin.isTTY)
      hint('It waits for an MCP client, which normally starts this command itself. Ctrl-C stops it.')
    return workspace
  }
  // The SDK takes longer to load than most commands take to run.
  const { serve } = await import('../../mcp/serve.js')
  const reachesOut = isUnnamed ? Boolean(flags.network ?? flags.allowHost) : hasNetwork(configFor([]))
  await serve({ version, takesRoots, open, hasNetwork: reachesOut, onError: warn })
}

function hasNetwork({ commands }: Api.WorkspaceConfig): boolean {
  return Boolean(commands?.network) || commands?.sandbox === 'none'
}
