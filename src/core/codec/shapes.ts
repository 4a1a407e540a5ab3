import { LRUCache } from 'lru-cache'
import type { Fields } from '../objects'
import type { Node } from './template'

/** How a field's value lies in its object's node. Part of the stored format. */
export const Slot = { primitive: 'p', objectId: 'i', date: 'd', node: 'n' } as const

export interface Builder {
  node(node: Node): unknown
  objectId(node: Node[], at: number): unknown
}

interface Field {
  slot: string
  name: string
  at: number
}

const COMPILE_AFTER_USES = 32
const MOST_COMPILED_FIELDS = 256
const OBJECT_ID_SLOTS = 4

export function fieldSignature(slot: string, name: string): string {
  return `${slot}${name.length}:${name}`
}

function parseFields(signature: string): Field[] {
  const fields: Field[] = []
  for (let offset = 0, at = 1; offset < signature.length;) {
    const slot = signature.charAt(offset)
    const nameStart = signature.indexOf(':', offset) + 1
    const nameEnd = nameStart + Number(signature.slice(offset + 1, nameStart - 1))
    if (!(nameEnd > offset)) throw new SyntaxError('Unreadable shape')
    fields.push({ slot, name: signature.slice(nameStart, nameEnd), at })
    at += slot === Slot.objectId ? OBJECT_ID_SLOTS : 1
    offset = nameEnd
  }
  return fields
}

/** Each slot twice over: run directly for a shape seen rarely, and as source text for one seen often. */
const READERS: Record<
  string,
  { read(node: Node[], at: number, builder: Builder): unknown; source(at: number): string }
> = {
  [Slot.primitive]: { read: (node, at) => node[at], source: (at) => `node[${at}]` },
  [Slot.objectId]: {
    read: (node, at, builder) => builder.objectId(node, at),
    source: (at) => `builder.objectId(node,${at})`,
  },
  [Slot.date]: { read: (node, at) => new Date(node[at] as number), source: (at) => `new Date(node[${at}])` },
  [Slot.node]: {
    read: (node, at, builder) => builder.node(node[at] as Node),
    source: (at) => `builder.node(node[${at}])`,
  },
}

/** An object's field names and slots, in order. Objects of one shape are built by one compiled function. */
export class Shape {
  build: (node: Node[], builder: Builder) => Fields = this.buildFieldByField
  private fields?: Field[]
  private uses = 0

  constructor(readonly signature: string) {}

  private buildFieldByField(node: Node[], builder: Builder): Fields {
    // A large shape is a dictionary: keeping it parsed would take more memory than its values.
    const fields = this.fields ?? parseFields(this.signature)
    if (fields.length <= MOST_COMPILED_FIELDS && ++this.uses > 1) this.fields = fields
    if (this.uses === COMPILE_AFTER_USES) this.compile(fields)
    return Object.fromEntries(fields.map(({ slot, name, at }) => [name, READERS[slot]!.read(node, at, builder)]))
  }

  /**
   * A constructor rather than a literal: once a literal's objects have been seen to live long, V8 puts all of them in
   * the old generation, which made hits twice as slow for good.
   */
  private compile(fields: Field[]): void {
    // Assigning to an inherited name, such as `__proto__`, may not make a field.
    if (fields.some(({ name }) => name in Object.prototype)) return
    // Names enter the source only as JSON strings.
    const body = fields.map(({ slot, name, at }) => `this[${JSON.stringify(name)}]=${READERS[slot]!.source(at)}`)
    const source = `function Object(node,builder){${body.join(';')}}
      Object.prototype=prototype
      return (node,builder)=>new Object(node,builder)`
    try {
      // eslint-disable-next-line @typescript-eslint/no-implied-eval -- several times faster than a loop
      this.build = (new Function('prototype', source) as (prototype: object) => Shape['build'])(Object.prototype)
    } catch {
      // The process forbids code generation, so this shape stays on the slower path.
    }
  }
}

const shapes = new LRUCache<string, Shape>({
  maxSize: 500_000,
  sizeCalculation: (shape) => shape.signature.length + 100,
})

export function shapeOf(signature: string): Shape {
  let shape = shapes.get(signature)
  if (!shape) shapes.set(signature, (shape = new Shape(signature)))
  return shape
}
