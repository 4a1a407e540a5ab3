import { types } from 'node:util'
import { describe, FreshgooseError } from '../errors'
import { bsonTypeOf, type Fields, hasSymbolKey, isPlainObject } from '../objects'
import { splitBsonValue } from './bson-types'
import { pushObjectIdWords } from './object-ids'
import { fieldSignature, shapeOf, Slot } from './shapes'
import { Kind, type Node, type Template } from './template'

/** Above MongoDB's own limit of 200 levels. A cycle meets it at once. */
export const DEEPEST_NESTING = 256

const HEAP_BYTES = { array: 48, slot: 8, string: 20, shape: 200 }

export type OnSharedCopy = (copy: object) => void

export interface EncodeOptions {
  /** Encoding stops as soon as the value is certain to be larger. */
  maxBytes: number
  /** For values that an application made: also refuse what would be lost unseen, such as symbol keys. */
  audit?: boolean
  /** Objects that must stay one object wherever they occur in a copy. */
  shared?: ReadonlyMap<object, OnSharedCopy | undefined>
}

export function tooLarge(maxBytes: number): FreshgooseError {
  return new FreshgooseError('VALUE_TOO_LARGE', `The value takes more than maxEntryBytes (${maxBytes}) when stored.`)
}

function unsupported(
  what: string,
  fix = 'Store plain data, or where the call takes them, pass serialize and revive.',
): FreshgooseError {
  return new FreshgooseError(
    'UNSUPPORTED_VALUE',
    `The value holds ${what}, which would not come back as it went in. ${fix}`,
  )
}

function isPrimitive(value: unknown): value is string | number | boolean | null {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0)
  return typeof value === 'string' || typeof value === 'boolean' || value === null
}

const classOf = (value: object): string | undefined =>
  (Object.getPrototypeOf(value) as object | null)?.constructor?.name
const isValidDate = (value: unknown): value is Date =>
  types.isDate(value) && classOf(value) === 'Date' && !Number.isNaN(value.getTime())

class Encoder {
  private readonly shapeIndexes = new Map<string, number>()
  private readonly sharedIndexes = new Map<object, number>()
  private readonly shared: Node[] = []
  private leastBytes = 0
  private overheadBytes = 0

  constructor(private readonly options: EncodeOptions) {}

  template(value: unknown): Template {
    const root = this.node(value, 0)
    return {
      shapes: [...this.shapeIndexes.keys()].map(shapeOf),
      shared: this.shared,
      onSharedCopy:
        this.options.shared && [...this.sharedIndexes.keys()].map((object) => this.options.shared!.get(object)),
      root,
      overheadBytes: this.overheadBytes,
    }
  }

  private node(value: unknown, depth: number): Node {
    if (isPrimitive(value)) return this.primitive(value)
    if (typeof value !== 'object') return this.finish(this.oddPrimitive(value))
    if (depth >= DEEPEST_NESTING) throw unsupported(`a cycle, or more than ${DEEPEST_NESTING} levels of nesting`)
    if (!this.options.shared?.has(value)) return this.finish(this.object(value, depth + 1))
    if (!this.sharedIndexes.has(value)) {
      this.sharedIndexes.set(value, this.shared.push(this.finish(this.object(value, depth + 1))) - 1)
    }
    return this.finish([Kind.shared, this.sharedIndexes.get(value)!])
  }

  private primitive(value: string | number | boolean | null): Node {
    if (typeof value === 'string') {
      this.overheadBytes += HEAP_BYTES.string
      this.spend(value.length)
    }
    return value
  }

  private oddPrimitive(value: unknown): Node[] {
    if (value === undefined) return [Kind.undefined]
    if (typeof value === 'number') return [Kind.oddNumber, value === 0 ? '-0' : String(value)]
    if (typeof value === 'bigint') return [Kind.bigint, this.primitive(String(value))]
    throw unsupported(describe(value))
  }

