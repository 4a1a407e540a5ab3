import type { mongo } from 'mongoose'
import type { BsonLibrary } from '../../core/codec/bson-types'
import { fingerprintFields } from '../../core/fingerprint'
import { digest, uniqueId } from '../../core/ids'
import type { Source } from '../../core/telemetry'
import type { AnyModel, DriverCollection } from '../internals'

/** What never changes about a driver collection, worked out once. */
export interface Target {
  /** Equal for two objects of this process that read the same collection in the same way. */
  id: string
  client: mongo.MongoClient
  database: string
  collection: string
  /** A digest of the client's BSON options, which decide the types in a result. */
  decoding: string
  isRaw: boolean
  isEncrypted: boolean
  readConcern: string | undefined
  readMode: string
  source: Source
  bson: () => BsonLibrary
}

const targets = new WeakMap<DriverCollection, Target>()
const clientIds = new WeakMap<mongo.MongoClient, string>()

/** Unique to one client in one process. */
export function clientIdOf(client: mongo.MongoClient): string {
  if (!clientIds.has(client)) clientIds.set(client, uniqueId())
  return clientIds.get(client)!
}

function describeTarget(driverCollection: DriverCollection, model: AnyModel): Target {
  const { client, dbName: database, collectionName: collection, bsonOptions } = driverCollection
  const decoding = digest(fingerprintFields({ ...bsonOptions }))
  const bson = model.base.mongo.BSON as BsonLibrary
  return {
    id: digest(JSON.stringify([clientIdOf(client), database, collection, decoding])),
    client,
    database,
    collection,
    decoding,
    isRaw: Boolean(bsonOptions.raw),
    isEncrypted: client.options.autoEncryption !== undefined,
    readConcern: driverCollection.readConcern?.level,
    readMode: driverCollection.readPreference?.mode ?? 'primary',
    source: { kind: 'query', collection },
    bson: () => bson,
  }
}

export function targetOf(driverCollection: DriverCollection, model: AnyModel): Target {
  let target = targets.get(driverCollection)
  if (!target) targets.set(driverCollection, (target = describeTarget(driverCollection, model)))
  return target
}
