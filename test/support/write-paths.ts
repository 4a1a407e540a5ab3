import type { Model } from 'mongoose'

/** A model over `{ _id: Number, n: Number }`, whose collection holds `{ _id: 1, n: 1 }`. */
export type Counter = Model<any, any, any, any>

const one = { _id: 1 } as any
const bump = { $inc: { n: 1 } }
const fresh = () => ({ _id: 2, n: 2 }) as any
const driver = (model: Counter) => model.db.db!.collection(model.collection.name)
const db = (model: Counter) => model.db.db!
const nameOf = (model: Counter) => model.collection.name
const loaded = (model: Counter) => model.findById(1).orFail()
const rejected = (write: Promise<unknown>) => write.then(() => Promise.reject(new Error('It had to fail.')), Boolean)

async function spare(model: Counter) {
  const collection = db(model).collection(`${nameOf(model)}_spare`)
  await collection.replaceOne({}, fresh(), { upsert: true })
  return collection
}

function inBulk(builder: any) {
  builder.find(one).updateOne(bump)
  return builder.execute()
}

/** Every way of changing that collection through a Mongoose connection. Each leaves other documents than it found. */
export const WRITE_PATHS: Record<string, (model: Counter) => PromiseLike<unknown>> = {
  'save, new': (model) => new model(fresh()).save(),
  'save, changed': async (model) => (await loaded(model)).set({ n: 2 }).save(),
  create: (model) => model.create([fresh()]),
  insertMany: (model) => model.insertMany([fresh()]),
  bulkWrite: (model) => model.bulkWrite([{ updateOne: { filter: one, update: bump } }]),
  bulkSave: async (model) => model.bulkSave([(await loaded(model)).set({ n: 2 })]),
  'document.updateOne': async (model) => (await loaded(model)).updateOne(bump),
  'document.replaceOne': async (model) => (await loaded(model)).replaceOne({ _id: 1, n: 2 }),
  'document.deleteOne': async (model) => (await loaded(model)).deleteOne(),
  updateOne: (model) => model.updateOne({ n: 1 }, bump),
  updateMany: (model) => model.updateMany({}, bump),
  upsert: (model) => model.updateOne({ _id: 2 }, bump, { upsert: true }),
  replaceOne: (model) => model.replaceOne({ n: 1 }, { n: 2 }),
  deleteOne: (model) => model.deleteOne({ n: 1 }),
  deleteMany: (model) => model.deleteMany(),
  findOneAndUpdate: (model) => model.findOneAndUpdate({ n: 1 }, bump),
  findOneAndReplace: (model) => model.findOneAndReplace({ n: 1 }, { n: 2 }),
  findOneAndDelete: (model) => model.findOneAndDelete({ n: 1 }),
  findByIdAndUpdate: (model) => model.findByIdAndUpdate(1, bump, { includeResultMetadata: true }),
  findByIdAndDelete: (model) => model.findByIdAndDelete(1),

  'Model.collection': (model) => model.collection.insertOne(fresh()),
  'connection.collection': (model) => model.db.collection(nameOf(model)).updateOne(one, bump),
  'connection.db.collection': (model) => driver(model).deleteMany(),
  'the client': (model) => model.db.getClient().db(model.db.name).collection(nameOf(model)).insertMany([fresh()]),
  useDb: (model) => model.db.useDb(model.db.name).collection(nameOf(model)).updateOne(one, bump),
  'an ordered bulk': (model) => inBulk(driver(model).initializeOrderedBulkOp()),
  'an unordered bulk': (model) => inBulk(model.collection.initializeUnorderedBulkOp()),
  'a partly failed insertMany': (model) => rejected(model.insertMany([fresh(), one])),
  'a partly failed bulkWrite': (model) =>
    rejected(
      driver(model).bulkWrite([{ insertOne: { document: one } }, { deleteOne: { filter: one } }], { ordered: false }),
    ),

  'a committed transaction': (model) => model.db.transaction((session) => model.updateOne(one, bump, { session })),
  'a bulk in a transaction': (model) => model.db.transaction((session) => model.insertMany([fresh()], { session })),
  'a command in a transaction': (model) =>
    model.db.transaction((session) => db(model).command({ insert: nameOf(model), documents: [fresh()] }, { session })),

  'the insert command': (model) => db(model).command({ insert: nameOf(model), documents: [fresh()] }),
  'the update command': (model) => db(model).command({ update: nameOf(model), updates: [{ q: one, u: bump }] }),
  'the delete command': (model) => db(model).command({ delete: nameOf(model), deletes: [{ q: {}, limit: 0 }] }),
  'the findAndModify command': (model) => db(model).command({ findAndModify: nameOf(model), remove: true }),
  'the bulkWrite command': (model) =>
    db(model)
      .admin()
      .command({ bulkWrite: 1, ops: [{ insert: 0, document: fresh() }], nsInfo: [{ ns: driver(model).namespace }] }),

  $merge: (model) => model.aggregate([{ $set: { n: 2 } }, { $merge: nameOf(model) }]),
  '$merge from another database': (model) =>
    model.db
      .getClient()
      .db(`${model.db.name}_b`)
      .aggregate([{ $documents: [fresh()] }, { $merge: { into: { db: model.db.name, coll: nameOf(model) } } }])
      .next(),
  '$merge in a command cursor': (model) =>
    db(model)
      .runCursorCommand({ aggregate: 1, pipeline: [{ $documents: [fresh()] }, { $merge: nameOf(model) }], cursor: {} })
      .toArray(),
  $out: (model) => model.aggregate([{ $set: { n: 2 } }, { $out: nameOf(model) }]),
  '$out added to a cursor': (model) => driver(model).aggregate([]).project({ n: 0 }).out(nameOf(model)).hasNext(),

  'collection.drop': (model) => model.collection.drop(),
  'connection.dropCollection': (model) => model.db.dropCollection(nameOf(model)),
  'the drop command': (model) => db(model).command({ drop: nameOf(model) }),
  'connection.dropDatabase': (model) => model.db.dropDatabase(),
  'a rename away': (model) => model.collection.rename(`${nameOf(model)}_gone`, { dropTarget: true }),
  'a rename over it': async (model) =>
    db(model).renameCollection((await spare(model)).collectionName, nameOf(model), { dropTarget: true }),
  'the renameCollection command': async (model) =>
    db(model)
      .admin()
      .command({ renameCollection: (await spare(model)).namespace, to: driver(model).namespace, dropTarget: true }),

  insertOne: (model) => model.insertOne(fresh()),
  'connection.bulkWrite': (model) =>
    model.db.bulkWrite([{ model: model.modelName, name: 'insertOne', document: fresh() } as any]),
  'connection.aggregate': (model) => model.db.aggregate([{ $documents: [fresh()] }, { $merge: nameOf(model) }]),
}
