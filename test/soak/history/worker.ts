// One process of the application under test. It keeps reading and writing, and records what it saw.
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { Cache, type CacheOptions } from 'freshgoose'
import { Cluster, Redis } from 'ioredis'
import mongoose, { mongo } from 'mongoose'
import { type Counts, countLookup, noCounts } from './counts'
import { instant, type Observation, type Write } from './history'
import { type Reading, workloadOf, type Writing } from './workload'

/** Each reader keeps to one query, so that a slow miss holds up no other. */
const READERS_PER_QUERY = 3
const WRITERS = 3
const PAUSE_BETWEEN_WRITES_MS = 100
/** Readers slow down when ahead of the writers: a million hits between a handful of writes would prove little. */
const PAUSE_BETWEEN_READS_MS = { usual: 5, ahead: 200 }
const REFUSALS = ['WRITE_REJECTED', 'WRITE_UNCONFIRMED']
const WRITE_COMMANDS = ['insert', 'update', 'findAndModify']

export type Route =
  { url: string; subscriptionUrl?: string } | { cluster: { host: string; port: number }[] } | { sentinel: object }

export interface Report {
  writes: Write[]
  observations: Observation[]
  counts: Counts
  errors: string[]
}

const emptyReport = (): Report => ({
  writes: [],
  observations: [],
  counts: noCounts(),
  errors: [],
})
const pick = <T>(choices: T[]): T => choices[randomInt(choices.length)]!
const quiet = <T extends Redis | Cluster>(client: T): T => client.on('error', () => {}) as T

let report = emptyReport()
let workload: ReturnType<typeof workloadOf>
let cache: Cache
let rejectsWrites = false
let isDown = false
let awaitingReplay: Omit<Write, 'announcedAt'>[] = []
let readsPerWrite = 0
let readsAhead = 0
let round: Promise<void> | undefined
let writing: Promise<unknown> | undefined
let shouldWrite = false

function redisOn(route: Route): CacheOptions['redis'] {
  if ('cluster' in route) return quiet(new Cluster(route.cluster))
  if ('sentinel' in route) return route.sentinel
  if (!route.subscriptionUrl) return route.url
  // The subscription goes by a route of its own, so that it alone can be cut off.
  const duplicate = () => new Redis(route.subscriptionUrl!)
  return Object.assign(quiet(new Redis(route.url)), { duplicate })
}

function recordError(error: any): void {
  if (REFUSALS.includes(error.code)) report.counts.refusals++
  else report.errors.push(error.stack)
}

function nextRound(): Promise<void> {
  const pauseMs = readsAhead > 0 ? PAUSE_BETWEEN_READS_MS.ahead : PAUSE_BETWEEN_READS_MS.usual
  return (round ??= sleep(randomInt(2 * pauseMs)).then(() => (round = undefined)))
}

async function keepReading({ read }: Reading): Promise<never> {
  for (;;) {
    const beganAt = instant()
    try {
      for (const [register, version] of await read(true)) {
        report.observations.push([register, beganAt, version])
      }
      report.counts.reads++
    } catch (error) {
      recordError(error)
    }
    readsAhead++
    await nextRound()
  }
}

async function writeOnce({ kind, write }: Writing): Promise<void> {
  const written = await write(instant())
  const acknowledgedAt = instant()
  // A clear never rejects, so even under 'reject-writes' it may have been left to the replay.
  const mayBeOwed = isDown && (kind === 'clear' || !rejectsWrites)
  for (const each of written) {
    if (mayBeOwed) awaitingReplay.push({ ...each, acknowledgedAt })
    else report.writes.push({ ...each, acknowledgedAt, announcedAt: acknowledgedAt })
  }
  report.counts.writes++
  readsAhead -= readsPerWrite
}

async function keepWriting(): Promise<void> {
  while (shouldWrite) {
    await writeOnce(pick(workload.writings)).catch(recordError)
    await sleep(randomInt(2 * PAUSE_BETWEEN_WRITES_MS))
  }
}

export async function start(mongoUrl: string, route: Route, options: CacheOptions, pace: number): Promise<void> {
  readsPerWrite = pace
  rejectsWrites = options.onRedisDown === 'reject-writes'
  cache = await Cache.create({ ...options, redis: redisOn(route) })
  isDown = cache.cacheStats().errors > 0
  cache.cacheEvents
    .on('hit', (source) => countLookup(report.counts, source, true))
    .on('miss', (source) => countLookup(report.counts, source, false))
    .on('bypass', (source) => countLookup(report.counts, source, false))
    .on('error', ({ code }) => (isDown ||= code === 'REDIS_UNAVAILABLE'))
    .on('recovery', () => {
      const announcedAt = instant()
      report.writes.push(...awaitingReplay.map((write) => ({ ...write, announcedAt })))
      awaitingReplay = []
      isDown = false
    })
  await mongoose.connect(mongoUrl, { autoCreate: false, autoIndex: false, monitorCommands: true, maxPoolSize: 8 })
  workload = workloadOf(cache, mongoose, (await mongo.MongoClient.connect(mongoUrl, { maxPoolSize: 4 })).db())
  for (let reader = 0; reader < READERS_PER_QUERY; reader++) workload.readings.forEach(keepReading)
  resumeWrites()
}

export function resumeWrites(): void {
  shouldWrite = true
  writing ??= Promise.all(Array.from({ length: WRITERS }, keepWriting))
}

export async function pauseWrites(): Promise<void> {
  shouldWrite = false
  await writing
  writing = undefined
}

export function takeReport(): Report {
  const taken = report
  report = emptyReport()
  return taken
}

export async function untilRecovered(): Promise<void> {
  // events.once() would reject on the cache's 'error' events.
  while (isDown) await once(cache.cacheEvents as any, 'recovery').catch(() => {})
}

/** Dies once MongoDB has made a write, before Redis hears of it. */
export async function dieInMidWrite(): Promise<void> {
  await untilRecovered()
  mongoose.connection.getClient().on('commandSucceeded', ({ commandName }) => {
    if (WRITE_COMMANDS.includes(commandName)) process.kill(process.pid, 'SIGKILL')
  })
  await writeOnce(pick(workload.writings.filter(({ kind }) => kind === 'query')))
}

/** With all writers paused: the cached reads that differ from MongoDB's answer. */
export async function differences(): Promise<string[]> {
  const guarded = workload.readings.filter(({ isGuarded }) => isGuarded)
  const pairs = await Promise.all(guarded.map(({ read }) => Promise.all([read(true), read(false)])))
  return pairs
    .filter(([cached, actual]) => !isDeepStrictEqual(cached, actual))
    .map(([cached, actual]) => `After a killed writer, read ${cached} where MongoDB has ${actual}.`)
}

const RealDate = Date

export function skewClock(byMs: number): void {
  const now = () => RealDate.now() + byMs
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args) => Reflect.construct(target, args.length > 0 ? args : [now()]),
    get: (target, name) => (name === 'now' ? now : Reflect.get(target, name)),
  })
}
