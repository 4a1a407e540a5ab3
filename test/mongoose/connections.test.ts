import { cachePlugin, closeCache, init } from 'freshgoose'
import { Mongoose, Schema } from 'mongoose'
import { type AnyModel, PATIENT, useCachedMongo } from '../support/cached-mongo'
import { startProxy } from '../support/tcp-proxy'

const app = useCachedMongo()
const schema = () => new Schema({ n: Number }, { autoCreate: false, autoIndex: false })
let Note: AnyModel
let mongoose: Mongoose

beforeAll(async () => {
  Note = app.model(schema(), { collection: 'notes' })
  await Note.createCollection()
})
beforeEach(async () => {
  await app.cache.clearModelCache(Note)
  mongoose = new Mongoose()
  init({ redis: app.redis.url, ...PATIENT })
})
afterEach(async () => {
  await mongoose.disconnect()
  await closeCache()
})

const connect = () => mongoose.connect(app.mongo.url)
const plugged = () => schema().plugin(cachePlugin)
const count = () => Note.countDocuments()

async function whileConnecting(write: PromiseLike<unknown>) {
  const written = Promise.resolve(write)
  await new Promise(setImmediate)
  const connected = connect()
  await written
  return void connected
}

test.each<[string, () => Promise<unknown>]>([
  ['before connecting', () => whileConnecting(mongoose.model('Note', plugged()).create({}))],
  [
    'before connecting, on a bare collection',
    () => whileConnecting(mongoose.plugin(cachePlugin).connection.collection('notes').insertOne({})),
  ],
  [
    'by a script with no models',
    async () =>
      (await mongoose.plugin(cachePlugin).connect(app.mongo.url)).connection.db!.collection('notes').insertOne({}),
  ],
  [
    'on a connection with the plugin and no models',
    () => mongoose.createConnection(app.mongo.url).plugin(cachePlugin).collection('notes').insertOne({}),
  ],
  [
    'on a connection made after the plugin was listed',
    () => mongoose.plugin(cachePlugin).createConnection(app.mongo.url).collection('notes').insertOne({}),
  ],
  [
    'under connection.plugin',
    () => mongoose.createConnection(app.mongo.url).plugin(cachePlugin).model('Note', schema()).create({}),
  ],
  [
    'by a model whose own schema lacks the plugin',
    () => (mongoose.model('Other', plugged()), whileConnecting(mongoose.model('Note', schema()).create({}))),
  ],
  [
    'by a model compiled before the plugin was listed',
    async () => {
      const Early = (await connect()).model('Note', schema())
      mongoose.plugin(cachePlugin)
      await Early.create({})
    },
  ],
  [
    'by a model whose schema got the plugin afterwards',
    async () => {
      const Early = (await connect()).model('Note', schema())
      Early.schema.plugin(cachePlugin)
      await Early.create({})
    },
  ],
  [
    'through useDb',
    async () => (await connect()).connection.useDb(app.connection.name).model('Note', plugged()).create({}),
  ],
  [
    'through useDb before connecting',
    () => whileConnecting(mongoose.connection.useDb(app.connection.name).model('Note', plugged()).create({})),
  ],
  [
    'after useConnection',
    async () => {
      const Moved = mongoose.model('Note', plugged())
      Moved.useConnection(await mongoose.createConnection(app.mongo.url).asPromise())
      await Moved.create({})
    },
  ],
  [
    'after reconnecting',
    async () => {
      const Again = mongoose.model('Note', plugged())
      await (await connect()).disconnect()
      await connect()
      await Again.create({})
    },
  ],
  [
    'under another address of the server',
    async () => {
      const proxy = await startProxy({ port: Number(new URL(app.mongo.url).port) })
      await mongoose.connect(`mongodb://${proxy.host}:${proxy.port}/${app.connection.name}?directConnection=true`)
      await mongoose.model('Note', plugged()).create({})
      await mongoose.disconnect()
      await proxy.stop()
    },
  ],
  [
    'by a process with enabled: false',
    async () => {
      await closeCache()
      await whileConnecting(
        mongoose
          .plugin(cachePlugin, { redis: app.redis.url, enabled: false, ...PATIENT })
          .model('Note', schema())
          .create({}),
      )
    },
  ],
])('a write %s invalidates', async (_how, write) => {
  const before = await app.warm(count)
  await write()
  expect(await count().cache()).toBe(before + 1)
})

test('a client without the plugin is left alone, beside one that has it', async () => {
  await mongoose.createConnection(app.mongo.url).plugin(cachePlugin).asPromise()
  const Plain = (await connect()).model('Note', schema())
  const before = await app.warm(count)
  await Plain.create({})
  expect(await app.hit(() => count().cache())).toBe(before)
  expect(() => Plain.find().cache()).toThrow('does not have the cache plugin')
})

test('a read made before connecting waits, and is cached', async () => {
  const Early = mongoose.model('Note', plugged())
  await whileConnecting(Early.countDocuments({ n: 7 }).cache().exec())
  expect(await app.decisions(() => Note.countDocuments({ n: 7 }).cache())).toEqual(['hit'])
})

test('a read that never gets a connection fails as an uncached one does', async () => {
  const Stranded = mongoose.model('Note', plugged().set('bufferTimeoutMS' as any, 20))
  const { name, message } = await Stranded.findOne().catch((error) => error)
  expect(message).toMatch('buffering timed out')
  await expect(Stranded.findOne().cache()).rejects.toMatchObject({ name, message })
})

test('models keep working across closeCache and a new init', async () => {
  const Own = (await connect()).model('Note', plugged())
  const before = await Own.countDocuments().cache()
  await closeCache()
  expect(await Own.countDocuments().cache()).toBe(before)

  init({ store: 'memory' })
  await Own.countDocuments().cache()
  await Own.create({})
  expect(await Own.countDocuments().cache()).toBe(before + 1)
})

test('two caches on one connection both hear of its writes', async () => {
  await closeCache()
  init({ store: 'memory' })
  const Own = app.model(plugged(), { collection: 'notes' })
  const before = await app.warm(count)
  await app.warm(() => Own.countDocuments())
  await Own.create({})
  expect([await count().cache(), await Own.countDocuments().cache()]).toEqual([before + 1, before + 1])
})
