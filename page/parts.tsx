// Small parts that every screen uses.

import type { ComponentChildren, RefObject } from 'preact'
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Asked, Failure } from './server.js'
import { t } from './words/index.js'

export const Loading = () => <p class="faint pad">{t.loading}</p>

export function Failed({ failure, again }: { failure: Failure; again?: () => void }) {
  const known = (t.failures as Record<string, string | undefined>)[failure.code]
  return (
    <div class="failed" role="alert">
      <span>{known ?? `${t.failed} ${failure.message}`}</span>
      {again && (
        <button type="button" onClick={again}>
          {t.tryAgain}
        </button>
      )}
    </div>
  )
}

export function Empty({ title, advice }: { title: string; advice: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{advice}</p>
    </div>
  )
}

export function Answered<Value>({
  asked,
  children,
}: {
  asked: Asked<Value>
  children: (value: Value) => ComponentChildren
}) {
  if (asked.failure) return <Failed failure={asked.failure} again={asked.again} />
  return asked.value === undefined ? <Loading /> : <>{children(asked.value)}</>
}

export function Dialog({ title, close, children }: { title: string; close: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    // Closing gives the focus back to the button that opened it.
    return () => element?.close()
  }, [])
  return (
    <dialog ref={dialog} aria-label={title} onCancel={close}>
      <h2>{title}</h2>
      {children}
    </dialog>
  )
}

/** Whether it is on the screen, or nearly. */
export function useIsNear(element: RefObject<Element | null>, revision?: unknown): boolean {
  const [isNear, setIsNear] = useState(false)
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setIsNear(entries.at(-1)?.isIntersecting === true), {
      rootMargin: '300px',
    })
    if (element.current) observer.observe(element.current)
    return () => observer.disconnect()
  }, [revision])
  return isNear
}

/** A long list, drawn a part at a time as its end comes into sight. */
export function Gradual<Item>({
  items,
  step = 30,
  children,
}: {
  items: Item[]
  step?: number
  children: (item: Item) => ComponentChildren
}) {
  const [count, setCount] = useState(step)
  const end = useRef<HTMLButtonElement>(null)
  const hasMore = items.length > count
  const isNear = useIsNear(end, hasMore)
  useEffect(() => void (isNear && setCount(count + step)), [isNear])
  return (
    <>
      {items.slice(0, count).map(children)}
      {hasMore && (
        <button ref={end} type="button" class="more" onClick={() => setCount(count + step)}>
          {t.more(items.length - count)}
        </button>
      )}
    </>
  )
}

/** Control and direction characters could make a name or a line read as another. */
export const visible = (text: string): string =>
  text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu, (character) => `‹${character.charCodeAt(0).toString(16)}›`)
