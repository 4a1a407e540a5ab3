import { types } from 'node:util'
import type { Engine } from '../core/engine'
import { FreshgooseError } from '../core/errors'
import { parseBoolean, parseCount, parseKey, unexpected } from '../core/input/checks'
import type { Fields } from '../core/objects'
import { type Command, type Reply, Stored } from '../core/store'
import { checkTaken } from '../values/values'
import type { PageOptions } from './options'

type ListOp = 'listAdd' | 'listPage' | 'listEdit'

export interface Item {
  id: string
  score: number
}

export interface Page {
  ids: string[]
  total: number
  page: number
  pages: number
}

export const PAGE_OPTIONS = ['key', 'page', 'sizePerPage', 'ascendingOrder']
/** Longer than any list, and still exact in Lua. */
const FARTHEST_OFFSET = 2 ** 40

export function parseId(name: string, id: unknown): string {
  const text = parseKey(name, id)
  if (!/\p{Surrogate}/u.test(text)) return text
  throw new FreshgooseError('INVALID_KEY', `${name} holds half of a surrogate pair, which Redis cannot store as text.`)
}

export function idOfRecord(name: string, record: unknown): string {
  const { id, _id } = (record ?? {}) as Fields
  return parseId(`The id or _id of ${name}`, id ?? _id)
}

export function parseScore(name: string, score: unknown): number {
  const isNumeric = types.isDate(score) || (typeof score === 'string' && score.trim() !== '')
  const number = isNumeric ? Number(score) : score
  if (typeof number === 'number' && Number.isFinite(number)) return number
  throw unexpected('INVALID_ARGUMENT', name, 'a finite number or a Date', score)
}

/** One paginated list: a sorted set of ids. */
export class List {
  readonly name: string
  private readonly key: string

  constructor(
    private readonly engine: Engine,
    optionName: string,
    name: unknown,
  ) {
    this.name = parseKey(optionName, name)
    this.key = engine.keys.key('list-v1', this.name)
  }

  async add(items: readonly Item[], lifeMs = 0): Promise<void> {
    if (items.length === 0) return
    const json = JSON.stringify(items.flatMap(({ id, score }) => [String(score), id]))
    await this.send('listAdd', [this.engine.settings.maxPaginatedItems, lifeMs, json])
  }

  async page(options: PageOptions): Promise<Page> {
    const page = parseCount('page', options.page)
    const size = Math.min(parseCount('sizePerPage', options.sizePerPage), FARTHEST_OFFSET)
    const ascending = parseBoolean('ascendingOrder', options.ascendingOrder, false)
    const [, total, ...ids] = await this.send('listPage', [
      Math.min((page - 1) * size, FARTHEST_OFFSET),
      size,
      ascending ? 1 : 0,
    ])
    return { ids: ids.map((id) => id.slice(1)), total, page, pages: Math.ceil(total / size) }
  }

  async length(): Promise<number> {
    const [, total] = await this.send('listPage', [0, 0, 0])
    return total
  }

  /** Rescores a present id, or without a score removes it. Resolves to whether it was there. */
  async edit(id: string, score?: number): Promise<boolean> {
    const [status] = await this.send('listEdit', [id, score === undefined ? '' : String(score)])
    return status === Stored.yes
  }

  async delete(): Promise<void> {
    await this.engine.link.send({ op: 'listDelete', key: this.key, args: [] })
  }

  private async send<Name extends ListOp>(op: Name, args: Command<Name>['args']): Promise<Reply<Name>> {
    const reply = await this.engine.link.send({ op, key: this.key, args })
    checkTaken(reply[0])
    if (reply[0] !== Stored.damaged) return reply
    throw new FreshgooseError(
      'DAMAGED_DATA',
      "The list's Redis key holds something other than a list. deletePaginatedList() removes it.",
    )
  }
}
