import { randomUUID } from 'node:crypto'
import { Mongoose, type ConnectOptions, type mongo } from 'mongoose'
import { holdFailPoint } from './fail-point'

export { startReplicaSet, startStandaloneMongo } from '../../scripts/servers/mongod.cjs'

const READ_COMMANDS = ['find', 'aggregate', 'count', 'distinct']

/** The URL of a database that nobody has used, on the test run's replica set unless another server is given. */
export function freshDatabaseUrl(serverUrl = process.env.FRESHGOOSE_TEST_MONGO_URL): string {
  if (!serverUrl) throw new Error('Outside Jest, pass the URL of a server or set FRESHGOOSE_TEST_MONGO_URL.')
  const url = new URL(serverUrl)
  url.pathname = `/test_${randomUUID().slice(-12)}`
  return url.href
}

/** The commands that a client has sent to MongoDB. The client needs `monitorCommands: true`. */
export class CommandLog {
  sent: mongo.CommandStartedEvent[] = []

  constructor(client: mongo.MongoClient) {
    client.on('commandStarted', (event) => this.sent.push(event))
  }

  get names(): string[] {
    return this.sent.map((event) => event.commandName)
  }

  /** Queries only: no writes, metadata or `getMore`. */
  get reads(): number {
    return this.count(...READ_COMMANDS)
  }

  /** How many commands had one of these names; with no names, how many in all. */
  count(...names: string[]): number {
    return names.length === 0 ? this.sent.length : this.names.filter((name) => names.includes(name)).length
  }

  reset(): void {
    this.sent = []
  }

  /** The names of the commands sent while `work` ran. */
  async during(work: () => unknown): Promise<string[]> {
    const before = this.sent.length
    await work()
    return this.names.slice(before)
  }
}

export type TestMongo = Awaited<ReturnType<typeof connectMongo>>

/** Connects a Mongoose instance of its own: to a fresh database, which `close` drops, or to `url`, which it keeps. */
export async function connectMongo({ url: givenUrl, ...options }: ConnectOptions & { url?: string } = {}) {
  const url = givenUrl ?? freshDatabaseUrl()
  const appName = randomUUID()
  const mongoose = await new Mongoose().connect(url, { monitorCommands: true, appName, ...options })
  const { connection } = mongoose
  const client = connection.getClient()
  let releaseFailPoint: (() => Promise<void>) | undefined

  return {
    mongoose,
    connection,
    url,
    commands: new CommandLog(client),

    /**
     * Makes this client's commands fail or block, and gives the function that ends it. Call that soon: other tests
     * wait for the failpoint meanwhile.
     * @example const heal = await failCommand({ failCommands: ['update'], errorCode: 2 })
     */
    async failCommand(data: mongo.Document, mode: mongo.Document | string = { times: 1 }) {
      await releaseFailPoint?.()
      return (releaseFailPoint = await holdFailPoint(url, { appName: client.options.appName, ...data }, mode))
    },

    async close() {
      await releaseFailPoint?.()
      await mongoose.disconnect()
      if (givenUrl) return
      // A client of its own, so that a cache under test, closed or not, takes no part in the clean-up.
      const cleaner = new mongoose.mongo.MongoClient(url)
      await cleaner.db().dropDatabase()
      await cleaner.close()
    },
  }
}
