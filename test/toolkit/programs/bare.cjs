// Run in a project that has freshgoose and nothing else, with code generation forbidden.
const assert = require('node:assert/strict')
const freshgoose = require('freshgoose')

async function main(names) {
  for (const absent of ['mongoose', 'mongodb', 'bson']) assert.throws(() => require(absent), /Cannot find module/)
  assert.throws(() => new Function(''), EvalError)
  freshgoose.init({ timeout: 10_000 })

  const value = names.map((name) => ({ [name]: { at: new Date(0) }, bytes: Buffer.from(name) }))
  await freshgoose.set('value', value)
  for (let copies = 0; copies < 100; copies++) assert.deepEqual(await freshgoose.get('value'), value)

  await freshgoose.insertRecordsToPaginatedList({ listKey: 'feed', listData: [{ id: 1 }], cachePayload: true })
  const { items } = await freshgoose.getPaginatedRecordsByPage({ key: 'feed', page: 1, sizePerPage: 1 })

  let loads = 0
  const counter = freshgoose.cacheRepository(
    { read: async () => ++loads, write: async () => {} },
    { prefix: 'counter', reads: { read: () => 1 }, writes: { write: () => 1 } },
  )
  const counts = [await counter.read(), await counter.read(), await counter.write().then(counter.read)]
  await freshgoose.closeCache()
  console.log(JSON.stringify({ items, counts }))
}

main(JSON.parse(process.argv[2]))
