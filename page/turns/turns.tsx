import type { RunSummary } from 'mountkeep'
import { useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { Empty } from '../parts.js'
import { t, when } from '../words/index.js'
import { Review } from './review.js'

/** A run, or the whole of its conversation. */
interface Selected {
  id: string
  isWhole: boolean
}

export function Turns({ showOlder }: { showOlder: () => void }) {
  const { conversations, hasOlder } = useDesk().overview
  const [selected, select] = useState<Selected>()
  const [latest] = conversations
  const first = latest?.[0]
  if (!latest || !first) {
    return (
      <main class="alone">
        <Empty title={t.noTurns} advice={t.noTurnsAdvice} />
      </main>
    )
  }
  const { id, isWhole } = selected ?? { id: first.id, isWhole: latest.length > 1 }
  // A conversation that starts later must not take the screen from under the person.
  if (!selected) select({ id, isWhole })
  const turns = conversations.find((runs) => runs.some((run) => run.id === id)) ?? latest

  const showConversation = (runs: RunSummary[]) => {
    const start = runs[0]?.id ?? ''
    return (
      <li key={start} class="conversation">
        {runs.length > 1 && (
          <button
            class="whole"
            aria-current={isWhole && runs === turns}
            onClick={() => select({ id: start, isWhole: true })}
          >
            {t.wholeConversation(runs.length)}
          </button>
        )}
        {runs
          .map((run, index) => (
            <button
              key={run.id}
              aria-current={!isWhole && run.id === id}
              onClick={() => select({ id: run.id, isWhole: false })}
            >
              <Summary run={run} number={runs.length > 1 ? index + 1 : undefined} />
            </button>
          ))
          .reverse()}
      </li>
    )
  }
  return (
    <div class="panes">
      <nav class="side" aria-label={t.tabs.turns}>
        <ul>{conversations.map(showConversation)}</ul>
        {hasOlder && (
          <button class="more" onClick={showOlder}>
            {t.older}
          </button>
        )}
      </nav>
      <Review key={`${isWhole} ${id}`} turns={turns} run={isWhole ? undefined : turns.find((run) => run.id === id)} />
    </div>
  )
}

export function Summary({ run, number }: { run: RunSummary; number?: number }) {
  return (
    <>
      <span class="goal">{run.goal ?? run.id}</span>
      <span class="faint">
        {[number && t.turn(number), run.agent, when(run.startedAt)].filter(Boolean).join(' · ')}
      </span>
      <span class="faint">
        {run.wrote.map(({ kind, count }) => t.wrote[kind](count)).join(' · ') || t.wroteNothing}{' '}
        {run.undoneBy !== undefined && <span class="badge">{t.rejected}</span>}
      </span>
    </>
  )
}
