import type { Author } from '../../js/adapters/ui/review.js'
import { useDesk } from '../desk.js'
import { t, when } from '../words/index.js'

/** The name stands once, on the first of an author's lines. */
export function Byline({ author, above }: { author?: Author; above?: Author }) {
  const { conversations, forks } = useDesk().overview
  if (!author) return null
  const { run: id, source, time } = author
  const turns = conversations.find((runs) => runs.some((run) => run.id === id)) ?? []
  const run = [...turns, ...forks].find((each) => each.id === id)
  const ofRun = [run && turns.length > 1 && t.turn(turns.indexOf(run) + 1), run?.agent ?? t.agent]
    .filter(Boolean)
    .join(' · ')
  const name = id === undefined ? t.sources[source] : ofRun
  const isRepeat = above !== undefined && above.run === id && (id !== undefined || above.source === source)
  return (
    <div
      class={id === undefined ? 'byline' : 'byline by-run'}
      title={[name, run?.goal, when(time)].filter(Boolean).join('\n')}
    >
      {isRepeat ? '\u00a0' : name}
    </div>
  )
}
