import { pushObjectIdWords } from '../../core/codec/object-ids'
import { bsonTypeOf, type Fields } from '../../core/objects'

/** A longer query gains little from a shortcut. This also stops at a cycle. */
const MOST_TOKENS = 400
const LONGEST_STRING = 256

const OBJECT = Symbol('object')
const ARRAY = Symbol('array')
const END = Symbol('end')
const DATE = Symbol('date')
const OBJECT_ID = Symbol('objectId')

const mix = (hash: number, part: number): number => Math.imul(hash ^ part, 0x01000193) ^ (hash >>> 15)

/**
 * A query as it was written, before casting, as a flat list that is compared item by item. It is several times cheaper
 * than a key's text, and covers only plain data: anything else makes it incomplete.
 */
export class Signature {
  readonly tokens: unknown[] = []
  isComplete = true
  private state = 0

  /** Spreads signatures out; equal hashes prove nothing. */
  get hash(): number {
    return this.state & 0x3fffffff
  }

  add(value: unknown): void {
    if (typeof value === 'string') this.addString(value)
    else if (typeof value === 'number') this.addToken(value, (value | 0) ^ (value / 4096))
    else if (value === undefined || value === null || typeof value === 'boolean') this.addToken(value, value ? 2 : 1)
    else if (typeof value === 'object' && this.isComplete && this.tokens.length < MOST_TOKENS) this.addObject(value)
    else this.isComplete = false
  }

  addName(name: string): void {
    this.addToken(name, name.length + (name.charCodeAt(0) << 8) + (name.charCodeAt(name.length - 1) << 16))
  }

  end(): void {
    this.tokens.push(END)
  }

  addFields(fields: object): void {
    this.tokens.push(OBJECT)
    for (const name in fields) {
      this.addName(name)
      this.add((fields as Fields)[name])
    }
    this.end()
    if (this.tokens.length > MOST_TOKENS) this.isComplete = false
  }

  equals(tokens: readonly unknown[]): boolean {
    if (tokens.length !== this.tokens.length) return false
    for (let at = 0; at < tokens.length; at++) if (!Object.is(tokens[at], this.tokens[at])) return false
    return true
  }

  private addToken(value: unknown, hash: number): void {
    this.tokens.push(value)
    this.state = mix(this.state, hash)
  }

  private addString(text: string): void {
    if (text.length > LONGEST_STRING) this.isComplete = false
    else for (let at = 0; at < text.length; at++) this.state = mix(this.state, text.charCodeAt(at))
    this.tokens.push(text)
  }

  private addObject(value: object): void {
    const prototype: unknown = Object.getPrototypeOf(value)
    if (prototype === Object.prototype) return this.addFields(value)
    if (prototype === Array.prototype && (value as unknown[]).length < MOST_TOKENS) {
      this.tokens.push(ARRAY)
      for (const item of value as unknown[]) this.add(item)
      this.end()
    } else if (prototype === Date.prototype) {
      this.tokens.push(DATE)
      this.add((value as Date).getTime())
    } else if (bsonTypeOf(value) === 'ObjectId') {
      this.tokens.push(OBJECT_ID)
      for (const word of pushObjectIdWords([], value)) this.add(word)
    } else {
      this.isComplete = false
    }
  }
}
