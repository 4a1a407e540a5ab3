import type { Engine } from '../core/engine'
import type { FreshgooseError } from '../core/errors'
import { checkOptionNames, parseBoolean, unexpected } from '../core/input/checks'
import { parseDuration, parseOptionalDuration } from '../core/input/duration'
import { checkOptionalFunction } from '../values/conversion'
import { getOrLoadValues } from '../values/many-values'
import { GET_OR_REFRESH_OPTIONS, getOrRefreshValue, putCommand, sendPut } from '../values/values'
import { idOfRecord, List, PAGE_OPTIONS, parseId, parseScore } from './list'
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
  const now = Date.now()
  const items = Array.from(listData, (record, at) => ({
    id: idOfRecord(`listData[${at}]`, record),
    score:
      record.score === undefined || record.score === null
        ? now
        : parseScore(`The score of listData[${at}]`, record.score),
  }))
  const withPayloads = parseBoolean('cachePayload', options.cachePayload, false)
  const puts = withPayloads
    ? items.map(({ id }, at) => putCommand(engine, prefix + id, listData[at], payloadLifeMs))
    : []
  // Payloads are queued first, so that a reader who finds an id finds its payload.
  await Promise.all([...puts.map((put) => sendPut(engine, put)), list.add(items, listLifeMs)])
}

function loadedById(records: readonly unknown[]): Map<string, unknown> {
  checkArray("loadMissing's result", records)
  const present = records.filter((record) => record !== undefined && record !== null)
  return new Map(present.map((record) => [idOfRecord('a record from loadMissing', record), record]))
}

export async function pageOfRecords<T>(engine: Engine, options: RecordsPageOptions<T>): Promise<RecordsPage<T>> {
  checkOptionNames('getPaginatedRecordsByPage()', options, RECORDS_PAGE_OPTIONS)
  const { loadMissing } = options
  checkOptionalFunction('loadMissing', loadMissing)
  const lifeMs = parseDuration('cachePayloadExpiry', options.cachePayloadExpiry ?? PAYLOAD_EXPIRY)
  const list = new List(engine, 'key', options.key)
  const prefix = payloadPrefix(list, options.cacheDataPrefix)
  const { ids, ...position } = await list.page(options)
  const loadAll = loadMissing && (async (missing: string[]) => loadedById(await loadMissing(missing)))
  const payloads = await getOrLoadValues(engine, prefix, ids, lifeMs, loadAll)
  return { items: payloads.filter((payload) => payload !== undefined) as T[], ...position }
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
