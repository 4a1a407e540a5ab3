import { mongo } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'
import { deferred } from '../support/deferred'

const app = useCachedMongo()
let Note: AnyModel
let serial = 0

beforeAll(async () => {
  Note = app.model({ _id: Number, text: String })
  await Note.createCollection()
})
afterEach(() => jest.restoreAllMocks())

/** Holds the next `find` once MongoDB has answered it, or before it is sent. */
function holdNextFind(when: 'answered' | 'unsent' = 'answered') {
  const [reached, released] = [deferred(), deferred()]
  const { toArray } = mongo.FindCursor.prototype
  jest.spyOn(mongo.FindCursor.prototype, 'toArray').mockImplementationOnce(async function (this: mongo.FindCursor) {
    const found = when === 'answered' && (await toArray.call(this))
    reached.resolve()
    await released.promise
    return found || toArray.call(this)
  })
  return { reached: reached.promise, release: released.resolve }
}

async function newNote() {
  const _id = ++serial
  await Note.create({ _id, text: 'old' })
  const query = (options = {}) => Note.find({ _id }, null, options).lean().cache({ key: 'notes' })
  await query().explainCache()
  return { _id, query, text: async (options = {}) => (await query(options))[0].text }
}

const edit = { $set: { text: 'new' } }
const behindItsBack = async (_id: any) =>
  (await app.outsider()).collection(Note.collection.name).updateOne({ _id }, edit)

describe.each<[string, (_id: number) => PromiseLike<unknown>]>([
  ['a write', (_id) => Note.updateOne({ _id }, edit)],
  [
    'another process’s write',
    async (_id) =>
      (await app.another()).model(Note.schema.clone(), { collection: Note.collection.name }).updateOne({ _id }, edit),
  ],
  ['clearCache', (_id) => behindItsBack(_id).then(() => app.cache.clearCache('notes'))],
  ['clearModelCache', (_id) => behindItsBack(_id).then(() => app.cache.clearModelCache(Note))],
  ['clearAllCache', (_id) => behindItsBack(_id).then(() => app.cache.clearAllCache())],
])('a slow fill overtaken by %s', (_what, overtake) => {
  test.each(['before', 'after'])('is not served to a read that begins %s it ends', async (when) => {
    const { _id, text } = await newNote()
    const load = holdNextFind()
    const slow = text()
    await load.reached
    await overtake(_id)

    const meanwhile = when === 'before' && text()
    await new Promise(setImmediate)
    load.release()
    expect([await slow, await (meanwhile || text()), await text()]).toEqual(['old', 'new', 'new'])
  })
})

test('a filter that is edited while it loads is not stored under its old spelling', async () => {
  const { _id } = await newNote()
  const read = () => Note.find({ _id }).cache()
  const load = holdNextFind('unsent')
  const query = read()
  const decisions = app.decisions(() => query)
  await load.reached
  query.getFilter()._id = -1
  load.release()
  expect(await decisions).toEqual(['unstorable'])
  expect(await read()).toHaveLength(1)
})

test('concurrent misses share one query', async () => {
  const { text } = await newNote()
  const sent = await app.commands.during(() => Promise.all(Array.from({ length: 20 }, () => text())))
  expect(sent).toEqual(['find'])
})

test('a read during a write goes to MongoDB and stores nothing', async () => {
  const { _id, text } = await newNote()
  await text()
  const [reached, released] = [deferred(), deferred()]
  // The driver selects a server after the cache has marked the write, and before it sends it.
  const { topology } = app.connection.getClient() as any
  const selectServer = topology.selectServer.bind(topology)
  jest.spyOn(topology, 'selectServer').mockImplementationOnce(async (...args) => {
    reached.resolve()
    await released.promise
    return selectServer(...args)
  })
  const writing = Note.updateOne({ _id }, edit).exec()
  await reached.promise
  expect(await app.decisions(async () => [await text(), await text()])).toEqual(['write-in-flight', 'write-in-flight'])
  released.resolve()
  await writing
  expect(await text()).toBe('new')
})

test.each<[string, (_id: any) => PromiseLike<unknown>]>([
  ['an update', (_id) => Note.updateOne({ _id }, edit, { writeConcern: { w: 0 } })],
  ['a bulk', (_id) => Note.collection.bulkWrite([{ deleteOne: { filter: { _id } } }], { writeConcern: { w: 0 } })],
  [
    'a client’s default',
    async (_id) => {
      const { db } = await app.another({}, { w: 0 })
      await db.collection(Note.collection.name).deleteOne({ _id }, { writeConcern: undefined })
    },
  ],
])('nothing is cached after an unacknowledged write, which may land later: %s', async (_how, write) => {
  const { _id, query } = await newNote()
  await query()
  await write(_id)
  expect(await app.decisions(query)).toEqual(['write-in-flight'])
})

describe('an abort signal', () => {
  test('fails its own read, and not those that shared the load', async () => {
    const { text } = await newNote()
    const controller = new AbortController()
    const load = holdNextFind('unsent')
    const aborted = text({ signal: controller.signal })
    await load.reached
    const sharing = text()
    controller.abort(new Error('Gave up'))
    load.release()
    await Promise.all([expect(aborted).rejects.toThrow('Gave up'), expect(sharing).resolves.toBe('old')])
  })

  test('fails a read that waits for another’s load', async () => {
    const { text } = await newNote()
    const controller = new AbortController()
    const load = holdNextFind()
    const leading = text()
    await load.reached
    const aborted = text({ signal: controller.signal })
    await new Promise(setImmediate)
    controller.abort(new Error('Gave up'))
    await expect(aborted).rejects.toThrow('Gave up').finally(load.release)
    expect(await leading).toBe('old')
  }, 5000)

  test('fails a read that would hit, once it has fired', async () => {
    const { text } = await newNote()
    await text()
    await app.hit(() => text({ signal: new AbortController().signal }))
    const read = () => expect(text({ signal: AbortSignal.abort(new Error('Gave up')) })).rejects.toThrow('Gave up')
    expect(await app.decisions(read)).toEqual(['aborted'])
  })
})
