import { randomUUID } from 'node:crypto'
import { mongo } from 'mongoose'
import { datasets } from '../datasets'
import { generatePosts, generateUsers } from '../datasets/posts'
import { startReplicaSet } from '../../scripts/servers/mongod.cjs'

export type Databases = Awaited<ReturnType<typeof openDatabases>>

/** Seeds databases on a replica set of its own, or on the one that `npm run mongo` keeps running. */
export async function openDatabases() {
  const runningUrl = process.env.FRESHGOOSE_TEST_MONGO_URL
  const server = runningUrl ? { url: runningUrl, stop: async () => {} } : await startReplicaSet()
  const client = await mongo.MongoClient.connect(server.url)
  const created: mongo.Db[] = []
  const readOnly = new Map<string, Promise<string>>()

  async function seed(dataset: string, posts: number): Promise<string> {
    const db = client.db(`bench_${randomUUID().slice(-12)}`)
    created.push(db)
    await db.collection('posts').createIndexes([{ key: { owner: 1, rank: -1 } }, { key: { rank: 1 } }])
    await db.collection('posts').insertMany(generatePosts(datasets[dataset]!, posts))
    await db.collection('users').insertMany(generateUsers())
    return Object.assign(new URL(server.url), { pathname: db.databaseName }).href
  }

  return {
    version: (await client.db().admin().buildInfo()).version as string,

    /** The URL of a new database. */
    seed,

    /** The URL of a database that all who only read can share. */
    seedOnce(dataset: string, posts: number): Promise<string> {
      const key = `${dataset} ${posts}`
      if (!readOnly.has(key)) readOnly.set(key, seed(dataset, posts))
      return readOnly.get(key)!
    },

    async close() {
      if (runningUrl) await Promise.all(created.map((db) => db.dropDatabase()))
      await client.close()
      await server.stop()
    },
  }
}
