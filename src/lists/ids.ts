import type { Engine } from '../core/engine'
import { checkOptionNames } from '../core/input/checks'
import { parseOptionalDuration } from '../core/input/duration'
import { List, PAGE_OPTIONS, parseId, parseScore } from './list'
import type { InsertOptions, ListItemOptions, PageOptions, UpdateScoreOptions } from './options'

export async function insertId(engine: Engine, options: InsertOptions): Promise<void> {
  checkOptionNames('insertToPaginatedList()', options, ['key', 'id', 'score', 'listExpiry'])
  const { id, score = Date.now() } = options
  const item = { id: parseId('id', id), score: parseScore('score', score) }
  await new List(engine, 'key', options.key).add([item], parseOptionalDuration('listExpiry', options.listExpiry))
}

export async function pageOfIds(engine: Engine, options: PageOptions): Promise<string[]> {
  checkOptionNames('getPaginatedListByPage()', options, PAGE_OPTIONS)
  return (await new List(engine, 'key', options.key).page(options)).ids
}

export async function rescoreId(engine: Engine, options: UpdateScoreOptions): Promise<boolean> {
  checkOptionNames('updateItemScoreFromPaginatedList()', options, ['key', 'id', 'score'])
  return new List(engine, 'key', options.key).edit(parseId('id', options.id), parseScore('score', options.score))
}

export async function removeId(engine: Engine, options: ListItemOptions): Promise<boolean> {
  checkOptionNames('removeItemFromPaginatedList()', options, ['key', 'id'])
  return new List(engine, 'key', options.key).edit(parseId('id', options.id))
}
