import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { Agent, get, type IncomingMessage } from 'node:http'
import { text } from 'node:stream/consumers'
import { quantile } from 'simple-statistics'
import { isMongodEmulated } from '../../scripts/servers/mongod-binary.cjs'
import { startRedisServer } from '../../scripts/servers/redis-server.cjs'
import { startExampleApp } from '../../test/support/example-app'
import type { Context, Workload } from '../harness/suite'
import { repeat } from './timing'

export const CLIENTS = 4
export const REQUESTS = 500
const WARM_UP_REQUESTS = 100

export type Page = 'feed' | 'post'

const agent = new Agent({ keepAlive: true })
const runs = new Map<string, Promise<number[]>>()
let blog: Promise<Record<Page, string>> | undefined

async function request(url: string, useCache: boolean) {
  const sent = get(url, { agent, headers: { 'X-Use-Cache': useCache ? 'on' : 'off' } })
  const [response] = (await once(sent, 'response')) as [IncomingMessage]
  return { outcome: response.headers['x-cache'], body: await text(response) }
}

/** The blog and its Redis end with this process. */
async function startBlog({ mongoose }: Context): Promise<Record<Page, string>> {
  const redis = await startRedisServer()
  // This process is killed rather than stopped, and Redis writes nothing there.
  rmSync(redis.folder, { recursive: true })
  const { host, port, name } = mongoose.connection
  const { url } = await startExampleApp({ MONGO_URL: `mongodb://${host}:${port}/${name}`, REDIS_URL: redis.url })
  const feed = `${url}/api/feed`
  const [newest] = JSON.parse((await request(feed, false)).body).posts
  return { feed, post: `${url}/api/posts/${newest._id}` }
}

async function measure(url: string, useCache: boolean): Promise<number[]> {
  const { body: truth } = await request(url, false)
  await repeat(WARM_UP_REQUESTS, CLIENTS, () => request(url, useCache))
  const times: number[] = []
  let hits = 0
  await repeat(REQUESTS, CLIENTS, async () => {
    const start = performance.now()
    const { outcome, body } = await request(url, useCache)
    times.push(performance.now() - start)
    if (body !== truth) throw new Error("A response differs from MongoDB's answer.")
    if (outcome === 'hit') hits++
  })
  // An entry may reach its ttl meanwhile, which counts in the times.
  if (useCache ? hits < 0.9 * REQUESTS : hits > 0) throw new Error(`${hits} of ${REQUESTS} requests were hits.`)
  return times
}

/** A quantile of the response times in milliseconds. All quantiles of a page come from the same requests. */
export const responseTime =
  (page: Page, useCache: boolean, share: number): Workload =>
  async (context) => {
    const urls = await (blog ??= startBlog(context))
    const note = !useCache && (await isMongodEmulated()) ? 'emulated MongoDB' : undefined
    const key = `${page} ${useCache}`
    return async () => {
      if (!runs.has(key)) runs.set(key, measure(urls[page], useCache))
      return { value: quantile(await runs.get(key)!, share), note }
    }
  }
