import type { RunSummary } from 'mountkeep'
import { useDesk } from '../desk.js'
import { Answered, Gradual, visible } from '../parts.js'
import { Files } from '../review/files.js'
import { useAnswer } from '../server.js'
import { t, when } from '../words/index.js'

const SAID = ['command', 'note', 'decision']

/** One turn, or with no `run` the whole conversation. */
export function Review({ turns, run }: { turns: RunSummary[]; run?: RunSummary }) {
  const { overview, propose } = useDesk()
  const shown = run ? [run] : turns
  const runs = shown.map(({ id }) => id)
  const later = run ? turns.slice(turns.indexOf(run) + 1).map(({ id }) => id) : []
  const scope = run ? 'run' : 'conversation'
  const goal = shown[0]?.goal ?? shown[0]?.id ?? ''
  const hasSaid = ({ wrote }: RunSummary) => wrote.some(({ kind }) => SAID.includes(kind))
  const toggle = (kind: 'undo' | 'redo') => {
    const title = t.actions[kind][scope]
    return <button onClick={() => propose({ title, action: { kind, runs } })}>{title}</button>
  }
  return (
    <main>
      <div class="heading">
        <div>
          <h2>{goal}</h2>
          <p class="faint">
            {[!run && t.wholeConversation(turns.length), shown[0]?.agent, when(shown[0]?.startedAt ?? 0)]
              .filter(Boolean)
              .join(' · ')}{' '}
            {shown.some(({ endedAt }) => endedAt === undefined) && <span class="badge">{t.working}</span>}
          </p>
        </div>
        <span class="buttons">
          {later.length > 0 && (
            <button
              onClick={() => propose({ title: t.rewindTitle(later.length), action: { kind: 'undo', runs: later } })}
            >
              {t.rewind}
            </button>
          )}
          {toggle('redo')}
          {shown.some(({ undoneBy }) => undoneBy === undefined) && toggle('undo')}
          <button
            class="primary"
            onClick={() => propose({ title: t.commitTitle, action: { kind: 'commit', runs, message: goal } })}
          >
            {t.commit}…
          </button>
        </span>
      </div>
      {shown.some(hasSaid) && (
        <details class="facts" open={run !== undefined}>
          <summary>{t.commandsAndNotes}</summary>
          {shown.filter(hasSaid).map((each) => (
            <Facts key={each.id} run={each} />
          ))}
        </details>
      )}
      <Files subject={{ runs }} revision={overview.version} />
    </main>
  )
}

function Facts({ run, cursor }: { run: RunSummary; cursor?: string }) {
  return (
    <Answered asked={useAnswer('facts', { id: run.id, cursor }, run.lastFactAt)}>
      {(page) => (
        <>
          <Gradual items={page.facts.filter(({ kind }) => SAID.includes(kind))}>
            {({ kind, text }) => <p>{kind === 'command' ? <code>$ {visible(text)}</code> : visible(text)}</p>}
          </Gradual>
          {page.cursor !== undefined && <Facts run={run} cursor={page.cursor} />}
        </>
      )}
    </Answered>
  )
}
