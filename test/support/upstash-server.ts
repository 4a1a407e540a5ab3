import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { Redis as UpstashRedis, type RedisConfigNodejs } from '@upstash/redis'
// Version 5 speaks RESP2, whose flat replies are the ones that Upstash returns.
import { Redis } from 'ioredis5'

type Command = [name: string, ...args: unknown[]]
type Outcome = [error: Error | null, result: unknown]

const MAX_REQUEST_BYTES = 10 * 1024 * 1024

const toArgument = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value))

function encode(reply: unknown, encoding: 'base64' | 'utf8'): unknown {
  if (Array.isArray(reply)) return reply.map((item) => encode(item, encoding))
  if (!Buffer.isBuffer(reply)) return reply
  return reply.toString() === 'OK' ? 'OK' : reply.toString(encoding)
}

async function execute(redis: Redis, commands: Command[], atomic: boolean): Promise<Outcome[]> {
  const batch = atomic ? redis.multi() : redis.pipeline()
  // ioredis reshapes some replies, such as HGETALL's, but recognises only lower-case names.
  for (const [name, ...args] of commands) batch.callBuffer(name.toUpperCase(), ...args.map(toArgument))
  return (await batch.exec()) ?? []
}

export type TestUpstash = Awaited<ReturnType<typeof startUpstashServer>>

/** Upstash's REST protocol, without subscriptions, in front of a real Redis or a proxy to one. */
export async function startUpstashServer(target: { host: string; port: number }) {
  const token = randomUUID()
  const redis = new Redis({ host: target.host, port: target.port, maxRetriesPerRequest: 0, retryStrategy: () => 20 })
  redis.on('error', () => {})

  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    upstash.requests++
    const body = await text(request)
    if (request.headers.authorization !== `Bearer ${token}`) return [401, { error: 'Unauthorized' }]
    if (Buffer.byteLength(body) > MAX_REQUEST_BYTES) return [400, { error: 'ERR max request size exceeded' }]

    const atomic = request.url === '/multi-exec'
    const isBatch = atomic || request.url === '/pipeline'
    const encoding = request.headers['upstash-encoding'] === 'base64' ? 'base64' : 'utf8'
    const outcomes = await execute(redis, isBatch ? JSON.parse(body) : [JSON.parse(body)], atomic)
    const replies = outcomes.map(([error, result]) =>
      error ? { error: error.message } : { result: encode(result, encoding) },
    )
    return isBatch ? [200, replies] : [replies[0]?.error ? 400 : 200, replies[0]]
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request).catch((error) => [400, { error: error.message }] as const)
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  const upstash = {
    url,
    token,
    /** HTTP requests so far. Assignable. */
    requests: 0,

    /** The real `@upstash/redis` client, pointed at this server. */
    client: (options: Partial<RedisConfigNodejs> = {}) => new UpstashRedis({ url, token, ...options }),

    async stop(): Promise<void> {
      redis.disconnect()
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
  return upstash
}
