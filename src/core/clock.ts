import { shortHash, uniqueId } from './ids'
import type { Batch } from './link/batch'
import type { Reply } from './store'

/** The tag of a write that may have changed anything. Every entry depends on it. */
export const EVERYTHING = '*'
export type Tags = readonly string[]

/** Tags are remembered in two generations of this many; older stamps are invalid. */
const TAGS_PER_GENERATION = 16_384
const EVERYTHING_HASH = -1

export type Validity = 'valid' | 'written' | 'marked'

export function hashTags(tags: Tags): number[] {
  return tags.map((tag) => (tag === EVERYTHING ? EVERYTHING_HASH : shortHash(tag)))
}

/** Whatever is not a tag, such as garbage in the store, counts as everything. */
function parseTags(words: string[]): number[] {
  return words.length === 0
    ? [EVERYTHING_HASH]
    : words.map((word) => (/^\d+$/.test(word) ? Number(word) : EVERYTHING_HASH))
}

function parseHead(head: string): { epoch: string; sequence: number; revision: number } {
  const [epoch = '', sequence, revision] = head.split(':')
  return { epoch, sequence: Number(sequence), revision: Number(revision) }
}

const linesOf = (text: string): string[][] =>
  text
    .split('\n')
    .slice(1)
    .map((line) => line.split(' '))

/** This process's mirror of one collection's log of writes. Entries are validated against it with no further call. */
export class Clock {
  epoch = ''
  sequence = 0
  /** When the latest answered check was sent: the mirror holds every write acknowledged before. */
  syncedAt = -Infinity
  /** Moves whenever a verdict might change. */
  version = 0
  readonly slot: number

  private head = ''
  private revision = 0
  private floor = 0
  private recent = new Map<number, number>()
  private older = new Map<number, number>()
  private olderUpTo = 0
  private marked = new Set<number>()
  private latest = 0
  private lastBatchId = 0

  constructor(readonly key: string) {
    this.slot = shortHash(key)
  }

  /** Has the batch bring the mirror up to date. */
  sync(batch: Batch): void {
    if (this.lastBatchId === batch.id) return
    this.lastBatchId = batch.id
    const { head, epoch } = this
    batch.add({ op: 'sync', key: this.key, args: [head, this.marked.size > 0 ? 1 : 0] }, (reply) => {
      if (batch.sentAt < this.syncedAt) return
      this.syncedAt = batch.sentAt
      if (reply.length > 0) this.apply(reply)
      else if (epoch !== this.epoch) this.startOver()
    })
  }

  /** Learns of this process's own write ahead of the next check, which saves the next read a round trip. */
  foresee(head: string, tags: number[]): void {
    const { epoch, sequence } = parseHead(head)
    if (epoch !== this.epoch || sequence <= this.sequence) return
    this.record(tags, sequence)
    this.version++
  }

  judge(epoch: string, sequence: number, tags: readonly number[]): Validity {
    if (epoch !== this.epoch || sequence < this.floor) return 'written'
    const isWritten = (tag: number): boolean => (this.recent.get(tag) ?? this.older.get(tag) ?? 0) > sequence
    if (isWritten(EVERYTHING_HASH) || tags.some(isWritten)) return 'written'
    if (this.marked.size === 0) return 'valid'
    return this.marked.has(EVERYTHING_HASH) || tags.some((tag) => this.marked.has(tag)) ? 'marked' : 'valid'
  }

  private apply([head = '', records = '', marks = '']: Reply<'sync'>): void {
    const { epoch, sequence, revision } = parseHead(head)
    if (epoch === this.epoch && revision < this.revision) return
    const log = linesOf(records).map(([from, to, ...tags]) => ({ from: Number(from), to: Number(to), tags }))
    if (epoch !== this.epoch) this.forget(log[0]?.from ?? sequence)

    for (const { from, to, tags } of log) {
      if (to <= this.sequence) continue
      if (!(to <= sequence)) break
      this.record(from === this.sequence ? parseTags(tags) : [EVERYTHING_HASH], to)
      this.sequence = to
    }
    // Records were trimmed or lost, so anything may have been written.
    if (this.sequence !== sequence) this.forget(sequence)

    this.marked = new Set(linesOf(marks).flatMap(([, ...tags]) => parseTags(tags)))
    this.head = head
    this.epoch = epoch
    this.revision = revision
    this.version++
  }

  /** Two replies disagree about the epoch, so neither is believed. */
  private startOver(): void {
    this.head = ''
    this.epoch = uniqueId()
    this.syncedAt = -Infinity
    this.version++
  }

  private record(tags: number[], sequence: number): void {
    for (const tag of tags) this.recent.set(tag, Math.max(sequence, this.recent.get(tag) ?? this.older.get(tag) ?? 0))
    this.latest = Math.max(this.latest, sequence)
    if (this.recent.size < TAGS_PER_GENERATION) return
    this.floor = Math.max(this.floor, this.olderUpTo)
    this.older = this.recent
    this.olderUpTo = this.latest
    this.recent = new Map()
  }

  private forget(upTo: number): void {
    this.sequence = this.floor = this.olderUpTo = this.latest = Number.isNaN(upTo) ? 0 : upTo
    this.recent = new Map()
    this.older = new Map()
  }
}
