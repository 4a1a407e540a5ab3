import type { mongo } from 'mongoose'
import type { Tags } from '../../core/clock'
import { type Fields, isPlainObject } from '../../core/objects'
import type { DriverCollection } from '../internals'
import { combineTouches, type Outcome, touchesOf, type Write } from '../tags/write-touches'
import { type DriverWrite, type Touch, touchOfNamespace } from './driver-write'

export interface Described {
  write: Write
  options: Fields
  outcomeOf(result: Fields | null): Outcome
}

/**
 * A write that names its documents invalidates them even if it changed nothing: another program may have made the
 * same change first, and the caller now expects to see it.
 */
function matchedNothing(filter: unknown): Outcome {
  return { unchanged: isPlainObject(filter) && !('_id' in filter), upserted: false }
}

/** The driver gives a document its id before `insertOne` returns, which callers rely on and waiting would put off. */
export function assignId(collection: DriverCollection, document: unknown, options: Fields | undefined): void {
  const { db, s } = collection as unknown as { db?: mongo.Db; s: { db?: mongo.Db; pkFactory: mongo.PkFactory } }
  const isLeftToServer = options?.forceServerObjectId ?? (db ?? s.db)?.options?.forceServerObjectId
  if (!isLeftToServer && isPlainObject(document) && Object.isExtensible(document))
    document._id ??= s.pkFactory.createPk()
}

function insertOne(document: unknown, options: Fields = {}): Described {
  return {
    write: { kind: 'insert', document },
    options,
    outcomeOf: (result) => ({ id: { value: result?.insertedId } }),
  }
}

function update(filter: unknown, changes: unknown, options: Fields = {}): Described {
  const outcomeOf = (result: Fields | null): Outcome => {
    if (Number(result?.upsertedCount) > 0) return { upserted: true, id: { value: result?.upsertedId } }
    return result?.matchedCount === 0 ? matchedNothing(filter) : { upserted: false }
  }
  return { write: { kind: 'update', filter, update: changes, options }, options, outcomeOf }
}

function remove(filter: unknown = {}, options: Fields = {}): Described {
  return {
    write: { kind: 'delete', filter, options },
    options,
    outcomeOf: (result) => (result?.deletedCount === 0 ? matchedNothing(filter) : {}),
  }
}

function returning({ write, options }: Described, filter: unknown): Described {
  const outcomeOf = (result: Fields | null): Outcome => {
    const document = options.includeResultMetadata ? result?.value : result
    if (document === null) return options.upsert ? {} : matchedNothing(filter)
    return isPlainObject(document) && '_id' in document ? { id: { value: document._id } } : {}
  }
  return { write, options, outcomeOf }
}

const findOneAndUpdate = (filter: unknown, changes: unknown, options?: Fields): Described =>
  returning(update(filter, changes, options), filter)

/** The driver's single-statement writes. `insertMany` and `bulkWrite` end in a bulk builder's `execute`. */
export const DOCUMENT_WRITES: Record<string, (...args: never[]) => Described> = {
  insertOne,
  updateOne: update,
  updateMany: update,
  replaceOne: update,
  deleteOne: remove,
  deleteMany: remove,
  findOneAndUpdate,
  findOneAndReplace: findOneAndUpdate,
  findOneAndDelete: (filter: unknown, options?: Fields) => returning(remove(filter, options), filter),
}

export function describeDocumentWrite(
  collection: mongo.Collection,
  { write, options, outcomeOf }: Described,
): DriverWrite {
  return {
    touches: [{ database: collection.dbName, collection: collection.collectionName, tags: touchesOf(write) }],
    options: { ...options, writeConcern: options?.writeConcern ?? collection.writeConcern },
    narrow: (result) => [touchesOf(write, outcomeOf(result as Fields | null))],
  }
}

const BATCH_TYPE = { insert: 1, update: 2 }

interface Batch {
  batchType: number
  operations: Fields[]
}

export interface BulkBuilder {
  batches: Batch[]
  s: { collection: mongo.Collection & { client: mongo.MongoClient }; options: Fields }
}

/** The driver forgets batches once they have run, and a write is described again at its reply. */
const seenBatches = new WeakMap<BulkBuilder, Set<Batch>>()

function* touchesOfStatements(bulk: BulkBuilder): Generator<Tags> {
  const batches = new Set([...(seenBatches.get(bulk) ?? []), ...bulk.batches])
  seenBatches.set(bulk, batches)
  for (const { batchType, operations } of batches) {
    for (const statement of operations) {
      if (batchType === BATCH_TYPE.insert) yield touchesOf({ kind: 'insert', document: statement })
      else if (batchType === BATCH_TYPE.update)
        yield touchesOf({ kind: 'update', filter: statement.q, update: statement.u, options: statement })
      else yield touchesOf({ kind: 'delete', filter: statement.q, options: statement })
    }
  }
}

export function describeBulk(bulk: BulkBuilder, options?: Fields): DriverWrite {
  const { collection } = bulk.s
  return {
    touches: [
      {
        database: collection.dbName,
        collection: collection.collectionName,
        tags: combineTouches(touchesOfStatements(bulk)),
      },
    ],
    options: { ...bulk.s.options, ...options },
  }
}

function writeOfModel(model: Fields): Write {
  if (model.name === 'insertOne') return { kind: 'insert', document: model.document }
  if (String(model.name).startsWith('delete')) return { kind: 'delete', filter: model.filter, options: model }
  return { kind: 'update', filter: model.filter, update: model.update ?? model.replacement, options: model }
}

/** `MongoClient.bulkWrite`, where each statement names its collection. */
export function describeClientBulk(client: mongo.MongoClient, models: Fields[], options?: Fields): DriverWrite {
  const byNamespace = new Map<unknown, Tags[]>()
  for (const model of models) {
    const tags = touchesOf(writeOfModel(model))
    if (!byNamespace.get(model.namespace)?.push(tags)) byNamespace.set(model.namespace, [tags])
  }
  const touches = [...byNamespace].map(([namespace, parts]): Touch =>
    touchOfNamespace(namespace, combineTouches(parts)),
  )
  return { touches, options: { ...options, writeConcern: options?.writeConcern ?? client.writeConcern } }
}
