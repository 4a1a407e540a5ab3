import { uniqueId } from '../../core/ids'
import { LIMITS, type Reply } from '../../core/store'
import { now } from '../../core/time'
import type { MemoryPart, Steps } from './steps'

class MemoryClock {
  readonly epoch = uniqueId()
  readonly marks = new Map<string, number>()
  log: { to: number; text: string }[] = []
  sequence = 0
  revision = 0
  usedAt = now()

  get head(): string {
    return `${this.epoch}:${this.sequence}:${this.revision}`
  }

  logWrite(tags: string): void {
    const from = this.sequence
    this.sequence += Math.max(tags.split(' ').length, LIMITS.leastStep)
    this.log.push({ to: this.sequence, text: `${from} ${this.sequence} ${tags}` })
    if (this.log[0]!.to < this.sequence - 2 * LIMITS.logLength) this.log = this.since(this.sequence - LIMITS.logLength)
  }

  since(sequence: number): MemoryClock['log'] {
    return this.log.slice(this.log.findLastIndex(({ to }) => to <= sequence) + 1)
  }

  lapseMarks(): void {
    for (const [mark, deadline] of this.marks) {
      if (deadline > now()) continue
      this.marks.delete(mark)
      this.logWrite(mark.slice(mark.indexOf(' ') + 1))
      this.revision++
    }
  }
}

export class MemoryClocks implements Steps<'sync' | 'mark' | 'advance'>, MemoryPart {
  private readonly clocks = new Map<string, MemoryClock>()

  sync(key: string, head: string): Reply<'sync'> {
    const clock = this.clock(key)
    clock.lapseMarks()
    if (head === clock.head) return []
    const [epoch, sequence] = head.split(':')
    const records = clock.since(epoch === clock.epoch ? Number(sequence) : 0).map(({ text }) => text)
    const marks = clock.marks.size > LIMITS.listedMarks ? ['many'] : clock.marks.keys()
    return [clock.head, ['log', ...records].join('\n'), ['marks', ...marks].join('\n')]
  }

  mark(key: string, mark: string, ms: number): Reply<'mark'> {
    const clock = this.clock(key)
    clock.marks.set(mark, now() + ms)
    clock.revision++
    return []
  }

  advance(key: string, mark: string, tags: string): Reply<'advance'> {
    const clock = this.clock(key)
    clock.marks.delete(mark)
    if (tags !== '') clock.logWrite(tags)
    clock.revision++
    return [clock.head]
  }

  keys(): Iterable<string> {
    return this.clocks.keys()
  }

  prune(): void {
    for (const [key, clock] of this.clocks) {
      if (now() - clock.usedAt > LIMITS.idleClockMs) this.clocks.delete(key)
      else clock.lapseMarks()
    }
  }

  private clock(key: string): MemoryClock {
    let clock = this.clocks.get(key)
    if (!clock) this.clocks.set(key, (clock = new MemoryClock()))
    clock.usedAt = now()
    return clock
  }
}
