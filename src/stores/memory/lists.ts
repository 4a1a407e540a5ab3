import { type Reply, Stored } from '../../core/store'
import { now } from '../../core/time'
import type { MemoryPart, Steps } from './steps'

interface Item {
  id: string
  score: number
}

/** Redis's order: by score, then by the bytes of the id. */
const compare = (a: Item, b: Item): number => a.score - b.score || Buffer.compare(Buffer.from(a.id), Buffer.from(b.id))

class SortedIds {
  readonly items: Item[] = []
  readonly byId = new Map<string, Item>()
  expiresAt = Infinity

  set(id: string, score: number): void {
    this.remove(id)
    const item = { id, score }
    this.items.splice(this.rankOf(item), 0, item)
    this.byId.set(id, item)
  }

  remove(id: string): void {
    const item = this.byId.get(id)
    if (item) this.items.splice(this.rankOf(item), 1)
    this.byId.delete(id)
  }

  keepHighest(count: number): void {
    for (const { id } of this.items.splice(0, this.items.length - count)) this.byId.delete(id)
  }

  private rankOf(item: Item): number {
    let low = 0
    for (let high = this.items.length; low < high;) {
      const middle = (low + high) >>> 1
      if (compare(this.items[middle]!, item) < 0) low = middle + 1
      else high = middle
    }
    return low
  }
}

/** Lists are the application's data, so they are never evicted. */
export class MemoryLists implements Steps<'listAdd' | 'listPage' | 'listEdit' | 'listDelete'>, MemoryPart {
  private readonly lists = new Map<string, SortedIds>()

  listAdd(key: string, cap: number, lifeMs: number, json: string): Reply<'listAdd'> {
    const list = this.live(key) ?? new SortedIds()
    const items = JSON.parse(json) as string[]
    const lengthBefore = list.items.length
    for (let at = 0; at < items.length; at += 2) list.set(items[at + 1]!, Number(items[at]))
    if (list.items.length > lengthBefore) list.keepHighest(cap)
    if (lifeMs > 0) list.expiresAt = now() + lifeMs
    this.lists.set(key, list)
    return [Stored.yes]
  }

  listPage(key: string, offset: number, count: number, ascending: number): Reply<'listPage'> {
    const items = this.live(key)?.items ?? []
    const end = Math.max(0, items.length - offset)
    const page = ascending ? items.slice(offset, offset + count) : items.slice(Math.max(0, end - count), end).reverse()
    return [Stored.yes, items.length, ...page.map(({ id }) => `:${id}`)]
  }

  listEdit(key: string, id: string, score: string): Reply<'listEdit'> {
    const list = this.live(key)
    if (!list?.byId.has(id)) return [Stored.refused]
    if (score === '') list.remove(id)
    else list.set(id, Number(score))
    return [Stored.yes]
  }

  listDelete(key: string): Reply<'listDelete'> {
    this.lists.delete(key)
    return []
  }

  keys(): Iterable<string> {
    return this.lists.keys()
  }

  prune(): void {
    for (const key of this.lists.keys()) this.live(key)
  }

  private live(key: string): SortedIds | undefined {
    const list = this.lists.get(key)
    if (list && list.expiresAt > now() && list.items.length > 0) return list
    this.lists.delete(key)
    return undefined
  }
}
