import { Cluster, type ClusterOptions } from 'ioredis'
import { eventually } from './eventually'
import { startRedis, type TestRedis } from './redis'

const SLOTS = 16_384
const MASTERS = 3

const firstSlotOf = (index: number) => Math.floor((SLOTS * index) / MASTERS)
const idOf = (node: TestRedis): Promise<string> => node.command('CLUSTER', 'MYID')

async function formCluster(nodes: TestRedis[]) {
  for (const [index, node] of nodes.entries()) {
    await node.command('CLUSTER', 'ADDSLOTSRANGE', firstSlotOf(index), firstSlotOf(index + 1) - 1)
    // Distinct from the start, or the nodes' own tie-breaking could undo an early slot migration.
    await node.command('CLUSTER', 'SET-CONFIG-EPOCH', index + 1)
    for (const other of nodes.slice(0, index)) await node.command('CLUSTER', 'MEET', other.host, other.port)
  }
  for (const node of nodes) {
    await eventually(async () => (await node.command('CLUSTER', 'INFO')).includes('cluster_state:ok'))
  }
}

export type TestCluster = Awaited<ReturnType<typeof startRedisCluster>>

/** A Redis Cluster of three masters. */
export async function startRedisCluster({ args = [] as string[] } = {}) {
  const start = () => startRedis({ args: ['--cluster-enabled', 'yes', ...args] })
  const nodes = await Promise.all(Array.from({ length: MASTERS }, start))
  await formCluster(nodes)

  const addresses = nodes.map(({ host, port }) => ({ host, port }))
  const clients: Cluster[] = []
  const movedSlots = new Map<number, TestRedis>()

  const slotOf = async (key: string): Promise<number> => nodes[0]!.command('CLUSTER', 'KEYSLOT', key)
  const ownerOf = (slot: number) => movedSlots.get(slot) ?? nodes.findLast((_, index) => firstSlotOf(index) <= slot)!

  return {
    nodes,
    addresses,
    slotOf,
    ownerOf,

    /** A new ioredis Cluster client, closed by `stop`. */
    client(options: ClusterOptions = {}): Cluster {
      const client = new Cluster(addresses, options as any).on('error', () => {})
      clients.push(client)
      return client
    },

    /**
     * Moves a slot to the next master, key by key. `midway` runs after each key, while clients get ASK redirects, and
     * `atStart` before the first.
     */
    async migrateSlot(slot: number, midway?: () => unknown, atStart?: () => unknown): Promise<void> {
      const source = ownerOf(slot)
      const target = nodes[(nodes.indexOf(source) + 1) % MASTERS]!
      const targetId = await idOf(target)

      await target.command('CLUSTER', 'SETSLOT', slot, 'IMPORTING', await idOf(source))
      await source.command('CLUSTER', 'SETSLOT', slot, 'MIGRATING', targetId)
      await atStart?.()
      for (;;) {
        const [key] = await source.command('CLUSTER', 'GETKEYSINSLOT', slot, 1)
        if (key === undefined) break
        await source.command('MIGRATE', target.host, target.port, key, 0, 5000, 'REPLACE')
        await midway?.()
      }
      for (const node of new Set([target, source, ...nodes])) {
        await node.command('CLUSTER', 'SETSLOT', slot, 'NODE', targetId)
      }
      movedSlots.set(slot, target)
    },

    async stop(): Promise<void> {
      for (const client of clients) client.disconnect()
      await Promise.all(nodes.map((node) => node.stop()))
    },
  }
}
