import { type Command, CommanderError } from 'commander'
import { DEFAULT_WAIT_MS } from '../../adapters/claude/trouble.js'
import { answerHook } from '../hook-answer.js'
import { type HookFlags, setUpHooks } from '../hook-setup.js'
import { examples, wholeNumberFrom, withRuleFlags } from '../options.js'

export function addHook(program: Command): void {
  withRuleFlags(program.command('hook'))
    .description("make each of Claude Code's prompts a run that can be undone, Bash included")
    .argument('[folder]', 'with --settings: the project (default: the current folder)')
    .option('--settings', 'make the workspace if there is none, and print the settings (default on a terminal)')
    .option('--wait <seconds>', 'the longest that Claude is kept waiting', wholeNumberFrom(1), DEFAULT_WAIT_MS / 1000)
    .option('--no-instructions', 'do not tell Claude of AGENTS.md and rejected changes')
    .exitOverride(({ exitCode, code, message }) => {
      // To Claude Code, the 2 of wrong usage means "block this step". A 1 only shows the message.
      throw exitCode === 0 || isSetUp(process.argv.includes('--settings'))
        ? new CommanderError(exitCode, code, message)
        : new Error('The hook did nothing. Mend its command in the settings.')
    })
    .addHelpText(
      'after',
      examples({
        'hook --settings --exclude .env': 'start here, and paste what it prints',
        'hook --settings': 'where a host has made the workspace',
        'hook': 'what Claude Code runs, with an event on standard input',
      }),
    )
    .action((folder: string | undefined, _options: object, command: Command) => {
      const flags = command.optsWithGlobals<HookFlags>()
      return isSetUp(flags.settings) ? setUpHooks(folder, flags) : answerHook(folder, flags)
    })
}

function isSetUp(isAsked = false): boolean {
  return isAsked || process.stdin.isTTY === true
}
