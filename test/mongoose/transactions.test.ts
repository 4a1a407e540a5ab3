import type { mongo } from 'mongoose'
import { type AnyModel, useCachedMongo } from '../support/cached-mongo'

const app = useCachedMongo()
let Account: AnyModel
let Entry: AnyModel

beforeAll(async () => {
  Account = app.model({ _id: Number, balance: Number })
  Entry = app.model({})
  await Promise.all([Account.create({ _id: 1, balance: 0 }), Entry.createCollection()])
})

const account = () => Account.findById(1).lean()
const balance = async () => (await account().cache()).balance
const deposit = (session?: mongo.ClientSession) => Account.updateOne({ _id: 1 }, { $inc: { balance: 1 } }, { session })

test('entries stay hits until the commit, which invalidates every collection written', async () => {
  const before = (await app.warm(account)).balance
  await app.warm(() => Entry.countDocuments())
  await app.connection.getClient().withSession(async (session) => {
    session.startTransaction()
    await deposit(session)
    await Entry.create([{}], { session })
    expect(await app.hit(balance)).toBe(before)
    expect((await account().session(session).cache()).balance).toBe(before + 1)
    expect(await app.hit(balance)).toBe(before)

    await session.commitTransaction()
    expect([await balance(), await Entry.countDocuments().cache()]).toEqual([before + 1, 1])
  })
})

test('an abort leaves entries as hits, and so does the session’s next transaction', async () => {
  const before = (await app.warm(account)).balance
  await app.connection.getClient().withSession(async (session) => {
    session.startTransaction()
    await deposit(session)
    await session.abortTransaction()
    await session.withTransaction(() => Entry.create([{}], { session }))
  })
  expect(await app.hit(balance)).toBe(before)
})

test('a transaction that is tried again invalidates once it commits', async () => {
  const before = (await app.warm(account)).balance
  const errorLabels = ['TransientTransactionError']
  const heal = await app.mongo.failCommand({ failCommands: ['commitTransaction'], errorCode: 112, errorLabels })
  let attempts = 0
  await app.connection.transaction(async (session) => {
    attempts++
    await deposit(session)
    expect(await balance()).toBe(before)
  })
  await heal()
  expect([attempts, await balance()]).toEqual([2, before + 1])
})

test('a commit that happened but reports a failure invalidates', async () => {
  const before = (await app.warm(account)).balance
  await app.connection.getClient().withSession(async (session) => {
    session.startTransaction()
    await deposit(session)
    const writeConcernError = { code: 100, errmsg: 'Not enough members' }
    const heal = await app.mongo.failCommand({ failCommands: ['commitTransaction'], writeConcernError })
    await expect(session.commitTransaction().finally(heal)).rejects.toThrow('Not enough members')
  })
  expect(await balance()).toBe(before + 1)
})

test('a session that Mongoose supplies by itself is noticed', async () => {
  const before = (await app.warm(account)).balance
  app.mongoose.set('transactionAsyncLocalStorage', true)
  await app.connection.transaction(async () => {
    await deposit()
    expect(await app.decisions(async () => expect(await balance()).toBe(before + 1))).toEqual(['session'])
    expect(await app.decisions(() => Account.aggregate([{ $match: {} }]).cache())).toEqual(['session'])
  })
  expect(await balance()).toBe(before + 1)
})

test('a write in a session but in no transaction invalidates at once', async () => {
  const before = (await app.warm(account)).balance
  await app.connection.getClient().withSession(async (session) => {
    await deposit(session)
    expect(await balance()).toBe(before + 1)
  })
})
