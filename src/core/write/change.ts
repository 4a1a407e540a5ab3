import { hashTags, type Tags } from '../clock'
import type { Command } from '../store'

/** Tags written on a clock. */
export interface ClockChange {
  clock: string
  tags: Tags
}

/** A bucket emptied, and kept empty for `lingerMs` afterwards. */
export interface BucketChange {
  bucket: string
  lingerMs?: number
}

export type Change = ClockChange | BucketChange

/** How long a mark outlives its writer before it lapses and counts as a write. */
export const MARK_MS = 30_000

export const keyOf = (change: Change): string => ('clock' in change ? change.clock : change.bucket)

const textOf = (tags: Tags): string => hashTags(tags).join(' ')

/** Keeps readers away from what `change` will touch, under the writer's `id`. */
export function markCommand(change: Change, id: string, ms = MARK_MS): Command<'mark'> | Command<'clear'> {
  return 'clock' in change
    ? { op: 'mark', key: change.clock, args: [`${id} ${textOf(change.tags)}`, ms] }
    : { op: 'clear', key: change.bucket, args: [id, ms, 0] }
}

/** Invalidates what `change` touched, and lifts `mark`, the first argument of its `markCommand`. */
export function settleCommand(change: Change, mark = ''): Command<'advance'> | Command<'clear'> {
  return 'clock' in change
    ? { op: 'advance', key: change.clock, args: [mark, textOf(change.tags)] }
    : { op: 'clear', key: change.bucket, args: [mark, 0, change.lingerMs ?? 0] }
}