  private object(value: object, depth: number): Node[] {
    if (Array.isArray(value) && classOf(value) === 'Array') return this.array(value, depth)
    if (isPlainObject(value)) {
      const node = this.fields(value, depth)
      return Object.getPrototypeOf(value) === null ? [Kind.noPrototype, this.finish(node)] : node
    }
    const className = classOf(value)
    const bsonType = bsonTypeOf(value)
    if (bsonType === 'ObjectId') return pushObjectIdWords<Node[]>([Kind.objectId], value)
    const bsonParts = bsonType === undefined ? undefined : splitBsonValue(value, bsonType)
    if (bsonParts) return this.list(Kind.bson, bsonParts, depth)
    if (types.isDate(value) && className === 'Date') return this.list(Kind.date, [value.getTime()], depth)
    if (types.isRegExp(value) && className === 'RegExp')
      return this.list(Kind.regExp, [value.source, value.flags], depth)
    if (types.isMap(value) && className === 'Map') return this.list(Kind.map, [...value].flat(), depth)
    if (types.isSet(value) && className === 'Set') return this.list(Kind.set, value, depth)
    if (types.isUint8Array(value) && (className === 'Buffer' || className === 'Uint8Array')) {
      this.spend(value.length)
      const text = Buffer.from(value.buffer, value.byteOffset, value.length).toString('base64')
      return [className === 'Buffer' ? Kind.buffer : Kind.bytes, text]
    }
    if ('$__' in value) throw unsupported('a Mongoose document', 'Use .lean() or .toObject().')
    throw unsupported(describe(value))
  }

  private array(items: unknown[], depth: number): Node[] {
    this.checkSize(items.length)
    if (this.options.audit && Object.keys(items).length !== items.length) {
      throw unsupported(
        'an array with holes or named properties',
        'Copy it with Array.from(), or use .lean() or .toObject().',
      )
    }
    const node = this.list(Kind.array, items, depth)
    if (!node.some(Array.isArray)) node[0] = Kind.primitives
    return node
  }

  private list(kind: number, items: Iterable<unknown>, depth: number): Node[] {
    const node: Node[] = [kind]
    for (const item of items) node.push(this.node(item, depth))
    return node
  }

  private fields(object: Fields, depth: number): Node[] {
    if (this.options.audit && hasSymbolKey(object)) throw unsupported('a symbol key')
    const node: Node[] = [0]
    let signature = ''
    for (const name of Object.keys(object)) {
      const value = object[name]
      let slot: string = Slot.node
      if (isPrimitive(value)) {
        slot = Slot.primitive
        node.push(this.primitive(value))
      } else if (bsonTypeOf(value) === 'ObjectId') {
        slot = Slot.objectId
        pushObjectIdWords(node, value)
      } else if (!Array.isArray(value) && isValidDate(value)) {
        slot = Slot.date
        node.push(value.getTime())
      } else {
        node.push(this.node(value, depth))
      }
      signature += fieldSignature(slot, name)
    }
    node[0] = this.shapeIndexes.get(signature) ?? this.addShape(signature)
    return node
  }

  private addShape(signature: string): number {
    this.overheadBytes += HEAP_BYTES.shape
    this.spend(signature.length)
    this.shapeIndexes.set(signature, this.shapeIndexes.size)
    return this.shapeIndexes.size - 1
  }

  private finish(node: Node[]): Node[] {
    this.overheadBytes += HEAP_BYTES.array + node.length * HEAP_BYTES.slot
    this.spend(node.length * 2)
    // An array that grew by push keeps spare room; its slice has none.
    return node.slice()
  }

  private spend(bytes: number): void {
    this.checkSize(bytes)
    this.leastBytes += bytes
  }

  private checkSize(moreBytes: number): void {
    if (this.leastBytes + moreBytes > this.options.maxBytes) throw tooLarge(this.options.maxBytes)
  }
}

/** Takes a value apart. Later changes to the value do not reach the template. */
export function encode(value: unknown, options: EncodeOptions): Template {
  return new Encoder(options).template(value)
}
