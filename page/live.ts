import { useEffect, useState } from 'preact/hooks'
import type { Overview } from '../js/adapters/ui/overview.js'
import { type Asked, ask, type Failure } from './server.js'

const EVERY_MS = 1000

/** The workspace as it is now. The object stays the same until something has changed. */
export function useOverview(limit: number): Asked<Overview> {
  const [value, setValue] = useState<Overview>()
  const [failure, setFailure] = useState<Failure>()
  const [tries, setTries] = useState(0)
  useEffect(() => {
    let isWanted = true
    void (async () => {
      for (let isFirst = true; isWanted; isFirst = false) {
        try {
          const now = document.hidden && !isFirst ? undefined : await ask('overview', { limit })
          if (now && isWanted) setValue((last) => (JSON.stringify(last) === JSON.stringify(now) ? last : now))
          if (now) setFailure(undefined)
        } catch (error) {
          setFailure(error as Failure)
        }
        await new Promise((resolve) => setTimeout(resolve, EVERY_MS))
      }
    })()
    return () => void (isWanted = false)
  }, [limit, tries])
  return { value, failure, again: () => setTries((count) => count + 1) }
}
