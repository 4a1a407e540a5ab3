// Compiled once with standard decorators and once with experimentalDecorators.
import assert from 'node:assert/strict'
import { cached, closeCache, init, invalidates, invalidatesBatch } from 'freshgoose'
import type { Equal, Expect } from './type-checks.cjs'

let loads = 0

function byId(this: Offers, id: number) {
  return { tenant: this.tenant, id }
}

class Offers {
  readonly #table = 'offers'
  constructor(readonly tenant: string) {}

  @cached({ prefix: 'offer', args: byId })
  async find(id: number): Promise<string> {
    return `${this.tenant} ${this.#table} ${id} load ${++loads}`
  }

  @cached({ prefix: 'offer', args: byId })
  async views(id: number): Promise<number> {
    return id * 10
  }

  @cached({ prefix: 'all' })
  async all<T>(filter: T): Promise<T[]> {
    return [filter]
  }

  @cached({ prefix: 'currencies' })
  static async currencies(): Promise<number> {
    return ++loads
  }

  @invalidates({ invalidations: [{ prefix: 'offer', args: byId }] })
  async save(id: number): Promise<string> {
    return `${this.tenant} saved ${id}`
  }

  @invalidatesBatch({ items: (ids) => ids, invalidations: [{ prefix: 'offer', args: byId }] })
  async saveAll(ids: number[]): Promise<number> {
    return ids.length
  }
}

export type SignaturesAreKept = [
  Expect<Equal<Offers['find'], (id: number) => Promise<string>>>,
  Expect<Equal<Offers['all'], <T>(filter: T) => Promise<T[]>>>,
  Expect<Equal<Offers['saveAll'], (ids: number[]) => Promise<number>>>,
]

export function synchronousMethod() {
  class Wrong {
    // @ts-expect-error A cached method has to return a promise.
    @cached({ prefix: 'wrong' })
    count(): number {
      return 1
    }
  }
  return Wrong
}

function property() {
  class Wrong {
    // @ts-expect-error Only methods can be decorated.
    @cached({ prefix: 'wrong' })
    count = async () => 1
  }
  return Wrong
}

async function main() {
  // After the class was defined, as in an application whose imports run first.
  init({ store: 'memory' })
  const [a, b] = [new Offers('a'), new Offers('b')]
  assert.deepEqual([a.find.name, a.find.length], ['find', 1])

  const readAll = async () => [await a.find(1), await a.find(2), await b.find(1)]
  await readAll()
  assert.deepEqual(await readAll(), ['a offers 1 load 1', 'a offers 2 load 2', 'b offers 1 load 3'])
  assert.equal(await a.views(1), 10)
  assert.equal(await a.save(1), 'a saved 1')
  assert.deepEqual(await readAll(), ['a offers 1 load 4', 'a offers 2 load 2', 'b offers 1 load 3'])
  assert.equal(await a.saveAll([2]), 1)
  assert.deepEqual(await readAll(), ['a offers 1 load 5', 'a offers 2 load 6', 'b offers 1 load 3'])

  assert.deepEqual([await Offers.currencies(), await Offers.currencies()], [7, 7])
  assert.deepEqual(await a.all('x'), ['x'])
  await assert.rejects(b.all('x'), { code: 'AMBIGUOUS_INSTANCE' })
  assert.throws(property, { code: 'INVALID_ARGUMENT' })
  await closeCache()
  console.log('passed')
}

void main()
