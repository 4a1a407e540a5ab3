import { crc32 } from 'node:zlib'
import { tooLarge } from './encode'
import { shapeOf } from './shapes'
import type { Node, Template } from './template'

/** Where one clock stood before the load, the tags that invalidate the entry, and those that do only during its load. */
export type Stamp = [epoch: string, sequence: number, tags: number[], races: number[]]

export interface Entry {
  template: Template
  stamps: Stamp[]
  /** How long the entry counts as fresh; it may live longer, to be served stale. */
  freshMs: number
}

type Body = [freshMs: number, stamps: Stamp[], shapes: string[], shared: Node[], root: Node, overheadBytes: number]

const FORMAT = 'v1:'
const HEADER_LENGTH = FORMAT.length + 9

// The checksum covers the field too, so that an entry moved to another's place is damaged.
function headerFor(field: string, body: string): string {
  return `${FORMAT}${crc32(body, crc32(field)).toString(16).padStart(8, '0')}:`
}

export function writeEntry(field: string, { template, stamps, freshMs }: Entry, maxBytes: number): string {
  const shapes = template.shapes.map((shape) => shape.signature)
  const finiteFreshMs = Number.isFinite(freshMs) ? freshMs : 0
  const body = JSON.stringify([
    finiteFreshMs,
    stamps,
    shapes,
    template.shared,
    template.root,
    template.overheadBytes,
  ] satisfies Body)
  if (body.length * 3 > maxBytes && Buffer.byteLength(body) > maxBytes) throw tooLarge(maxBytes)
  return headerFor(field, body) + body
}

/** Undefined for an entry that is damaged or in another format. */
export function readEntry(field: string, text: unknown): Entry | undefined {
  if (typeof text !== 'string') return undefined
  const body = text.slice(HEADER_LENGTH)
  if (!text.startsWith(headerFor(field, body))) return undefined
  try {
    const [freshMs, stamps, shapes, shared, root, overheadBytes] = JSON.parse(body) as Body
    return {
      template: { shapes: shapes.map(shapeOf), shared, root, overheadBytes },
      stamps,
      freshMs: freshMs || Infinity,
    }
  } catch {
    return undefined
  }
}

/** An estimate of the heap that an entry takes. One character beyond ASCII can double a string. */
export function heapBytesOf({ template }: Entry, text: string): number {
  return template.overheadBytes + text.length * (Buffer.byteLength(text) === text.length ? 1 : 2)
}
