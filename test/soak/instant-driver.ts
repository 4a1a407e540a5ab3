// Has the driver answer `findOne` and `insertOne` itself, where MongoDB's part would only make a run long.
// Import it before freshgoose, which wraps the driver's methods as it loads.
import { mongo } from 'mongoose'

const TEXT = 'x'.repeat(200)

Object.assign(mongo.Collection.prototype, {
  findOne: async ({ _id }: { _id: number }) => ({ _id, text: TEXT }),
  insertOne: async ({ _id }: { _id: number }) => ({ acknowledged: true, insertedId: _id }),
})
