import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import type { Action } from '../js/adapters/ui/actions.js'
import type { Overview } from '../js/adapters/ui/overview.js'
import type { Failure } from './server.js'

export interface Proposal {
  title: string
  action: Action
}

export interface Notice {
  text?: string
  failure?: Failure
  takeBack?: () => void
}

/** What every part of the page shares. */
export interface Desk {
  overview: Overview
  layout: 'split' | 'unified'
  setLayout(layout: Desk['layout']): void
  /** Shows what an action will do, and asks. */
  propose(proposal: Proposal): void
  /** Says how something went, and looks at the workspace again. */
  tell(notice: Notice): void
  /** Tells of a call that needs no preview. Resolves to whether it worked. */
  report(call: Promise<unknown>, text: string): Promise<boolean>
}

export const DeskContext = createContext<Desk | undefined>(undefined)

export const useDesk = (): Desk => useContext(DeskContext) as Desk
