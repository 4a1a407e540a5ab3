import type { Op, Operations, Reply } from '../../core/store'

/** The operations that one part of the memory store carries out, as methods. */
export type Steps<Names extends Op> = {
  [Name in Names]: (key: string, ...args: Operations[Name]['args']) => Reply<Name>
}

export interface MemoryPart {
  keys(): Iterable<string>
  /** Frees what has expired. */
  prune(): void
}
