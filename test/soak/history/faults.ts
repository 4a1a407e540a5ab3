import { randomBytes, randomInt } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Redis } from 'ioredis'
import type { TestRedis } from '../../support/redis'
import { configure, FULL, lapseMarks, REFUSING_WRITES } from '../../support/redis-faults'
import type { TcpProxy } from '../../support/tcp-proxy'
import type { Fleet } from './fleet'

/** The processes' deadline for Redis. A fault lasts longer, so that it is noticed. */
export const TIMEOUT_MS = 1000
const FAULT_MS = 1500
const MINUTE_MS = 60_000

/** Resolves once the fault is over. */
export type Fault = (fleet: Fleet) => Promise<void>

export interface Standalone {
  server: TestRedis
  admin: Redis
  /** Each process's way to Redis, for commands and for its subscription. */
  routes: { commands: TcpProxy; subscription: TcpProxy }[]
}

async function repeatDuringFault(everyMs: number, act: () => Promise<unknown>): Promise<void> {
  for (const until = performance.now() + FAULT_MS; performance.now() < until; await sleep(everyMs)) await act()
}

async function lasting(begin: () => unknown, end: () => unknown): Promise<void> {
  await begin()
  await sleep(FAULT_MS)
  await end()
}

async function whileConfigured(admin: Redis, settings: Record<string, string | number>, work = () => sleep(FAULT_MS)) {
  const restore = await configure(admin, settings)
  await work()
  await restore()
}

async function damageSomeKey(admin: Redis): Promise<unknown> {
  const key = await admin.randomkey()
  if (!key) return
  const garbage = Buffer.concat([Buffer.from('?'), randomBytes(12)])
  const type = await admin.type(key)
  if (randomInt(3) === 0) return admin.set(key, garbage)
  if (type === 'zset') return admin.zadd(key, ['+inf', '-inf', -5, 0, 7, 1e9][randomInt(6)]!, garbage)
  for (const [field, text] of Object.entries(type === 'hash' ? await admin.hgetall(key) : {})) {
    // An entry stays well formed, with its versions turned into 1.
    if (text.startsWith('v1:')) await admin.hset(key, field, text.replace(/\b\d{9,}\b(?=[,\]])/g, '1'))
    else if (randomInt(4) === 0) await admin.hset(key, field, garbage)
  }
}

export function faultsOf({ server, admin, routes }: Standalone) {
  return {
    async 'writer killed between MongoDB and Redis'(fleet) {
      const index = fleet.victim()
      const victim = fleet.workers[index]!
      const survivors = fleet.workers.filter((worker) => worker !== victim)
      const compare = async () => fleet.errors.push(...(await fleet.all<string[]>('differences', survivors)).flat())
      await fleet.all('pauseWrites')
      await fleet.all('untilRecovered')
      await fleet.collect()
      await victim.call('dieInMidWrite').catch(() => {})
      await victim.kill()
      // A lease holder may answer from before an unacknowledged write until its lease ends.
      await sleep(300)
      await compare()
      await lapseMarks(admin)
      await compare()
      await Promise.all([fleet.all('resumeWrites', survivors), fleet.launch(index)])
    },

    'writes outlast their marks': () => repeatDuringFault(2, () => lapseMarks(admin)),

    'Redis killed': () =>
      lasting(
        () => server.kill(),
        () => server.restart(),
      ),

    'Redis frozen': () =>
      lasting(
        () => server.freeze(),
        () => server.thaw(),
      ),

    'Redis flushed': () => repeatDuringFault(400, () => admin.flushall()),

    'Redis restarted from an older snapshot': () =>
      lasting(
        () => server.snapshot(),
        () => server.restartFromSnapshot(),
      ),

    'Redis full under noeviction': () => whileConfigured(admin, FULL),

    async 'Redis evicting under allkeys-lru'() {
      const usedBytes = Number(/used_memory:(\d+)/.exec(await admin.info('memory'))![1])
      const fill = () => admin.set(`filler:${randomInt(1e9)}`, randomBytes(30_000), 'PX', FAULT_MS).catch(() => {})
      const settings = { 'maxmemory-policy': 'allkeys-lru', maxmemory: usedBytes + 100_000 }
      await whileConfigured(admin, settings, () => repeatDuringFault(20, fill))
    },

    'Redis refusing writes': () => whileConfigured(admin, REFUSING_WRITES),

    'replies lost and commands repeated': (fleet) =>
      repeatDuringFault(200, async () => {
        const { commands } = routes[fleet.victim()]!
        commands.dropReplies()
        await sleep(100)
        commands.cut()
        commands.dropReplies(false)
      }),

    'one process loses Redis'(fleet) {
      const { commands } = routes[fleet.victim()]!
      return lasting(
        () => (commands.refuse(), commands.cut()),
        () => commands.refuse(false),
      )
    },

    'commands arrive late'(fleet) {
      const { commands } = routes[fleet.victim()]!
      return lasting(
        () => commands.pause('requests'),
        () => commands.resume(),
      )
    },

    // A key may change its type between two of these commands.
    'garbage in our keys': () => repeatDuringFault(30, () => damageSomeKey(admin).catch(() => {})),

    'application clocks minutes apart': (fleet) =>
      repeatDuringFault(500, () =>
        Promise.all(fleet.workers.map((worker) => worker.call('skewClock', randomInt(-90, 90) * MINUTE_MS))),
      ),
  } satisfies Record<string, Fault>
}

export function leaseFaultsOf(standalone: Standalone): Record<string, Fault> {
  const { admin, routes } = standalone
  const faults = faultsOf(standalone)
  return {
    'holder frozen'(fleet) {
      const holder = fleet.workers[fleet.victim()]!
      return lasting(holder.freeze, holder.thaw)
    },

    'holder killed': faults['writer killed between MongoDB and Redis'],

    'subscription silent'(fleet) {
      const { subscription } = routes[fleet.victim()]!
      return lasting(
        () => subscription.pause(),
        () => subscription.resume(),
      )
    },

    'subscriptions closed': () => repeatDuringFault(300, () => admin.client('KILL', 'TYPE', 'PUBSUB')),

    'Redis flushed': faults['Redis flushed'],
  }
}
