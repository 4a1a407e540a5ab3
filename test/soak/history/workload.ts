import { randomInt } from 'node:crypto'
import type { Cache } from 'freshgoose'
import type { mongo, Mongoose } from 'mongoose'

const ITEMS = 12
const SHELVES = 4
const OWNERS = 4
const NOTES = 4
const TTL = '1h'

type Seen = [register: string, version: number][]
type Versioned<Id = number> = { _id: Id; version: number }

export interface Reading {
  /** False where a killed writer may rightly leave an old entry, since nothing marks its write beforehand. */
  isGuarded: boolean
  read(cached: boolean): Promise<Seen>
}

export interface Writing {
  /** A query's write or a function's is guarded. The others are made past the plugin, and followed by a clear. */
  kind: 'query' | 'function' | 'clear'
  write(version: number): Promise<{ register: string; version?: number }[]>
}

const range = (length: number) => Array.from({ length }, (_, index) => index)

export async function seed(db: mongo.Db): Promise<void> {
  const notes = ['group', 'value', 'function'].flatMap((kind) => range(NOTES).map((n) => `${kind} ${n}`))
  await db.collection<any>('items').insertMany(range(ITEMS).map((_id) => ({ _id, shelf: _id % SHELVES, version: 0 })))
  await db.collection<any>('notes').insertMany(notes.map((_id) => ({ _id, version: 0 })))
  await db.collection('posts').createIndex({ owner: 1, version: -1 })
}

/** Every way to read and to write a register. `bare` is a connection without the plugin. */
export function workloadOf(cache: Cache, mongoose: Mongoose, bare: mongo.Db) {
  const model = (name: string, definition: object) =>
    mongoose.model<any>(name, new mongoose.Schema({ ...definition, version: Number }).plugin(cache.plugin))
  const Item = model('item', { _id: Number, shelf: Number })
  const Post = model('post', { owner: Number })
  const Note = model('note', { _id: String })
  const notes = bare.collection<Versioned<string>>('notes')

  const loadNote = async (_id: string) => (await notes.findOne({ _id }))!.version
  const saveNote = (_id: string, version: number) => notes.updateOne({ _id }, { $max: { version } })
  const findNote = cache.cached(loadNote, { prefix: 'note', ttl: TTL })
  const updateNote = cache.invalidates(saveNote, {
    invalidations: [{ prefix: 'note', args: (id: string) => [id] }],
    lockTtl: '20ms',
  })

  const run = (query: any, cached: boolean, key?: string) => query.cache(cached && { ttl: TTL, key })
  const seenOf = ({ _id, version }: Versioned): Seen[number] => [`item ${_id}`, version]
  const reads = (count: number, isGuarded: boolean, read: (n: number, cached: boolean) => Promise<Seen>) =>
    range(count).map((n): Reading => ({ isGuarded, read: (cached) => read(n, cached) }))

  const readings = [
    ...reads(ITEMS, true, async (id, cached) => [seenOf(await run(Item.findById(id).lean(), cached))]),
    ...reads(SHELVES, true, async (shelf, cached) =>
      (await run(Item.find({ shelf }).sort('_id').lean(), cached)).map(seenOf),
    ),
    ...reads(OWNERS, true, async (owner, cached) => {
      const [newest] = await run(Post.find({ owner }).sort('-version').limit(3).lean(), cached, `owner ${owner}`)
      return [[`page ${owner}`, newest?.version ?? 0]]
    }),
    ...reads(OWNERS, true, async (owner, cached) => [
      [`count ${owner}`, await run(Post.countDocuments({ owner }), cached)],
    ]),
    ...reads(NOTES, true, async (n, cached) => [
      [`function ${n}`, await (cached ? findNote : loadNote)(`function ${n}`)],
    ]),
    ...reads(NOTES, false, async (n) => {
      const key = `group ${n}`
      return [[key, (await run(Note.findById(key).lean(), true, key)).version]]
    }),
    ...reads(NOTES, false, async (n) => {
      const key = `value ${n}`
      return [[key, await cache.getOrRefresh({ key, expiry: TTL, cacheRefreshHandler: () => loadNote(key) })]]
    }),
  ]

  const writeItem = (update: (filter: { _id: number }, update: object) => PromiseLike<unknown>): Writing => ({
    kind: 'query',
    async write(version) {
      const _id = randomInt(ITEMS)
      await update({ _id }, { $max: { version } })
      return [{ register: `item ${_id}`, version }]
    },
  })
  const writeNote = (name: string, save: (id: string, version: number) => Promise<unknown>): Writing => ({
    kind: name === 'function' ? name : 'clear',
    async write(version) {
      const register = `${name} ${randomInt(NOTES)}`
      await save(register, version)
      return [{ register, version }]
    },
  })

  const writings: Writing[] = [
    writeItem((filter, update) => Item.updateOne(filter, update)),
    writeItem((filter, update) => Item.findOneAndUpdate(filter, update)),
    {
      kind: 'query',
      async write(version) {
        const owner = randomInt(OWNERS)
        await Post.create({ owner, version })
        return [{ register: `page ${owner}`, version }, { register: `count ${owner}` }]
      },
    },
    writeNote('function', updateNote),
    writeNote('group', (id, version) => saveNote(id, version).then(() => cache.clearCache(id))),
    writeNote('value', (id, version) => saveNote(id, version).then(() => cache.del(id))),
  ]

  return { readings, writings }
}
