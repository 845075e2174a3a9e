import { useState } from 'preact/hooks'
import type { Overview } from '../../js/adapters/ui/overview.js'
import { useDesk } from '../desk.js'
import { Dialog, Empty, visible } from '../parts.js'
import { ask } from '../server.js'
import { t } from '../words/index.js'
import { AddFolder } from './add.js'

type Mount = Overview['mounts'][number]

export function Folders() {
  const { mounts } = useDesk().overview
  const [isAdding, setIsAdding] = useState(false)
  return (
    <main class="alone">
      <div class="heading">
        <div>
          <h2>{t.tabs.folders}</h2>
          <p class="faint">{t.foldersAdvice}</p>
        </div>
        <span class="buttons">
          <button class="primary" onClick={() => setIsAdding(true)}>
            {t.addFolder}…
          </button>
        </span>
      </div>
      {mounts.length === 0 && <Empty title={t.noFolders} advice={t.noFoldersAdvice} />}
      {mounts.map((mount, position) => (
        <Folder key={mount.name} mount={mount} position={position} isLast={position === mounts.length - 1} />
      ))}
      {isAdding && <AddFolder close={() => setIsAdding(false)} />}
    </main>
  )
}

function Folder({ mount, position, isLast }: { mount: Mount; position: number; isLast: boolean }) {
  const { report } = useDesk()
  const { name, path, label, state, mode, rules, fileCount } = mount
  const [question, setQuestion] = useState<'removeFolder' | 'acceptFolder'>()
  const change = (to: { label?: string; position?: number }) => report(ask('changeFolder', { name, ...to }), t.saved)
  const close = () => setQuestion(undefined)
  return (
    <section class="file folder" aria-label={name}>
      <header>
        <h3>{name}</h3>
        <span class="badge">{t.modes[mode]}</span>
        {rules?.keepsDrafts && <span class="badge">{t.keepsDrafts}</span>}
        <span class="faint">{t.files(fileCount)}</span>
        <span class="buttons">
          <button aria-label={t.moveUp} disabled={position === 0} onClick={() => change({ position: position - 1 })}>
            ↑
          </button>
          <button aria-label={t.moveDown} disabled={isLast} onClick={() => change({ position: position + 1 })}>
            ↓
          </button>
          <button onClick={() => report(navigator.clipboard.writeText(path), t.copied)}>{t.copyPath}</button>
          <button disabled={state !== 'available'} onClick={() => report(ask('reveal', { name }), t.revealed)}>
            {t.reveal}
          </button>
          {!rules?.isConfigured && <button onClick={() => setQuestion('removeFolder')}>{t.removeFolder}…</button>}
        </span>
      </header>
      {state !== 'available' && (
        <div class="failed" role="alert">
          <span>{t.states[state]}</span>
          {state === 'redirected' && <button onClick={() => setQuestion('acceptFolder')}>{t.acceptFolder}…</button>}
        </div>
      )}
      <dl>
        <dt>{t.path}</dt>
        <dd>
          <code>{visible(path)}</code>
        </dd>
        <dt>{t.label}</dt>
        <dd>
          <input
            key={label}
            aria-label={t.label}
            defaultValue={label}
            onChange={({ currentTarget }) => change({ label: currentTarget.value })}
          />
        </dd>
        <Rules mount={mount} />
      </dl>
      {rules?.isConfigured && <p class="faint pad">{t.configured}</p>}
      {question && (
        <Dialog title={`${t[question]}: ${name}`} close={close}>
          <p class="body">{t.consequences[question]}</p>
          <footer class="buttons">
            <button onClick={close}>{t.cancel}</button>
            <button class="danger" onClick={() => report(ask(question, { name }), t.saved).then(close)}>
              {t[question]}
            </button>
          </footer>
        </Dialog>
      )}
    </section>
  )
}

function Rules({ mount: { include, rules } }: { mount: Mount }) {
  const lists = { include: include?.map((entry) => (typeof entry === 'string' ? entry : entry.glob)), ...rules }
  const shown = (['include', 'exclude', 'protect', 'ignore'] as const).filter((rule) => lists[rule]?.length)
  return (
    <>
      {shown.map((rule) => (
        <>
          <dt>{t.rules[rule]}</dt>
          <dd>
            {lists[rule]?.map((pattern) => (
              <code class="pattern">{visible(pattern)}</code>
            ))}
          </dd>
        </>
      ))}
    </>
  )
}
