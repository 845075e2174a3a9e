import { Command } from 'commander'
import { addBlame } from './commands/blame.js'
import { addCommit } from './commands/commit.js'
import { addDiff } from './commands/diff.js'
import { addDoctor } from './commands/doctor.js'
import { addForks } from './commands/forks.js'
import { addGc } from './commands/gc.js'
import { addHook } from './commands/hook.js'
import { addLog } from './commands/log.js'
import { addMcp } from './commands/mcp.js'
import { addMounts } from './commands/mounts.js'
import { addPull } from './commands/pull.js'
import { addPurge } from './commands/purge.js'
import { addPush } from './commands/push.js'
import { addRedo } from './commands/redo.js'
import { addRestore } from './commands/restore.js'
import { addRevert } from './commands/revert.js'
import { addRuns } from './commands/runs.js'
import { addStatus } from './commands/status.js'
import { addSync } from './commands/sync.js'
import { addUi } from './commands/ui.js'
import { addUndo } from './commands/undo.js'
import { escapeLines } from './escape.js'
import { examples } from './options.js'

const { version } = require('../../package.json') as { version: string }

const COMMANDS = [
  addUi,
  addStatus,
  addRuns,
  addLog,
  addDiff,
  addBlame,
  addUndo,
  addRedo,
  addRevert,
  addRestore,
  addCommit,
  addForks,
  addMounts,
  addSync,
  addPush,
  addPull,
  addGc,
  addPurge,
  addDoctor,
  addMcp,
  addHook,
]

export function buildProgram(): Command {
  const program = new Command('mountkeep')
    .description('See and undo what an agent did to your files. Run it in any folder that a workspace holds.')
    .version(version)
    .option('--store <folder>', "the workspace's store (default: the one that holds the current folder)")
    .option('--json', 'print the result as JSON')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message, write) => write(escapeLines(message)) })
    .showHelpAfterError('Add --help for usage and examples.')
    .exitOverride()
    .addHelpText(
      'after',
      examples({
        'runs': 'what agents have done here',
        'diff': 'what the latest run changed',
        'undo': 'take that back, and keep your own edits',
        'mcp ~/app --exclude .env': 'serve a folder to an MCP client',
      }),
    )
    .addHelpText('after', '\nExit codes: 0 done, 1 refused or failed, 2 wrong usage, 130 interrupted.')
  for (const add of COMMANDS) add(program)
  return program
}
