import { hash, randomBytes } from 'node:crypto'
import { crc32 } from 'node:zlib'

const PROCESS_ID = randomBytes(8).toString('hex')
let issued = 0

/** An id that no other process or call shares. */
export function uniqueId(): string {
  return PROCESS_ID + (issued++).toString(36)
}

/** A collision-resistant name for `text`. UTF-16 keeps apart strings that UTF-8 would repair into one. */
export function digest(text: string): string {
  return hash('sha256', Buffer.from(text, 'utf16le'), 'base64url').slice(0, 27)
}

/** A small integer for `text`, where a collision only invalidates too much. */
export function shortHash(text: string): number {
  return crc32(text) >>> 2
}
