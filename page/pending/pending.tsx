// What waits for the person: conflicts, drafts and forks.

import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { Empty, Gradual, visible } from '../parts.js'
import { Summary } from '../turns/turns.js'
import { t } from '../words/index.js'
import { ForkReview } from './fork.js'
import { UnwrittenFile } from './unwritten.js'

interface Item {
  key: string
  label: ComponentChildren
  screen: ComponentChildren
}

export function Pending() {
  const { conflicts, drafts, forks } = useDesk().overview
  const [selected, select] = useState<string>()
  const clashing = new Set(conflicts.map(({ path }) => path))
  const file = (path: string, screen: ComponentChildren): Item => ({
    key: `file ${path}`,
    label: <span class="goal">{visible(path)}</span>,
    screen,
  })
  const groups: Array<[string, Item[]]> = [
    [
      t.conflicts,
      conflicts.map((conflict) => file(conflict.path, <UnwrittenFile path={conflict.path} conflict={conflict} />)),
    ],
    [
      t.drafts,
      drafts.filter(({ path }) => !clashing.has(path)).map(({ path }) => file(path, <UnwrittenFile path={path} />)),
    ],
    [
      t.forks,
      forks.map((fork) => ({
        key: `fork ${fork.id}`,
        label: <Summary run={fork} />,
        screen: <ForkReview fork={fork} />,
      })),
    ],
  ]
  const items = groups.flatMap(([, each]) => each)
  const current = items.find(({ key }) => key === selected) ?? items[0]
  if (!current) {
    return (
      <main class="alone">
        <Empty title={t.nothingPending} advice={t.nothingPendingAdvice} />
      </main>
    )
  }
  // A conflict that comes later must not take the screen from under the person.
  if (current.key !== selected) select(current.key)
  const showGroup = ([title, group]: [string, Item[]]) => (
    <li class="conversation">
      <h2>{title}</h2>
      <Gradual items={group}>
        {({ key, label }) => (
          <button key={key} aria-current={key === current.key} onClick={() => select(key)}>
            {label}
          </button>
        )}
      </Gradual>
    </li>
  )
  return (
    <div class="panes">
      <nav class="side" aria-label={t.tabs.pending}>
        <ul>{groups.filter(([, group]) => group.length > 0).map(showGroup)}</ul>
      </nav>
      <main key={current.key}>{current.screen}</main>
    </div>
  )
}
