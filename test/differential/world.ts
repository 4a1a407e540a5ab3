import assert from 'node:assert'
import { randomUUID } from 'node:crypto'
import { Cache } from 'freshgoose'
import { mongo, Mongoose } from 'mongoose'
import { eventually } from '../support/eventually'
import { freshDatabaseUrl } from '../support/mongo'
import { CASE_BLIND } from './filters'

export const KINDS = ['plain', 'collated', 'capped'] as const
export type Kind = (typeof KINDS)[number]

/** The collection under test, a view on it, and a second collection to join and populate. */
export type Models = Record<'items' | 'view' | 'others', any>

/** No filter names its key, so only a hint selects it. */
export const PARTIAL_INDEX = 'partial'

const COLLECTION_OPTIONS = {
  plain: {},
  collated: { collation: CASE_BLIND },
  capped: { capped: true, size: 1e6, max: 5 },
}

export interface WorldOptions {
  mongoUrl?: string
  redisUrl: string
  localTTL: number
  /** The peer writes without the plugin, and the reader has only the change stream to go by. */
  watch?: boolean
}

export type World = Awaited<ReturnType<typeof openWorld>>

/** A database of its own and two applications on it, which share nothing but the servers. */
export async function openWorld({ mongoUrl, redisUrl, localTTL, watch = false }: WorldOptions) {
  const url = freshDatabaseUrl(mongoUrl)
  // A long timeout, so that a busy machine does not turn hits into bypasses.
  const cacheOptions = { redis: redisUrl, prefix: randomUUID(), localTTL, watch, timeout: 10_000 }
  const [reader, peer] = await Promise.all([
    openApplication(url, cacheOptions),
    openApplication(url, cacheOptions, !watch),
  ])
  await createCollections(reader.db)

  return {
    reader,
    peer,
    /** Resolves once the reader has heard of every write so far. The stream is in order, so the last one tells. */
    async settle() {
      if (!watch) return
      const beacons = () => reader.beacons.countDocuments().cache()
      const before = await beacons()
      await peer.beacons.collection.insertOne({})
      await eventually(async () => assert.equal(await beacons(), before + 1), { timeoutMs: 20_000, intervalMs: 5 })
    },
    async close() {
      await reader.db.dropDatabase()
      await Promise.all([reader.close(), peer.close()])
    },
  }
}

async function openApplication(url: string, cacheOptions: Parameters<typeof Cache.create>[0], usesPlugin = true) {
  const cache = await Cache.create(cacheOptions)
  const mongoose = new Mongoose()
  if (usesPlugin) mongoose.plugin(cache.plugin)
  await mongoose.connect(url, { autoCreate: false, autoIndex: false, maxPoolSize: 4 })

  const modelOf = (collection: string) => mongoose.model(collection, schemaOf(mongoose), collection)
  const others = modelOf('others')
  const models = Object.fromEntries(
    KINDS.map((kind) => [kind, { items: modelOf(kind), view: modelOf(`${kind}_view`), others }]),
  ) as Record<Kind, Models>

  return {
    cache,
    models,
    beacons: modelOf('beacons'),
    db: mongoose.connection.db!,
    async close() {
      await cache.close()
      await mongoose.disconnect()
    },
  }
}

/** Mostly Mixed, so that casting leaves the awkward values as they are. */
function schemaOf({ Schema }: Mongoose) {
  const { Mixed } = Schema.Types
  const definition: any = {
    _id: { type: Mixed, default: () => new mongo.ObjectId() },
    a: Mixed,
    b: Mixed,
    c: Mixed,
    ref: Mixed,
    sub: new Schema({ n: Number }, { _id: false }),
    map: { type: Map, of: Number },
    list: { type: [Number], default: undefined },
  }
  return new Schema(definition, { strict: false, timestamps: true, minimize: false })
}

async function createCollections(db: any) {
  await Promise.all([db.createCollection('others'), db.createCollection('beacons')])
  for (const kind of KINDS) {
    const collection = await db.createCollection(kind, COLLECTION_OPTIONS[kind])
    await collection.createIndex(
      { unused: 1 },
      { name: PARTIAL_INDEX, partialFilterExpression: { b: { $exists: true } } },
    )
    const pipeline = [{ $match: { c: { $ne: null } } }, { $set: { a: '$b', b: '$a' } }]
    await db.createCollection(`${kind}_view`, {
      viewOn: kind,
      pipeline,
      ...(kind === 'collated' && { collation: CASE_BLIND }),
    })
  }
  await db.collection('plain').createIndex({ b: 'text' }, { default_language: 'none' })
}
