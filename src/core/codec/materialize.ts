import { type BsonLibrary, joinBsonValue } from './bson-types'
import { type ObjectIdClass, type ObjectIdFactory, objectIdFactoryOf } from './object-ids'
import type { Builder, Shape } from './shapes'
import { Kind, type Node, type Template } from './template'

const bytesIn = (node: Node[]): Buffer => Buffer.from(node[1] as string, 'base64')

class CopyBuilder implements Builder {
  private readonly shapes: Shape[]
  private shared?: unknown[]
  private makeObjectId?: ObjectIdFactory

  constructor(
    private readonly template: Template,
    private readonly bson: () => BsonLibrary,
  ) {
    this.shapes = template.shapes
  }

  node(node: Node): unknown {
    if (typeof node !== 'object' || node === null) return node
    const kind = node[0] as number
    if (kind >= 0) return this.shapes[kind]!.build(node, this)
    if (kind === Kind.array) return this.items(node)
    if (kind === Kind.primitives) return node.slice(1)
    return this.rareNode(kind, node)
  }

  objectId(node: Node[], at: number): object {
    this.makeObjectId ??= objectIdFactoryOf(this.bson().ObjectId as ObjectIdClass)
    return this.makeObjectId(node[at] as number, node[at + 1] as number, node[at + 2] as number, node[at + 3] as number)
  }

  private sharedObject(index: number): object {
    const copy = this.node(this.template.shared[index] as Node) as object
    this.template.onSharedCopy?.[index]?.(copy)
    return copy
  }

  private items(node: Node[]): unknown[] {
    const items: unknown[] = node.slice(1)
    for (let at = 0; at < items.length; at++) items[at] = this.node(items[at] as Node)
    return items
  }

  private rareNode(kind: number, node: Node[]): unknown {
    switch (kind) {
      case Kind.objectId:
        return this.objectId(node, 1)
      case Kind.shared:
        return ((this.shared ??= [])[node[1] as number] ??= this.sharedObject(node[1] as number))
      case Kind.date:
        return new Date(this.node(node[1] as Node) as number)
      case Kind.undefined:
        return undefined
      case Kind.oddNumber:
        return Number(node[1])
      case Kind.bigint:
        return BigInt(node[1] as string)
      case Kind.buffer:
        return bytesIn(node)
      case Kind.bytes:
        return new Uint8Array(bytesIn(node))
      case Kind.regExp:
        return new RegExp(node[1] as string, node[2] as string)
      case Kind.set:
        return new Set(this.items(node))
      case Kind.map:
        return this.map(this.items(node))
      case Kind.bson:
        return joinBsonValue(this.bson(), node[1] as string, this.items(node).slice(1))
      case Kind.noPrototype:
        return Object.setPrototypeOf(this.node(node[1] as Node), null)
      default:
        throw new SyntaxError('Unknown kind of node')
    }
  }

  private map(keysAndValues: unknown[]): Map<unknown, unknown> {
    const map = new Map<unknown, unknown>()
    for (let at = 0; at < keysAndValues.length; at += 2) map.set(keysAndValues[at], keysAndValues[at + 1])
    return map
  }
}

/** Builds a copy that shares nothing mutable with the template or with any other copy. */
export function materialize(template: Template, bson: () => BsonLibrary): unknown {
  return new CopyBuilder(template, bson).node(template.root)
}
