import { crc32 } from 'node:zlib'
import fc from 'fast-check'
import type { Cache } from 'freshgoose'
import type { Redis } from 'ioredis'
import { anyValue, expectIdentical } from '../support/sample-values'
import { unique, useServers } from '../support/stores'

const servers = useServers()
let cache: Cache
let redis: Redis
beforeAll(async () => {
  redis = servers.redis.client()
  // Keeps no copies, so that every read decodes what Redis holds.
  cache = await servers.open({ prefix: 'app', maxMemoryBytes: 1 })
})
afterEach(() => expect(cache.cacheStats().errors).toBe(0))

/** A stored value, with its hash and the field that holds its text. */
async function store(value: unknown) {
  const key = unique()
  await cache.set(key, value)
  const hash = `app:value:${key}`
  const field = (await redis.hkeys(hash)).find((name) => name.startsWith('d'))!
  return { key, hash, field, text: (await redis.hgetBuffer(hash, field))! }
}

async function expectMissThenRepair(key: string) {
  expect(await cache.get(key)).toBeUndefined()
  expect(await cache.getOrRefresh({ key, cacheRefreshHandler: () => 'reloaded' })).toBe('reloaded')
  expect(await cache.get(key)).toBe('reloaded')
}

type Damage = (text: Buffer, at: number, to: number, noise: Buffer) => Buffer
const DAMAGE: Record<string, Damage> = {
  'a flipped bit': (text, at, to) =>
    Buffer.from(text.map((byte, index) => (index === at ? byte ^ (1 << (to % 8)) : byte))),
  'overwritten bytes': (text, at, _to, noise) =>
    Buffer.concat([text.subarray(0, at), noise, text.subarray(at + noise.length)]),
  'inserted bytes': (text, at, _to, noise) => Buffer.concat([text.subarray(0, at), noise, text.subarray(at)]),
  'a lost middle': (text, at, to) => Buffer.concat([text.subarray(0, at), text.subarray(Math.max(at, to) + 1)]),
  'a lost end': (text, at) => text.subarray(0, at),
  'two bytes swapped': (text, at, to) =>
    Buffer.from(text.map((byte, index) => (index === at ? text[to]! : index === to ? text[at]! : byte))),
  'nothing but noise': (_text, _at, _to, noise) => noise,
  'another format version': (text, at) => Buffer.concat([Buffer.from(`v${at + 2}`), text.subarray(2)]),
}

test.each(Object.entries(DAMAGE))('an entry with %s is a miss, and the next load repairs it', async (_name, damage) => {
  const cases = fc.tuple(anyValue, fc.nat(), fc.nat(), fc.uint8Array({ minLength: 1, maxLength: 6 }))
  const check = async ([value, at, to, noise]: [unknown, number, number, Uint8Array]) => {
    const { key, hash, field, text } = await store(value)
    const damaged = damage(text, at % text.length, to % text.length, Buffer.from(noise))
    await redis.hset(hash, field, damaged)
    // Some damage leaves the text as it was.
    if (damaged.toString() === text.toString()) expectIdentical(await cache.get(key), value)
    else await expectMissThenRepair(key)
  }
  await Promise.all(fc.sample(cases, { seed: 9, numRuns: 250 }).map(check))
})

test("an entry swapped with another's is a miss, and so is a whole hash under another key", async () => {
  const [first, second, third, fourth] = await Promise.all([store(1), store(2), store(3), store(4)])
  await redis.hset(first.hash, first.field, second.text)
  await redis.hset(second.hash, second.field, first.text)
  await redis.rename(third.hash, fourth.hash)
  for (const { key } of [first, second, third, fourth]) await expectMissThenRepair(key)
})

test.each(['', 'null', '{}', '[]'])('a right checksum over a body that is no entry is a miss: %j', async (body) => {
  const { key, hash, field } = await store(1)
  const checksum = crc32(body, crc32(field.slice(1))).toString(16)
  await redis.hset(hash, field, `v1:${checksum.padStart(8, '0')}:${body}`)
  await expectMissThenRepair(key)
})

test('garbage in any other field of the hash gives the value or a miss', async () => {
  const garbage = fc.oneof(fc.string(), fc.stringMatching(/^[0-9 e.-]{0,40}$/), fc.uint8Array().map(Buffer.from))
  const check = async ([at, content]: [number, string | Buffer]) => {
    const { key, hash, field } = await store('stored')
    const fields = [...(await redis.hkeys(hash)), 'l', 'y', `c${field.slice(1)}`].filter((name) => name !== field)
    await redis.hset(hash, fields[at % fields.length]!, content)
    expect(['stored', undefined]).toContain(await cache.get(key))
    expect(['stored', 'reloaded']).toContain(await cache.getOrRefresh({ key, cacheRefreshHandler: () => 'reloaded' }))
  }
  await Promise.all(fc.sample(fc.tuple(fc.nat(), garbage), { seed: 9, numRuns: 300 }).map(check))
})
