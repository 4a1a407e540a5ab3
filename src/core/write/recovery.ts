import { LRUCache } from 'lru-cache'
import { EVERYTHING } from '../clock'
import { deferred } from '../deferred'
import { uniqueId } from '../ids'
import type { KeySpace } from '../key-space'
import type { Announcer } from '../leases/announcer'
import { EVERY_SLOT } from '../leases/lease'
import type { Link } from '../link/link'
import type { Command } from '../store'
import type { Telemetry } from '../telemetry'
import { clearInterval, finishesWithin, now, setInterval } from '../time'
import { type Change, keyOf, MARK_MS, markCommand, settleCommand } from './change'
import { changesOf, type Sweep, sweepOfEverything } from './sweep'

const PROBE_EVERY_MS = 100
/** A connection that is of no use for this long may lead nowhere, or to a demoted master. */
const PATIENCE_MS = 5000
const MOST_PROBE_COMMANDS = 1000
/** Past this many keys, the replay clears everything instead. */
const MOST_OWED = 100_000
const MOST_DOUBTS = 1000

/** Remembers what could not be announced, and replays it before the link is trusted again. */
export class Recovery {
  onRecovered: () => void = () => {}

  private readonly id = uniqueId()
  private readonly owed = new Map<string, Command>()
  private readonly sweeps = new Map<string, Sweep>()
  /** For each clock, until when a write whose outcome is unknown may land. */
  private readonly doubts = new LRUCache<string, number>({ max: MOST_DOUBTS })
  /** Owed, and not yet carried by a probe. */
  private unsent: Command[] = []
  private isProbing = false
  /** When the connection last changed, or was last seen carrying a replay. */
  private hopefulAt = 0
  private outageBeganAt = 0
  private timer?: NodeJS.Timeout
  private recovered = deferred()

  constructor(
    private readonly link: Link,
    private readonly keys: KeySpace,
    private readonly announcer: Announcer,
    private readonly telemetry: Telemetry,
  ) {
    link.onDown = () => this.startProbing()
    link.store.onConnectionChange((connected, reason = 'the connection closed') => {
      if (!connected) link.trip(reason)
      this.hopefulAt = now()
      this.forgetProbes()
      this.probe()
    })
  }

  get isOwing(): boolean {
    return this.owed.size > 0 || this.sweeps.size > 0
  }

  /** Takes over a change whose batch failed. `mark` is its mark, if that may have reached the store. */
  owe(change: Change, mark = ''): void {
    const id = `${keyOf(change)} ${mark}`
    if (this.owed.size >= MOST_OWED && !this.owed.has(id)) return this.oweSweep(sweepOfEverything(this.keys))
    const command = settleCommand('clock' in change ? { clock: change.clock, tags: [EVERYTHING] } : change, mark)
    const isNew = !this.owed.has(id)
    this.owed.set(id, command)
    this.link.trip('an invalidation was lost')
    if (!isNew) return
    // Sent at once, it waits in the socket of a frozen Redis and is the first thing to run when that thaws.
    this.unsent.push(command)
    this.probe()
  }

  /** Notes a write that may yet land. An outage may lose its marks, so a replay sets them again. */
  doubt(changes: readonly Change[]): void {
    for (const change of changes) if ('clock' in change) this.doubts.set(change.clock, now() + MARK_MS)
  }

  oweSweep(sweep: Sweep): void {
    this.sweeps.set(sweep.start, { ...sweep })
    this.link.trip('an invalidation was lost')
  }

  /** Resolves to whether everything owed was replayed in time. */
  async replayWithin(ms: number): Promise<boolean> {
    return !this.isOwing || (this.link.state !== 'closed' && finishesWithin(ms, this.recovered.promise))
  }

  stop(): void {
    clearInterval(this.timer)
    this.timer = undefined
  }

  private startProbing(): void {
    this.forgetProbes()
    if (this.timer) return
    this.outageBeganAt = this.hopefulAt = now()
    this.timer = setInterval(() => this.keepProbing(), PROBE_EVERY_MS).unref()
  }

  private keepProbing(): void {
    const { link } = this
    if (link.state !== 'down') this.hopefulAt = now()
    if (now() - this.hopefulAt > Math.max(PATIENCE_MS, link.timeoutMs)) {
      this.hopefulAt = now()
      link.store.reconnect?.()
    } else if (this.isProbing) {
      return
    }
    this.forgetProbes()
    this.probe()
  }

  private forgetProbes(): void {
    this.isProbing = false
    this.unsent = [...this.owed.values()]
  }

  private probe(): void {
    if (this.link.state !== 'down' || !this.link.store.connected) return
    this.isProbing = true
    const commands = [...this.unsent.splice(0, MOST_PROBE_COMMANDS), this.announcer.command(` ${EVERY_SLOT}`)]
    this.link.store.execute(commands).then(
      // A failure here has opened the circuit again, and probing goes on.
      () => this.replay().catch(() => {}),
      () => (this.isProbing = false),
    )
  }

  private marksOfDoubts(): Command[] {
    return [...this.doubts].flatMap(([clock, until]) => {
      const leftMs = Math.ceil(until - now())
      return leftMs > 0 ? markCommand({ clock, tags: [EVERYTHING] }, this.id, leftMs) : []
    })
  }

  /** Sends everything again, since a probe may have run before a later write that it was meant to cover. */
  private async replay(): Promise<void> {
    const { link } = this
    if (link.state !== 'down') return
    link.state = 'recovering'
    const { downSince } = link
    await Promise.all([...this.marksOfDoubts(), ...this.owed.values()].map((command) => link.send(command)))
    const sweeps = [...this.sweeps.values()]
    for (const sweep of sweeps) {
      for await (const changes of changesOf(sweep, link, this.keys)) {
        await Promise.all(changes.map((change) => link.send<'advance' | 'clear'>(settleCommand(change))))
      }
    }
    const batch = link.batch()
    const untilHeard = this.announcer.announce(batch, 'every key')
    await batch.done
    if (this.isOwing) await untilHeard()
    if (link.downSince !== downSince || link.state !== 'recovering') return

    this.owed.clear()
    this.sweeps.clear()
    this.unsent = []
    this.stop()
    link.trustedSince = now()
    link.state = 'up'
    this.recovered.resolve()
    this.recovered = deferred()
    this.onRecovered()
    this.telemetry.recovery(now() - this.outageBeganAt)
  }
}
