import { useState } from 'preact/hooks'
import { useDesk } from '../desk.js'
import { Answered, Dialog, Failed, Gradual, visible } from '../parts.js'
import { ask, type Failure, useAnswer } from '../server.js'
import { t } from '../words/index.js'

export function AddFolder({ close }: { close: () => void }) {
  const { tell } = useDesk()
  const [path, setPath] = useState('')
  const [browsed, setBrowsed] = useState<string>()
  const [failure, setFailure] = useState<Failure>()

  async function add(form: FormData): Promise<void> {
    const exclude = `${form.get('exclude')}`
      .split(/\r?\n/)
      .map((line) => line.trim())
      .filter(Boolean)
    const { name } = await ask('addFolder', { path, isReadOnly: form.has('readOnly'), exclude })
    tell({ text: t.added(name) })
    close()
  }
  const enter = (folder: string) => {
    setPath(folder)
    setBrowsed(folder)
  }
  return (
    <Dialog title={t.addFolder} close={close}>
      <form
        onSubmit={(event) => (event.preventDefault(), void add(new FormData(event.currentTarget)).catch(setFailure))}
      >
        <div class="body">
          <div class="toolbar">
            <label class="grow">
              {t.path}
              <input
                required
                value={path}
                placeholder="~/notes"
                onInput={({ currentTarget }) => setPath(currentTarget.value)}
              />
            </label>
            <button type="button" onClick={() => setBrowsed(path)}>
              {t.browse}
            </button>
          </div>
          {browsed !== undefined && <Chooser path={browsed} enter={enter} />}
          <label class="tick">
            <input type="checkbox" name="readOnly" /> {t.modes['read-only']}
          </label>
          <label>
            {t.excludeAdvice}
            <textarea name="exclude" rows={3} spellcheck={false} defaultValue=".env" />
          </label>
        </div>
        {failure && <Failed failure={failure} />}
        <footer class="buttons">
          <button type="button" onClick={close}>
            {t.cancel}
          </button>
          <button class="primary">{t.addFolder}</button>
        </footer>
      </form>
    </Dialog>
  )
}

function Chooser({ path, enter }: { path: string; enter: (path: string) => void }) {
  const row = (name: string, folder: string) => (
    <button
      key={folder}
      type="button"
      onClick={({ currentTarget }) => (currentTarget.parentElement?.focus(), enter(folder))}
    >
      {visible(name)}
    </button>
  )
  return (
    <div class="chooser" role="group" aria-label={t.browse} tabIndex={-1}>
      <Answered asked={useAnswer('browse', { path })}>
        {({ parent, folders }) => (
          <>
            {row(`↑ ${t.parentFolder}`, parent)}
            <Gradual items={folders}>{({ name, path: folder }) => row(name, folder)}</Gradual>
          </>
        )}
      </Answered>
    </div>
  )
}
