import type { RunSummary } from 'mountkeep'
import { useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { Answered, Dialog, Gradual, visible } from '../parts.js'
import { Files } from '../review/files.js'
import { ask, useAnswer } from '../server.js'
import { t } from '../words/index.js'

export function ForkReview({ fork }: { fork: RunSummary }) {
  const { overview, propose } = useDesk()
  const [isAsking, setIsAsking] = useState(false)
  const title = t.actions.merge.run
  return (
    <>
      <div class="heading">
        <div>
          <h2>{fork.goal ?? fork.id}</h2>
          <p class="faint">{t.forkAdvice}</p>
        </div>
        <span class="buttons">
          <button onClick={() => setIsAsking(true)}>{t.discard}…</button>
          <button class="primary" onClick={() => propose({ title, action: { kind: 'merge', fork: fork.id } })}>
            {title}
          </button>
        </span>
      </div>
      <Files subject={{ fork: fork.id }} revision={`${overview.version} ${fork.lastFactAt}`} />
      {isAsking && <Discard id={fork.id} close={() => setIsAsking(false)} />}
    </>
  )
}

function Discard({ id, close }: { id: string; close: () => void }) {
  const { report } = useDesk()
  const asked = useAnswer('forkLoss', { id })
  const seen = asked.value?.seen
  return (
    <Dialog title={t.discard} close={close}>
      <div class="body" tabIndex={0}>
        <Answered asked={asked}>
          {({ paths }) => (
            <>
              <p class="caveat">{t.discardWarning(paths.length)}</p>
              <Gradual items={paths}>{(path) => <p>{visible(path)}</p>}</Gradual>
            </>
          )}
        </Answered>
      </div>
      <footer class="buttons">
        <button onClick={close}>{t.cancel}</button>
        <button
          class="danger"
          disabled={!seen}
          onClick={() => seen && report(ask('discardFork', { id, seen }), t.discarded).then(close)}
        >
          {t.discard}
        </button>
      </footer>
    </Dialog>
  )
}
