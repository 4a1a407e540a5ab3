import { join } from 'node:path'
import type { Cache, CacheOptions } from 'freshgoose'
import { startChild, type Child } from './child'
import { eventually } from './eventually'
import type { TestRedis } from './redis'

type CleanUp = () => unknown

/** Gives a function that registers work for the end of the present test. The latest runs first. */
export function useCleanUp(): (cleanUp: CleanUp) => void {
  const cleanUps: CleanUp[] = []
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp()
  })
  return (cleanUp) => void cleanUps.push(cleanUp)
}

/** A real second process with the built package. With a MongoDB it reads `items`, of `{ _id: number, name }`. */
export async function startMember(options: CacheOptions, mongoUrl?: string): Promise<Child> {
  const member = await startChild(join(__dirname, 'fleet-member.cjs'))
  await member.call('open', { timeout: 10_000, ...options }, mongoUrl)
  return member
}

/** Where the read's hit came from; undefined if it was no hit. */
export async function tierOf({ cacheEvents }: Cache, read: () => unknown): Promise<string | undefined> {
  let tier: string | undefined
  const onHit = (event: { tier: string }) => (tier = event.tier)
  cacheEvents.on('hit', onHit)
  try {
    await read()
  } finally {
    cacheEvents.off('hit', onHit)
  }
  return tier
}

export function untilLocal(cache: Cache, read: () => unknown): Promise<unknown> {
  return eventually(async () => (await tierOf(cache, read)) === 'local', { intervalMs: 2 })
}

/** A client that lists, in `calls`, the arguments of each script that it sends. */
export function recordingClient(redis: TestRedis) {
  const client = redis.client()
  const calls: string[][] = []
  const { sendCommand } = client
  client.sendCommand = function (command, stream) {
    if (command.name === 'evalsha') calls.push(command.args.map(String))
    return sendCommand.call(this, command, stream)
  }
  return {
    client,
    calls,
    /** How many of the calls had this step. */
    count: (step: string) => calls.filter((args) => args.includes(step)).length,
  }
}
