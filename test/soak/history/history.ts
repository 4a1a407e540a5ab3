/** Microseconds on the machine's monotonic clock, which all its processes share. */
export const instant = (): number => Number(process.hrtime.bigint() / 1000n)

/** A register is a number that only grows: the highest version written to it, or else how often it was written. */
export interface Write {
  register: string
  /** Absent for a register that counts its writes. */
  version?: number
  acknowledgedAt: number
  /** When Redis had been told. Later than the acknowledgement only if the invalidation had to be replayed. */
  announcedAt: number
}

export type Observation = [register: string, beganAt: number, version: number]

export interface StaleRead {
  register: string
  beganAt: number
  version: number
  expected: number
}

type Moment = 'acknowledgedAt' | 'announcedAt'

/** The least that one register may be read as, over time. */
class Floor {
  private readonly times: number[] = []
  private readonly versions: number[] = []

  constructor(writes: Write[], moment: Moment) {
    let highest = 0
    for (const write of writes.toSorted((a, b) => a[moment] - b[moment])) {
      highest = Math.max(highest, write.version ?? highest + 1)
      this.times.push(write[moment])
      this.versions.push(highest)
    }
  }

  before(time: number): number {
    let [low, high] = [0, this.times.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if (this.times[middle]! < time) low = middle + 1
      else high = middle
    }
    return this.versions[low - 1] ?? 0
  }
}

export class History {
  private readonly writes = new Map<string, Write[]>()
  private readonly observations: Observation[][] = []

  add(writes: Write[], observations: Observation[]): void {
    for (const write of writes) {
      if (!this.writes.get(write.register)?.push(write)) this.writes.set(write.register, [write])
    }
    this.observations.push(observations)
  }

  /** The reads that are older than a write which had reached that moment before they began. */
  readsOlderThan(moment: Moment): StaleRead[] {
    const floors = new Map([...this.writes].map(([register, writes]) => [register, new Floor(writes, moment)]))
    return this.observations.flat().flatMap(([register, beganAt, version]) => {
      const expected = floors.get(register)?.before(beganAt) ?? 0
      // Negated, so that an answer that is no number counts as stale too.
      return !(version >= expected) ? { register, beganAt, version, expected } : []
    })
  }
}
