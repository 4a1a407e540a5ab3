import { LRUCache } from 'lru-cache'
import { now } from '../time'
import type { Copy } from './copy'

const FIRST_SWEEP_AT = 256

/** A process's copies: bounded in bytes, and rid of expired ones whenever their number has doubled. */
export class Copies {
  private readonly byKey: LRUCache<string, Copy>
  private sweepAt = FIRST_SWEEP_AT

  constructor(maxBytes: number) {
    this.byKey = new LRUCache({
      maxSize: maxBytes,
      sizeCalculation: (copy, key) => Math.ceil(copy.bytes) + key.length * 2,
    })
  }

  get(key: string): Copy | undefined {
    return this.byKey.get(key)
  }

  set(key: string, copy: Copy): void {
    if (this.byKey.size >= this.sweepAt) this.sweep()
    this.byKey.set(key, copy)
  }

  /** With `copy`, only if no other has taken its place. */
  delete(key: string, copy = this.byKey.peek(key)): void {
    if (this.byKey.peek(key) === copy) this.byKey.delete(key)
  }

  clear(): void {
    this.byKey.clear()
  }

  private sweep(): void {
    const at = now()
    for (const [key, copy] of [...this.byKey.entries()]) if (at >= copy.expiresAt) this.byKey.delete(key)
    this.sweepAt = Math.max(FIRST_SWEEP_AT, 2 * this.byKey.size)
  }
}
