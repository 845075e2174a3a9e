import type { Command } from 'commander'
import type * as Api from '../../../index.js'
import { Refusal } from '../failure.js'
import { allRuns } from '../lookup.js'
import { examples } from '../options.js'
import { toWorkspacePath } from '../paths.js'
import { hint, type Span, stdout, styled } from '../printer.js'
import { inSession, type Session } from '../session.js'
import { localTime, shortVersion } from '../words.js'

/** Who wrote a version that is no run's. */
const WRITERS: Record<Api.Version['source'], string> = {
  disk: 'you, or another program, on disk',
  tool: 'the host, outside any run',
  command: "the host's command, outside any run",
  history: 'a restore, revert or undo',
}

export function addBlame(program: Command): void {
  program
    .command('blame')
    .description('show who last wrote each line of a file')
    .argument('<path>')
    .option('--at <version>', 'the file as it was at this version or branch')
    .addHelpText(
      'after',
      examples({ 'blame src/app.ts': 'the file as it is', 'blame src/app.ts --at c20db86c': 'as it was then' }),
    )
    .action((typed: string, { at }: Api.At, command: Command) =>
      inSession(command, (session) => blame(session, toWorkspacePath(typed, session.workspace.getMounts()), at)),
    )
}

async function blame(session: Session, path: string, at: string | undefined): Promise<void> {
  const { workspace } = session
  if (session.options.json) return stdout.json(await workspace.blame(path, { at }))
  const { content } = await workspace.read(path, { at })
  const stretches = await workspace.blame(path, { at })
  // Otherwise a save between the two calls would put lines under the wrong names.
  if ((await workspace.read(path, { at })).content !== content) {
    throw new Refusal(`${path} changed while it was read. Run the command again.`)
  }
  if (stretches.length === 0) return hint('The file is empty.')

  const writers = new Map([...(await allRuns(session)), ...(await workspace.forks())].map((run) => [run.id, run]))
  const lines = content.split(/\r?\n/)
  const width = String(stretches.at(-1)?.toLine).length
  for (const { fromLine, toLine, ...version } of stretches) {
    stdout.line(...heading(version, writers))
    for (let number = fromLine; number <= toLine; number++) {
      stdout.line(styled('dim', `  ${String(number).padStart(width)}  `), lines[number - 1] ?? '')
    }
  }
}

function heading({ id, time, source, run }: Api.Version, writers: Map<string, Api.RunSummary>): Span[] {
  const start = [styled('yellow', shortVersion(id)), `  ${localTime(time)}  `]
  if (run === undefined) return [...start, styled('cyan', WRITERS[source])]
  const { agent, goal } = writers.get(run) ?? {}
  const details = [agent, goal && `"${goal}"`].filter(Boolean).join(', ')
  return [...start, styled('bold', run), details && ` (${details})`]
}
