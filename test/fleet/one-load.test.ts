import { useCachedMongo } from '../support/cached-mongo'
import type { Child } from '../support/child'
import { eventually } from '../support/eventually'
import { startMember } from '../support/fleet'

let members: Child[]
afterAll(() => Promise.all(members.map((member) => member.kill())))
const app = useCachedMongo()

const items = () => app.db.collection<{ _id: number; name: string }>('items')
const onAll = (name: string, ...args: unknown[]) => Promise.all(members.map((member) => member.call(name, ...args)))
const takeQueries = async () => (await onAll('takeQueries')).reduce((sum, queries) => sum + queries)

beforeAll(async () => {
  app.model()
  await items().insertMany([1, 2, 3].map((_id) => ({ _id, name: 'first' })))
  const start = (localTTL: number) => startMember({ redis: app.redis.url, localTTL }, app.mongo.url)
  members = await Promise.all([0, 0, 2000, 2000].map(start))
}, 60_000)

test('1,000 reads over 4 processes make one query, when cold and again after a write', async () => {
  expect(await onAll('read', 1, 250)).toEqual(Array(4).fill(['first']))
  expect(await takeQueries()).toBe(1)

  await items().updateOne({ _id: 1 }, { $set: { name: 'second' } })
  expect(await onAll('read', 1, 250)).toEqual(Array(4).fill(['second']))
  expect(await takeQueries()).toBe(1)
})

/** Has the first member begin a load that it does not finish, and takes it out of `members`. */
async function startPausedLoad(id: number) {
  const loader = members.shift()!
  await loader.call('pauseLoads')
  const result = loader.call('read', id)
  await eventually(async () => (await loader.call('takeQueries')) === 1)
  return { loader, result }
}

test('a write that overtakes a load frees the processes that wait for it', async () => {
  const { loader, result } = await startPausedLoad(2)
  await items().updateOne({ _id: 2 }, { $set: { name: 'second' } })
  expect(await onAll('read', 2, 250)).toEqual(Array(3).fill(['second']))
  // Had they run out of patience instead, each would have loaded for itself.
  expect(await takeQueries()).toBe(1)

  await loader.call('resumeLoads')
  await result
  members.push(loader)
  expect(await onAll('read', 2)).toEqual(Array(4).fill(['second']))
  expect(await takeQueries()).toBe(0)
})

test('when the loader is killed, one other process loads for the rest', async () => {
  const { loader, result } = await startPausedLoad(3)
  const answers = onAll('read', 3, 250)
  await Promise.all([loader.kill(), expect(result).rejects.toThrow('SIGKILL')])
  expect(await answers).toEqual(Array(3).fill(['first']))
  expect(await takeQueries()).toBe(1)
})
