import { type Command, InvalidArgumentError } from 'commander'
import type * as Api from '../../../index.js'
import { applyOnceApproved } from '../approve.js'
import { chooseHunks } from '../hunks.js'
import { examples, withWorkFlags, type WorkFlags } from '../options.js'
import { isWithin } from '../paths.js'
import { openWork } from '../ranges.js'
import { inSession, type Session } from '../session.js'
import { runsTitle } from '../words.js'

type CommitFlags = WorkFlags & Pick<Api.CommitOptions, 'message' | 'branch' | 'mount' | 'author'>

export function addCommit(program: Command): void {
  withWorkFlags(program.command('commit'), "the run's", 'the latest run that changed a file')
    .description("commit a run's lines, and nobody else's, to the project's git repository")
    .requiredOption('-m, --message <message>', "the commit's message")
    .option('--branch <branch>', 'make or extend this branch, and leave HEAD and the index alone')
    .option('--mount <mount>', 'only this mount, where the changes lie in several repositories')
    .option('--author <author>', 'as "Name <email>" (default: from git\'s configuration)', parseAuthor)
    .addHelpText(
      'after',
      examples({
        'commit -m "Fix login"': 'the latest run',
        'commit --conversation -m "Fix login"': 'the whole of the latest conversation',
        'commit 6e80..9f31 --branch fix -m "Fix login"': 'those runs, on a branch of their own',
      }),
    )
    .action((typed: string | undefined, flags: CommitFlags, command: Command) =>
      inSession(command, (session) => commit(session, typed, flags)),
    )
}

function parseAuthor(typed: string): Api.CommitOptions['author'] {
  const [, name, email] = /^([^<>]+)<([^<>]+)>$/.exec(typed.trim()) ?? []
  if (name && email) return { name: name.trim(), email }
  throw new InvalidArgumentError('Give it as "Name <email>".')
}

async function commit(session: Session, typed: string | undefined, flags: CommitFlags): Promise<void> {
  const { message, branch, mount, author, prefer } = flags
  const { runs, work } = await openWork(session, typed, flags)
  const title = `Commit ${runsTitle(runs)}${branch === undefined ? '' : `, on branch ${branch}`}`
  const only = session.paths(flags.only)
  const offered = mount === undefined ? only : (only ?? [mount]).filter((path) => isWithin(path, mount))
  const hunks = flags.patch ? await chooseHunks(work, { verb: 'Commit', title, only: offered }) : undefined
  const options = { message, branch, mount, author, only, hunks, prefer }

  await applyOnceApproved(session, flags, {
    title,
    question: 'Commit this',
    done: 'Committed',
    nothingToDo: 'There is nothing to commit.',
    apply: (preview) => work.commit({ ...options, ...preview }),
  })
}
