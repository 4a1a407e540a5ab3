import { randomUUID } from 'node:crypto'
import { mongo } from 'mongoose'
import { type CachedMongo, useCachedMongo } from './cached-mongo'
import { eventually } from './eventually'

/** A `CachedMongo` with `watch`, and `outside`: the same database through a bare driver, as another program has it. */
export function useWatchedMongo() {
  const app = useCachedMongo({ watch: true })
  let client: mongo.MongoClient
  let collections = 0

  beforeAll(async () => void (client = await mongo.MongoClient.connect(app.mongo.url)))
  afterAll(() => client.close())

  const outside = () => client.db()

  /** Resolves once the stream of a database that is being watched has reported every write so far. */
  async function catchUp(process: CachedMongo = app, db = outside()) {
    const Mark = process.mongoose.models.Mark ?? process.model({ _id: String }, { name: 'Mark', collection: 'marks' })
    const _id = randomUUID()
    const read = () => (Mark.findById(_id).lean() as any).cache()
    await eventually(async () => (await process.decisions(read))[0] === 'hit')
    await db.collection<any>('marks').insertOne({ _id })
    await eventually(async () => (await read()) !== null)
  }

  /** A new collection with the document `{ _id: 1, name: 'old' }`, which `process` has cached. */
  async function cacheItem(process: CachedMongo = app, db = outside(), name = `items${++collections}`) {
    const items = db.collection<any>(name)
    await items.insertOne({ _id: 1, name: 'old' })
    const Item = process.model({ _id: Number, name: String, owner: String }, { collection: name })
    const read = async () => (await (Item.findById(1).lean() as any).cache())?.name
    const decision = async () => (await process.decisions(read))[0]
    const untilHit = () => eventually(async () => (await decision()) === 'hit')

    await catchUp(process, db)
    await untilHit()
    return {
      items,
      Item,
      read,
      decision,
      untilHit,
      rename: (name: string) => items.updateOne({ _id: 1 }, { $set: { name } }),
      untilName: (name: string | undefined) => eventually(async () => expect(await read()).toBe(name)),
    }
  }
  return { app, outside, cacheItem, catchUp, outsideClient: () => client }
}
