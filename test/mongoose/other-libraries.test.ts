import { Schema } from 'mongoose'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { useCachedMongo } from '../support/cached-mongo'
import { run } from '../support/run'

const app = useCachedMongo()

async function runScript(setUp: string, body: string) {
  const script = `
    const mongoose = require(${JSON.stringify(require.resolve('mongoose'))})
    ${setUp}
    const { cachePlugin, cacheStats, closeCache, init } = require('freshgoose')
    init({ store: 'memory' })
    mongoose.plugin(cachePlugin)
    async function main() {
      await mongoose.connect(process.env.MONGO_URL, { autoCreate: false })
      ${body}
    }
    main().finally(() => mongoose.disconnect().then(closeCache))`
  const options = { cwd: projectRoot, env: { MONGO_URL: app.mongo.url } }
  return JSON.parse((await run(process.execPath, ['--expose-gc', '--eval', script], options)).stdout)
}

test('an aggregate is cached under a tracer that wrapped exec first and looks at the collection', async () => {
  const tracer = `
    const seen = new Set()
    const { exec } = mongoose.Aggregate.prototype
    mongoose.Aggregate.prototype.exec = function () {
      seen.add(this._model.collection.conn.name + '.' + this._model.collection.name)
      return exec.call(this)
    }`
  const body = `
    const Traced = mongoose.model('Traced', new mongoose.Schema({}))
    await Traced.create({})
    for (let run = 0; run < 3; run++) await Traced.aggregate([{ $count: 'all' }]).cache()
    console.log(JSON.stringify([[...seen], cacheStats().hits]))`
  expect(await runScript(tracer, body)).toEqual([[`${app.connection.name}.traceds`], 2])
})

test('models that are discarded, as by a connection per tenant, are not kept alive', async () => {
  const body = `
    await mongoose.connection.createCollection('discarded')
    const models = []
    for (let tenant = 0; tenant < 20; tenant++) {
      const Model = mongoose.connection.model('Discarded', new mongoose.Schema({}), 'discarded')
      for (let run = 0; run < 3; run++) await Model.find().lean().cache()
      mongoose.connection.deleteModel('Discarded')
      models.push(new WeakRef(Model))
    }
    await new Promise(setImmediate)
    gc()
    console.log(models.filter((model) => model.deref()).length)`
  expect(await runScript('', body)).toBeLessThan(5)
})

test("a caller's result is not kept alive by a read that shared its round trip", async () => {
  const body = `
    const [Hot, Cold] = ['Hot', 'Cold'].map((name) => mongoose.model(name, new mongoose.Schema({})))
    await Hot.create({})
    for (let run = 0; run < 3; run++) await Hot.find().lean().cache()
    const together = () => Promise.all([Hot.find().lean().cache(), Cold.find().cache()])
    const result = await together().then(([hot]) => new WeakRef(hot))
    await new Promise(setImmediate)
    gc()
    console.log(result.deref() === undefined)`
  expect(await runScript('', body)).toBe(true)
})

test('a populated document holds nothing of the cache', async () => {
  const Owner = app.model({})
  const Pet = app.model({ owner: { type: Schema.Types.ObjectId, ref: Owner.modelName } })
  await Pet.create({ owner: await Owner.create({}) })
  for (const options of [undefined, { sort: '_id' }]) {
    const read = () => Pet.findOne().populate({ path: 'owner', options })
    expect(JSON.stringify({ ...(await app.warm(read)) })).toBe(JSON.stringify({ ...(await read()) }))
  }
})

test("an aggregate's pre hook can turn caching off", async () => {
  const schema = new Schema({}).pre('aggregate', function () {
    this.cache(false)
  })
  const Model = app.model(schema)
  expect(await app.decisions(() => Model.aggregate([{ $match: {} }]).cache())).toEqual([])
})
