import { useEffect, useState } from 'preact/hooks'
import { type Desk, DeskContext, type Notice, type Proposal } from './desk.js'
import { Folders } from './folders/folders.js'
import { useOverview } from './live.js'
import { Failed, Loading } from './parts.js'
import { Pending } from './pending/pending.js'
import { PreviewDialog } from './review/preview.js'
import type { Failure } from './server.js'
import { Turns } from './turns/turns.js'
import { t } from './words/index.js'

const TABS = ['turns', 'pending', 'folders'] as const
const RUNS_AT_A_TIME = 100
const narrow = matchMedia('(max-width: 1000px)')

export function App() {
  const [limit, setLimit] = useState(RUNS_AT_A_TIME)
  const { value: overview, failure, again } = useOverview(limit)
  const [tab, setTab] = useState<(typeof TABS)[number]>('turns')
  const [layout, setLayout] = useState<Desk['layout']>(narrow.matches ? 'unified' : 'split')
  const [proposal, propose] = useState<Proposal>()
  const [notice, setNotice] = useState<Notice>()
  useEffect(() => narrow.addEventListener('change', ({ matches }) => setLayout(matches ? 'unified' : 'split')), [])

  if (!overview) return <main class="alone">{failure ? <Failed failure={failure} again={again} /> : <Loading />}</main>

  const tell = (told: Notice) => {
    setNotice(told)
    again()
  }
  const report: Desk['report'] = (call, text) =>
    call.then(
      () => (tell({ text }), true),
      (refusal: Failure) => (tell({ failure: refusal }), false),
    )
  const { conflicts, drafts, forks, mounts } = overview
  const counts = {
    turns: 0,
    pending: new Set([...conflicts, ...drafts].map(({ path }) => path)).size + forks.length,
    folders: mounts.filter(({ state }) => state !== 'available').length,
  }
  return (
    <DeskContext.Provider value={{ overview, layout, setLayout, propose, tell, report }}>
      <header class="top">
        <h1>mountkeep</h1>
        <nav aria-label={t.sections}>
          {TABS.map((name) => (
            <button aria-current={tab === name} onClick={() => setTab(name)}>
              {t.tabs[name]} {counts[name] > 0 && <span class="count">{counts[name]}</span>}
            </button>
          ))}
        </nav>
      </header>
      {failure && <Failed failure={failure} again={again} />}
      {tab === 'turns' && <Turns showOlder={() => setLimit(limit + RUNS_AT_A_TIME)} />}
      {tab === 'pending' && <Pending />}
      {tab === 'folders' && <Folders />}
      {proposal && <PreviewDialog {...proposal} close={() => propose(undefined)} />}
      <div role="status">
        {notice && (
          <div class="notice">
            {notice.failure ? <Failed failure={notice.failure} /> : <span>{notice.text}</span>}
            {notice.takeBack && <button onClick={notice.takeBack}>{t.takeBack}</button>}
            <button class="quiet" aria-label={t.close} onClick={() => setNotice(undefined)}>
              ✕
            </button>
          </div>
        )}
      </div>
    </DeskContext.Provider>
  )
}
