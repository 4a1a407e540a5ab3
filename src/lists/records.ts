import type { Engine } from '../core/engine'
import type { FreshgooseError } from '../core/errors'
import { checkOptionNames, parseBoolean, unexpected } from '../core/input/checks'
import { parseDuration, parseOptionalDuration } from '../core/input/duration'
import { getOrLoadValues } from '../values/many-values'
import { checkFunction } from '../values/value-lookup'
import { GET_OR_REFRESH_OPTIONS, getOrRefreshValue, getValue, putCommand, sendPut } from '../values/values'
import { idOfRecord, List, PAGE_OPTIONS, parseId, parseScore, scoreOrNow } from './list'
import type {
  GetOrRefreshInListOptions,
  InsertRecordsOptions,
  ListRecord,
  RecordsPage,
  RecordsPageOptions,
} from './options'

const PAYLOAD_EXPIRY = '1h'
const INSERT_OPTIONS = ['listKey', 'listData', 'cacheDataPrefix', 'cachePayload', 'cachePayloadExpiry', 'listExpiry']
const RECORDS_PAGE_OPTIONS = [...PAGE_OPTIONS, 'cacheDataPrefix', 'loadMissing', 'cachePayloadExpiry']
const REFRESH_OPTIONS = [...GET_OR_REFRESH_OPTIONS, 'listKey', 'id', 'score', 'updateScoreInPaginatedList']

function payloadPrefix(list: List, prefix: unknown = `${list.name}:id:`): string {
  if (typeof prefix === 'string') return prefix
  throw unexpected('INVALID_OPTION', 'cacheDataPrefix', 'a string', prefix)
}

function checkArray(name: string, value: unknown): void {
  if (!Array.isArray(value)) throw unexpected('INVALID_ARGUMENT', name, 'an array of records', value)
}

export async function insertRecords<T extends ListRecord>(
  engine: Engine,
  options: InsertRecordsOptions<T>,
): Promise<void> {
  checkOptionNames('insertRecordsToPaginatedList()', options, INSERT_OPTIONS)
  const { listData } = options
  checkArray('listData', listData)
  const list = new List(engine, 'listKey', options.listKey)
  const prefix = payloadPrefix(list, options.cacheDataPrefix)
  const listLifeMs = parseOptionalDuration('listExpiry', options.listExpiry)
  const payloadLifeMs = parseDuration('cachePayloadExpiry', options.cachePayloadExpiry ?? PAYLOAD_EXPIRY)
  const items = Array.from(listData, (record, at) => ({
    id: idOfRecord(`listData[${at}]`, record),
    score: scoreOrNow(`The score of listData[${at}]`, record.score),
  }))
  const withPayloads = parseBoolean('cachePayload', options.cachePayload, false)
  const puts = withPayloads
    ? items.map(({ id }, at) => putCommand(engine, prefix + id, listData[at], payloadLifeMs))
    : []
  // Payloads are queued first, so that a reader who finds an id finds its payload.
  await Promise.all([...puts.map((put) => sendPut(engine, put)), list.add(items, listLifeMs)])
}

/** Each payload is read through the cache as usual, so that a `set` or `del` during the one call still wins. */
async function loadPayloads(
  engine: Engine,
  prefix: string,
  ids: string[],
  lifeMs: number,
  loadMissing: (ids: string[]) => unknown,
): Promise<Map<string, unknown>> {
  const loadAll = async (wanted: string[]): Promise<Map<string, unknown>> => {
    const records = await loadMissing(wanted)
    checkArray("loadMissing's result", records)
    const present = (records as unknown[]).filter((record) => record !== undefined && record !== null)
    return new Map(present.map((record) => [idOfRecord('a record from loadMissing', record), record]))
  }
  return getOrLoadValues(engine, prefix, ids, lifeMs, loadAll)
}

export async function pageOfRecords<T>(engine: Engine, options: RecordsPageOptions<T>): Promise<RecordsPage<T>> {
  checkOptionNames('getPaginatedRecordsByPage()', options, RECORDS_PAGE_OPTIONS)
  const { loadMissing } = options
  checkFunction('loadMissing', loadMissing, true)
  const lifeMs = parseDuration('cachePayloadExpiry', options.cachePayloadExpiry ?? PAYLOAD_EXPIRY)
  const list = new List(engine, 'key', options.key)
  const prefix = payloadPrefix(list, options.cacheDataPrefix)
  const { ids, ...position } = await list.page(options)

  const payloads = await Promise.all(ids.map((id) => getValue(engine, prefix + id)))
  const missing = ids.filter((_, at) => payloads[at] === undefined)
  const loaded =
    loadMissing && missing.length > 0 ? await loadPayloads(engine, prefix, missing, lifeMs, loadMissing) : undefined
  const items = ids.map((id, at) => (payloads[at] === undefined ? loaded?.get(id) : payloads[at]))
  return { items: items.filter((item) => item !== undefined) as T[], ...position }
}

export async function getOrRefreshInList<T>(engine: Engine, options: GetOrRefreshInListOptions<T>): Promise<unknown> {
  checkOptionNames('getOrRefreshDataInPaginatedList()', options, REFRESH_OPTIONS)
  const list = new List(engine, 'listKey', options.listKey)
  const updatesScore = parseBoolean('updateScoreInPaginatedList', options.updateScoreInPaginatedList, false)
  const id = options.id === undefined ? undefined : parseId('id', options.id)
  const score = options.score === undefined ? undefined : parseScore('score', options.score)

  const value = await getOrRefreshValue(engine, options)
  if (!updatesScore || value === undefined || value === null) return value
  const item = { id: id ?? idOfRecord('the value', value), score: score ?? Date.now() }
  // This is a read: with Redis down, the value matters more than its place in the list.
  await list
    .add([item])
    .catch((error: FreshgooseError) => error.code === 'REDIS_UNAVAILABLE' || engine.telemetry.error(error))
  return value
}
