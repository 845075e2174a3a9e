// Calls to the server, typed by its own routes.

import { useEffect, useState } from 'preact/hooks'
import type { Routes } from '../js/adapters/ui/routes.js'

export type Input<Name extends keyof Routes> = Parameters<Routes[Name]>[1]
export type Output<Name extends keyof Routes> = Awaited<ReturnType<Routes[Name]>>

export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message)
  }
}

/** Out of the address bar, so that it is not shared by accident. */
function takeToken(): void {
  if (location.hash.length > 1) sessionStorage.setItem(location.pathname, location.hash.slice(1))
  history.replaceState(null, '', location.pathname)
}
takeToken()
addEventListener('hashchange', takeToken)

export async function ask<Name extends keyof Routes>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  const headers = {
    'authorization': `Bearer ${sessionStorage.getItem(location.pathname)}`,
    'content-type': 'application/json',
  }
  const response = await fetch(name, { method: 'POST', headers, body: JSON.stringify(input) }).catch(() => undefined)
  const body: unknown = await response?.json().catch(() => undefined)
  if (!response || body === undefined) throw new Failure('offline', '')
  if (response.ok) return body as Output<Name>
  const { code, message } = body as Failure
  throw new Failure(code, message)
}

export interface Asked<Value> {
  /** The last answer to this same input stays while a newer one loads. */
  value?: Value
  failure?: Failure
  again(): void
}

/** Asks whenever `input` or `revision` changes, and not at all while `input` is undefined. */
export function useAnswer<Name extends keyof Routes>(
  name: Name,
  input: Input<Name> | undefined,
  revision?: unknown,
): Asked<Output<Name>> {
  const key = JSON.stringify(input)
  const [tries, setTries] = useState(0)
  const [answer, setAnswer] = useState<{ key: string; value?: Output<Name>; failure?: Failure }>()
  useEffect(() => {
    let isWanted = true
    if (input !== undefined) {
      ask(name, input).then(
        (value) => isWanted && setAnswer({ key, value }),
        (failure: Failure) => isWanted && setAnswer({ key, failure }),
      )
    }
    return () => void (isWanted = false)
  }, [key, revision, tries])
  return { ...(answer?.key === key ? answer : {}), again: () => setTries((count) => count + 1) }
}
