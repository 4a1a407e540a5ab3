import { type Clock, hashTags, type Tags, type Validity } from './clock'
import type { Stamp } from './codec/entry'

/** Something loaded while `clock` stood at a stamp, valid until one of the stamp's tags is written. */
export class Dependency {
  private readonly epoch: string
  private readonly lastingTags: number[]
  private sequence: number
  private tags: number[]
  private verdict: Validity = 'valid'
  private judgedAt = -1

  /** The stamp's races count as tags until a check sent after `loadedBy` has found them untouched. */
  constructor(
    readonly clock: Clock,
    [epoch, sequence, tags, races]: Stamp,
    private readonly loadedBy = -Infinity,
  ) {
    this.epoch = epoch
    this.sequence = sequence
    this.lastingTags = tags
    this.tags = races.length > 0 ? tags.concat(races) : tags
  }

  /** Take this before loading: taken afterwards, it would make old data look new. */
  static since(clock: Clock, tags: Tags): Dependency {
    return new Dependency(clock, [clock.epoch, clock.sequence, hashTags(tags), []])
  }

  get validity(): Validity {
    const { clock } = this
    if (this.judgedAt !== clock.version) {
      this.judgedAt = clock.version
      this.verdict = clock.judge(this.epoch, this.sequence, this.tags)
      // Still valid now, so it need not be invalid once the mirror has forgotten the writes so far.
      if (this.verdict !== 'written') this.sequence = Math.max(this.sequence, clock.sequence)
    }
    if (this.verdict === 'valid' && clock.syncedAt > this.loadedBy) this.tags = this.lastingTags
    return this.verdict
  }
}

export function validityOf(dependencies: readonly Dependency[]): Validity {
  let worst: Validity = 'valid'
  for (const { validity } of dependencies) {
    if (validity === 'written') return validity
    if (validity === 'marked') worst = validity
  }
  return worst
}
