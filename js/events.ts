import type * as Api from '../index.js'
import type { NativeWorkspace } from './native.js'
import { notify } from './notify.js'
import { checkFunction, invalid } from './request.js'

export interface Events {
  /** Changes found on disk; never the workspace's own writes. */
  change: Api.ChangeEvent
  /** Every new version, whoever made it: what an editor refreshes on. */
  version: Api.VersionEvent
  /** A mount or its state changed. */
  mount: Api.MountInfo
  /** A job of any handle has ended. */
  job: Api.CommandResult
  /** A trouble that fails no call. The first listener also gets up to 20 that came before it. */
  warning: Api.Warning
}

type EventName = keyof Events

interface Subscription {
  event: EventName
  listener: (payload: never) => unknown
  /** Keeps a workspace that someone listens to from being collected. */
  native: NativeWorkspace
}

const EVENT_NAMES = Object.keys({ change: 0, version: 0, mount: 0, job: 0, warning: 0 } satisfies Record<EventName, 0>)
const MAX_EARLY_WARNINGS = 20

/** The addon holds `receive` for as long as it lives, so only a subscription may refer back to the workspace. */
export class Listeners {
  readonly #subscriptions = new Set<Subscription>()
  /** A host cannot listen until `open` has resolved, and warnings may come sooner. */
  #earlyWarnings: unknown[] | undefined = []

  readonly receive = (json: string): void => {
    const { event, payload } = JSON.parse(json) as { event: EventName; payload: unknown }
    if (event !== 'warning' || !this.#earlyWarnings) this.#deliver(event, payload)
    else if (this.#earlyWarnings.length < MAX_EARLY_WARNINGS) this.#earlyWarnings.push(payload)
  }

  subscribe(subscription: Subscription): () => void {
    if (!EVENT_NAMES.includes(subscription.event)) throw invalid('event', `must be one of ${EVENT_NAMES.join(', ')}`)
    checkFunction(subscription.listener, 'listener')
    this.#update(subscription.native, () => this.#subscriptions.add(subscription))
    if (subscription.event === 'warning') this.#releaseEarlyWarnings()
    return () => this.#update(subscription.native, () => this.#subscriptions.delete(subscription))
  }

  clear(): void {
    this.#subscriptions.clear()
  }

  #update(native: NativeWorkspace, change: () => void): void {
    const before = this.#namesHeard()
    change()
    const after = this.#namesHeard()
    if (after.length !== before.length) native.listen(after)
  }

  #namesHeard(): string[] {
    const heard = new Set<string>(Array.from(this.#subscriptions, ({ event }) => event))
    return EVENT_NAMES.filter((name) => heard.has(name))
  }

  #releaseEarlyWarnings(): void {
    // Not at once: a listener may use the remover that `on` has yet to return.
    for (const warning of this.#earlyWarnings ?? []) queueMicrotask(() => this.#deliver('warning', warning))
    this.#earlyWarnings = undefined
  }

  #deliver(event: EventName, payload: unknown): void {
    // A copy, so that a listener which adds another does not hand it this event too.
    for (const subscription of Array.from(this.#subscriptions)) {
      if (subscription.event !== event || !this.#subscriptions.has(subscription)) continue
      notify(subscription.listener, payload as never)
    }
  }
}
