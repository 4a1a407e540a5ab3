import { setTimeout as sleep } from 'node:timers/promises'
import type { CacheOptions } from 'freshgoose'
import { startRedis } from '../../support/redis'
import { startRedisCluster } from '../../support/redis-cluster'
import { startRedisSentinel } from '../../support/redis-sentinel'
import { startProxy } from '../../support/tcp-proxy'
import { type Fault, faultsOf, leaseFaultsOf, type Standalone } from './faults'
import type { Member } from './fleet'
import type { Route } from './worker'

/** The servers of one scenario, its processes, and the faults that it goes through `rounds` times. */
export interface Stage {
  members: Member[]
  faults: Record<string, Fault>
  rounds: number
  stop(): Promise<unknown>
}

const CHECKED = [0, 0, 0]
const LEASED = [2000, 2000, 0]
const SLOTS_PER_MIGRATION = 12
const UNREPLICATED_MS = 2000

const linger = () => sleep(100)

const membersOf = (localTtls: number[], onRedisDown: CacheOptions['onRedisDown'], routeOf: (at: number) => Route) =>
  localTtls.map((localTTL, at): Member => ({ route: routeOf(at), options: { localTTL, onRedisDown } }))

async function standalone(
  localTtls: number[],
  onRedisDown: CacheOptions['onRedisDown'],
  faults: (standalone: Standalone) => Stage['faults'],
): Promise<Stage> {
  const server = await startRedis()
  const routes = await Promise.all(
    localTtls.map(async () => ({ commands: await startProxy(server), subscription: await startProxy(server) })),
  )
  return {
    members: membersOf(localTtls, onRedisDown, (at) => ({
      url: routes[at]!.commands.url,
      subscriptionUrl: localTtls[at] ? routes[at]!.subscription.url : undefined,
    })),
    faults: faults({ server, admin: server.client({ retryStrategy: () => 50, maxRetriesPerRequest: null }), routes }),
    rounds: localTtls === LEASED ? 4 : 2,
    stop: () => Promise.all([server, ...routes.flatMap(Object.values)].map((each) => each.stop())),
  }
}

async function cluster(): Promise<Stage> {
  const servers = await startRedisCluster()
  async function migrateSlots(): Promise<void> {
    const keys: string[] = (await Promise.all(servers.nodes.map((node) => node.command('KEYS', '*')))).flat()
    const shared = keys.filter((key) => /:(clock|leases):/.test(key))
    const buckets = keys.filter((key) => !shared.includes(key)).sort(() => Math.random() - 0.5)
    for (const key of [...shared, ...buckets].slice(0, SLOTS_PER_MIGRATION)) {
      await servers.migrateSlot(await servers.slotOf(key), linger, linger)
    }
  }
  return {
    members: membersOf(LEASED, 'reject-writes', () => ({ cluster: servers.addresses })),
    faults: { 'slots migrate': migrateSlots },
    rounds: 8,
    stop: servers.stop,
  }
}

async function sentinel(): Promise<Stage> {
  const servers = await startRedisSentinel()
  async function failOver(): Promise<void> {
    await servers.stopReplication()
    await sleep(UNREPLICATED_MS)
    await servers.failover()
  }
  return {
    members: membersOf(LEASED, 'reject-writes', () => ({ sentinel: servers.options })),
    faults: { 'the master dies with its last invalidations': failOver },
    rounds: 1,
    stop: servers.stop,
  }
}

export const SCENARIOS: Record<string, () => Promise<Stage>> = {
  'reject-writes': () => standalone(CHECKED, 'reject-writes', faultsOf),
  continue: () => standalone(CHECKED, 'continue', faultsOf),
  leases: () => standalone(LEASED, 'reject-writes', leaseFaultsOf),
  cluster,
  sentinel,
}
