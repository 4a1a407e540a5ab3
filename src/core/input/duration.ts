import { LRUCache } from 'lru-cache'
import ms from 'ms'
import { describe, FreshgooseError } from '../errors'

/** A number of seconds, or text such as `'20m'`, `'20 minutes'` or `'1h 30m'`. */
export type Duration = number | string

const LONGEST_MS = ms('100 years')
const BETWEEN_PARTS = /(?<=[a-z])\s*(?=\d)/i
const MINUTES_OR_MONTHS = /\d\s*M(?![a-zA-Z])/
const UNIT_MS = { seconds: 1000, milliseconds: 1 }

type Unit = keyof typeof UNIT_MS

/** Text such as `'10m'` comes again with every hit. */
const remembered = new LRUCache<string, number>({ max: 100 })

function toMilliseconds(value: unknown, unitMs: number): number {
  if (typeof value === 'number') return value * unitMs
  if (typeof value !== 'string' || value.trim() === '') return NaN
  if (!Number.isNaN(Number(value))) return Number(value) * unitMs
  const parts = value.trim().split(BETWEEN_PARTS)
  return parts.reduce((sum, part) => sum + (/[a-z]$/i.test(part) ? ms(part as ms.StringValue) : NaN), 0)
}

function readDuration(name: string, value: unknown, unit: Unit): number {
  if (typeof value === 'string' && MINUTES_OR_MONTHS.test(value)) {
    throw new FreshgooseError(
      'INVALID_DURATION',
      `${name} has a capital M, which could mean minutes or months. Write minutes as '5m' and months in days, as '30d'.`,
    )
  }
  const milliseconds = toMilliseconds(value, UNIT_MS[unit])
  if (milliseconds > 0 && milliseconds <= LONGEST_MS) return Math.ceil(milliseconds)
  const received = typeof value === 'string' && value.length <= 20 ? `'${value}'` : describe(value)
  throw new FreshgooseError(
    'INVALID_DURATION',
    `${name} must be a positive number of ${unit} or a duration such as '20m', up to 100 years; received ${received}.`,
  )
}

/** Whole milliseconds. A bare number, also as text, counts in `unit`. */
export function parseDuration(name: string, value: unknown, unit: Unit = 'seconds'): number {
  if (typeof value !== 'string' || unit !== 'seconds') return readDuration(name, value, unit)
  let milliseconds = remembered.get(value)
  if (milliseconds === undefined) remembered.set(value, (milliseconds = readDuration(name, value, unit)))
  return milliseconds
}

export function parseOptionalDuration(name: string, value: unknown): number | undefined {
  return value === undefined ? undefined : parseDuration(name, value)
}
