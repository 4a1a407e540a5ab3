import { LRUCache } from 'lru-cache'
import { Clock } from './clock'
import { FreshgooseError } from './errors'
import { KeySpace } from './key-space'
import { Announcer } from './leases/announcer'
import { Lease } from './leases/lease'
import { Link } from './link/link'
import { Reader } from './read/reader'
import type { Settings } from './settings'
import type { Store } from './store'
import { type CacheEvents, Telemetry } from './telemetry'
import { finishesWithin } from './time'
import { Recovery } from './write/recovery'
import { Writer } from './write/writer'

const MOST_MIRRORS = 10_000
/** How long closing waits for writes in flight, and then for Redis to take what it is owed. */
const CLOSING_PATIENCE_MS = { writes: 5000, replay: 1000 }

/** The parts of one open cache, wired together. */
export class Engine {
  readonly keys: KeySpace
  readonly telemetry: Telemetry
  readonly link: Link
  readonly reader: Reader
  readonly writer: Writer
  /** Resolves when the store has first answered or failed to. */
  readonly started: Promise<void>
  /** Run first on closing. */
  readonly closers = new Set<() => Promise<void>>()

  private readonly lease: Lease
  private readonly recovery: Recovery
  private readonly mirrors = new LRUCache<string, Clock>({ max: MOST_MIRRORS })
  private readonly companions = new Map<unknown, unknown>()
  private closing?: Promise<void>

  constructor(
    readonly settings: Settings,
    store: Store,
    events: CacheEvents,
  ) {
    const keys = (this.keys = new KeySpace(settings.prefix))
    const telemetry = (this.telemetry = new Telemetry(events))
    const link = (this.link = new Link(store, settings.timeoutMs, telemetry))
    const lease = (this.lease = new Lease(link, keys, settings.enabled ? settings.localTtlMs : 0))
    const announcer = new Announcer(link, keys, lease)
    const recovery = (this.recovery = new Recovery(link, keys, announcer, telemetry))
    const mirrorOf = (key: string): Clock | undefined => this.mirrors.peek(key)
    const writer = (this.writer = new Writer({
      link,
      keys,
      announcer,
      recovery,
      mirrorOf,
      rejectWrites: settings.rejectWrites,
    }))
    this.reader = new Reader({ link, writer, lease, settings, telemetry })

    lease.start()
    // Creates the registry of leases now, so that the first write need not wait for it to come of age.
    const greeting = link.batch()
    announcer.announce(greeting, [])
    this.started = greeting.done
  }

  clock(key: string): Clock {
    let clock = this.mirrors.get(key)
    if (!clock) this.mirrors.set(key, (clock = new Clock(key)))
    return clock
  }

  /** This engine's one instance of a class from a layer above. */
  companion<T>(type: new (engine: Engine) => T): T {
    let companion = this.companions.get(type) as T | undefined
    if (!companion) this.companions.set(type, (companion = new type(this)))
    return companion
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown())
  }

  private async shutDown(): Promise<void> {
    await Promise.allSettled([...this.closers].map((close) => close()))
    this.lease.release()
    await finishesWithin(CLOSING_PATIENCE_MS.writes, this.writer.drain())
    await this.link.drain()
    if (!(await this.recovery.replayWithin(CLOSING_PATIENCE_MS.replay))) {
      const message =
        'The cache closed before Redis came back, so other processes may serve old entries until their ttl ends.'
      this.telemetry.error(new FreshgooseError('NOT_ANNOUNCED', message))
    }
    this.recovery.stop()
    this.writer.stop()
    this.link.close()
    this.reader.copies.clear()
  }
}
