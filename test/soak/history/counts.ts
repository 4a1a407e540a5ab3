import type { Source } from 'freshgoose'

export interface Counts {
  reads: number
  writes: number
  refusals: number
  /** For each collection, for values and for functions. */
  sources: Record<string, { lookups: number; hits: number }>
}

export const noCounts = (): Counts => ({ reads: 0, writes: 0, refusals: 0, sources: {} })

function addLookups({ sources }: Counts, name: string, lookups: number, hits: number): void {
  const source = (sources[name] ??= { lookups: 0, hits: 0 })
  source.lookups += lookups
  source.hits += hits
}

export function countLookup(counts: Counts, { collection, kind }: Source, isHit: boolean): void {
  addLookups(counts, collection ?? kind, 1, Number(isHit))
}

export function addCounts(total: Counts, more: Counts): void {
  for (const name of ['reads', 'writes', 'refusals'] as const) total[name] += more[name]
  for (const [name, { lookups, hits }] of Object.entries(more.sources)) addLookups(total, name, lookups, hits)
}

/** Hits are quick and so outnumber the rest. Only the lowest share shows a source that always bypasses. */
export function hitShares({ sources }: Counts) {
  const all = Object.values(sources)
  const sum = (name: 'lookups' | 'hits') => all.reduce((total, source) => total + source[name], 0)
  return { overall: sum('hits') / sum('lookups'), lowest: Math.min(...all.map(({ lookups, hits }) => hits / lookups)) }
}
