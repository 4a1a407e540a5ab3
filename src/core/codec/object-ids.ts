import { isDeepStrictEqual } from 'node:util'

// Making ObjectIds is the largest part of copying a typical result. They are kept as four 24-bit words.

export type ObjectIdClass = new (bytes: Uint8Array) => { toHexString(): string }
export type ObjectIdFactory = (first: number, second: number, third: number, fourth: number) => object
type Maker = new (...words: number[]) => object

const ID_BYTES = 12
const SLAB_BYTES = 680 * ID_BYTES
const BufferView = (Buffer as unknown as Record<symbol, new (slab: ArrayBuffer, at: number, length: number) => Buffer>)[
  Symbol.species
]!

let slab = new ArrayBuffer(SLAB_BYTES)
let slabWriter = new DataView(slab)
let slabUsed = 0

export function pushObjectIdWords<List extends unknown[]>(list: List, objectId: unknown): List {
  const bytes = (objectId as { id: Uint8Array }).id
  for (let at = 0; at < ID_BYTES; at += 3) list.push((bytes[at]! << 16) | (bytes[at + 1]! << 8) | bytes[at + 2]!)
  return list
}

/** Twelve bytes that no other id has, cut from a slab as Node cuts small Buffers from its pool. */
function bytesOf(first: number, second: number, third: number, fourth: number): Buffer {
  if (slabUsed === SLAB_BYTES) {
    slabWriter = new DataView((slab = new ArrayBuffer(SLAB_BYTES)))
    slabUsed = 0
  }
  const at = slabUsed
  slabUsed += ID_BYTES
  slabWriter.setInt32(at, (first << 8) | (second >> 16))
  slabWriter.setInt32(at + 4, (second << 16) | (third >> 8))
  slabWriter.setInt32(at + 8, (third << 24) | fourth)
  return new BufferView(slab, at, ID_BYTES)
}

/** The ways in which versions of bson hold an id, set without the constructor's checks. */
function shortcutsFor({ prototype }: { prototype: unknown }): ObjectIdFactory[] {
  function InWords(this: Record<string, number>, first: number, second: number, third: number, fourth: number): void {
    this.i0 = first
    this.i1 = second
    this.i2 = third
    this.i3 = fourth
  }
  function InBuffer(this: { buffer: Buffer }, first: number, second: number, third: number, fourth: number): void {
    this.buffer = bytesOf(first, second, third, fourth)
  }
  InWords.prototype = InBuffer.prototype = prototype
  return [
    (first, second, third, fourth) => new (InWords as unknown as Maker)(first, second, third, fourth),
    (first, second, third, fourth) => new (InBuffer as unknown as Maker)(first, second, third, fourth),
  ]
}

/** A shortcut is taken only if its id cannot be told from the constructor's. */
function chooseFactory(ObjectId: ObjectIdClass): ObjectIdFactory {
  const words = [0xfedcba, 0x987654, 0x321001, 0x8090a0] as const
  const model = new ObjectId(bytesOf(...words))
  const isFaithful = (factory: ObjectIdFactory): boolean => {
    const id = factory(...words) as typeof model
    return isDeepStrictEqual(id, model) && id.toHexString() === model.toHexString()
  }
  return shortcutsFor(ObjectId).find(isFaithful) ?? ((...parts) => new ObjectId(bytesOf(...parts)))
}

const factories = new WeakMap<ObjectIdClass, ObjectIdFactory>()

export function objectIdFactoryOf(ObjectId: ObjectIdClass): ObjectIdFactory {
  let factory = factories.get(ObjectId)
  if (!factory) factories.set(ObjectId, (factory = chooseFactory(ObjectId)))
  return factory
}
