import { type Dependency, validityOf } from '../dependency'
import type { Link } from '../link/link'
import { ANY_VERSION } from '../store'
import { clearInterval, now, setInterval } from '../time'
import type { Plan } from './lookup'
import { probe } from './probe'

/** Newcomers stop waiting for a load after this long, or sooner if a write may have overtaken it. */
export const PATIENCE_MS = { undisturbed: 10_000, disturbed: 1000 }
const REVIEW_EVERY_MS = 250

export interface RunningLoad {
  plan: Plan
  claim: string
  claimMs: number
  /** The bucket's token when the load began. */
  token: string
  /** What the result depends on, whatever it turns out to be. */
  known: Dependency[]
  onOvertaken: () => void
}

/** Keeps a load's claim while it is worth waiting for, and frees those who wait once it is not. */
export class LoadMonitor {
  private readonly startedAt = now()
  private readonly versions: number[]
  private readonly timer: NodeJS.Timeout
  private isReviewing = false
  private isOvertaken = false
  private isStopped = false

  constructor(
    private readonly link: Link,
    private readonly load: RunningLoad,
  ) {
    this.versions = load.plan.clocks.map((clock) => clock.version)
    this.timer = setInterval(() => void this.review(), REVIEW_EVERY_MS).unref()
  }

  async review(): Promise<void> {
    if (this.isReviewing || this.isStopped) return
    const { plan, claim, claimMs, token, onOvertaken } = this.load
    this.isReviewing = true
    // An overtaken load still keeps its bucket alive, in case its result proves valid after all.
    const found = await probe(this.link, plan, [plan.field, ANY_VERSION, claim, this.isOvertaken ? 0 : claimMs, 0])
    this.isReviewing = false
    if (this.isStopped || this.isOvertaken || (found?.reply[1] === token && this.isWorthWaitingFor)) return
    this.isOvertaken = true
    onOvertaken()
    // Gives up the claim that this review has just renewed.
    await this.review()
  }

  stop(): void {
    this.isStopped = true
    clearInterval(this.timer)
  }

  private get isWorthWaitingFor(): boolean {
    const { plan, known } = this.load
    const isDisturbed = plan.clocks.some((clock, at) => clock.version !== this.versions[at])
    const patienceMs = isDisturbed ? PATIENCE_MS.disturbed : PATIENCE_MS.undisturbed
    return validityOf(known) !== 'written' && now() - this.startedAt < patienceMs
  }
}
