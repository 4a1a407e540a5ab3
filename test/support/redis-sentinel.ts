import { Redis, type RedisOptions } from 'ioredis'
import { eventually } from './eventually'
import { startRedis, type TestRedis } from './redis'

const NAME = 'main'
const SENTINELS = 3

const startSentinel = (master: TestRedis) =>
  startRedis({
    args: ['--sentinel'],
    config: [
      // A quorum of one spares a round of asking; electing the leader still takes a majority.
      `sentinel monitor ${NAME} ${master.host} ${master.port} 1`,
      `sentinel down-after-milliseconds ${NAME} 1000`,
      `sentinel failover-timeout ${NAME} 2000`,
    ].join('\n'),
  })

const hasSynced = async (replica: TestRedis) =>
  (await replica.command('INFO', 'replication')).includes('master_link_status:up')

const knowsEveryone = async (sentinel: TestRedis) =>
  (await sentinel.command('INFO', 'sentinel')).includes(`slaves=1,sentinels=${SENTINELS}`)

export type TestSentinel = Awaited<ReturnType<typeof startRedisSentinel>>

/** A master, its replica and three sentinels. `master` and `replica` keep their names after the failover. */
export async function startRedisSentinel() {
  const master = await startRedis({ args: ['--repl-diskless-sync-delay', '0'] })
  const replica = await startRedis({ args: ['--replicaof', master.host, String(master.port)] })
  await eventually(() => hasSynced(replica))
  const sentinels = await Promise.all(Array.from({ length: SENTINELS }, () => startSentinel(master)))
  for (const sentinel of sentinels) await eventually(() => knowsEveryone(sentinel))

  const options = { name: NAME, sentinels: sentinels.map(({ host, port }) => ({ host, port })) }
  const clients: Redis[] = []

  return {
    master,
    replica,
    sentinels,
    /** The ioredis options that find the current master. */
    options,

    /** A new ioredis client that follows the master, closed by `stop`. */
    client(extra: RedisOptions = {}): Redis {
      const client = new Redis({ ...options, ...extra } as any).on('error', () => {})
      clients.push(client)
      return client
    },

    /** Lets the replica catch up, then cuts it off, so that a failover loses whatever is written from now on. */
    async stopReplication(): Promise<void> {
      const marker = 'replication-marker'
      await master.command('SET', marker, 1)
      await eventually(async () => (await replica.command('EXISTS', marker)) === 1)
      await master.command('DEL', marker)
      await eventually(async () => (await replica.command('EXISTS', marker)) === 0)
      await master.command('ACL', 'SETUSER', 'default', '-psync', '-sync')
      await master.command('CLIENT', 'KILL', 'TYPE', 'replica')
    },

    /** Kills the master, and resolves once every sentinel names the replica in its place. */
    async failover(): Promise<void> {
      await master.kill()
      for (const sentinel of sentinels) {
        const masterPort = async () => Number((await sentinel.command('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', NAME))[1])
        await eventually(async () => (await masterPort()) === replica.port, { timeoutMs: 25_000, intervalMs: 100 })
      }
    },

    async stop(): Promise<void> {
      for (const client of clients) client.disconnect()
      await Promise.all([...sentinels, replica, master].map((server) => server.stop()))
    },
  }
}
