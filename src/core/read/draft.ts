import { hashTags } from '../clock'
import { encode } from '../codec/encode'
import { type Entry, type Stamp, writeEntry } from '../codec/entry'
import { hasCode } from '../errors'
import type { BypassReason } from '../telemetry'
import type { Lookup, Plan } from './lookup'

/** Where a clock stood when a load began. */
export type Position = readonly [epoch: string, sequence: number]

/** An entry that has yet to be stored. */
export interface Draft {
  entry: Entry
  text: string
}

export interface LoadedResult {
  value: unknown
  positions: Position[]
  freshMs: number
}

/** Turns a result into an entry, or says why it cannot be one. Throws for an application's unstorable value. */
export function draftEntry(
  { isValue }: Lookup,
  plan: Plan,
  { value, positions, freshMs }: LoadedResult,
  maxBytes: number,
): Draft | BypassReason {
  const tags = plan.tags ? plan.tags({ result: value }) : []
  if (!tags) return 'unstorable'
  // The field is a tag too, through which a refresh reaches other processes' copies.
  const stamps = positions.map(([epoch, sequence], at): Stamp => [
    epoch,
    sequence,
    hashTags([plan.field, ...tags[at]!]),
    hashTags(plan.races?.[at] ?? []),
  ])
  try {
    const entry = { template: encode(value, { maxBytes, audit: isValue }), stamps, freshMs }
    return { entry, text: writeEntry(plan.field, entry, maxBytes) }
  } catch (error) {
    if (hasCode(error, 'VALUE_TOO_LARGE')) return 'too-large'
    if (isValue) throw error
    return 'unstorable'
  }
}
