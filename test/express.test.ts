import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { Readable } from 'node:stream'
import { createGzip } from 'node:zlib'
import express, { type RequestHandler } from 'express'
import { Cache } from 'freshgoose'
import { PATIENT } from './support/cached-mongo'
import { eventually } from './support/eventually'
import { connectMongo } from './support/mongo'
import { startRedis, type TestRedis } from './support/redis'
import { startProxy, type TcpProxy } from './support/tcp-proxy'

const FILE = readFileSync(__filename, 'utf8')
const CHUNK = 'x'.repeat(64 * 1024)

let redis: TestRedis
let proxy: TcpProxy
let cache: Cache
let server: Server | undefined
let clears: number
let errors: any[]

beforeAll(async () => {
  redis = await startRedis()
  proxy = await startProxy(redis)
  cache = await Cache.create({ redis: proxy.url, localTTL: 0, ...PATIENT })
  cache.cacheEvents.on('invalidation', ({ kind }) => kind === 'group' && clears++)
})
beforeEach(() => void ([clears, errors] = [0, []]))
afterEach(() => {
  proxy.resume()
  server?.close().closeAllConnections()
})
afterAll(async () => {
  await cache.close()
  await Promise.all([proxy.stop(), redis.stop()])
})

/** Serves one route. `sentBytes` is what the server has handed to the network so far. */
async function serve(...handlers: RequestHandler[]) {
  const app = express().all('/:team', ...handlers)
  app.use((error: any, _request: unknown, response: express.Response, _next: unknown) => {
    errors.push(error)
    if (!response.headersSent) response.status(500).send('Failed')
  })
  server = app.listen(0, '127.0.0.1')
  await once(server, 'listening')
  const sockets: { bytesWritten: number }[] = []
  server.on('connection', (socket) => sockets.push(socket))
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/red`
  return {
    post: () => fetch(url, { method: 'POST', redirect: 'manual' }),
    sentBytes: () => sockets.reduce((sum, socket) => sum + socket.bytesWritten, 0),
  }
}

const loginAs =
  (user: object): RequestHandler =>
  (request, _response, next) => (Object.assign(request, { user }), next())
const login = loginAs({ id: 'ada' })

/** As `compression` does: it sets a header at the first write, and diverts 'drain' listeners to its own stream. */
const gzip: RequestHandler = (_request, response: any, next) => {
  const [write, end, on] = [response.write, response.end, response.on].map((method) => method.bind(response))
  const stream = createGzip()
  stream.on('data', (data) => write(data) || stream.pause()).on('end', () => end())
  on('drain', () => stream.resume())
  let isStarted = false
  const started = () => {
    if (!isStarted) response.setHeader('Content-Encoding', 'gzip').removeHeader('Content-Length')
    isStarted = true
    return stream
  }
  response.write = (chunk: any) => started().write(chunk)
  response.end = (chunk: any) => (started().end(chunk), response)
  response.on = (name: string, listener: any) => (name === 'drain' ? stream.on(name, listener) : on(name, listener))
  next()
}

const RESPONSES: Record<string, [RequestHandler, number, string]> = {
  json: [(_request, response) => response.status(201).json({ ok: true }), 201, '{"ok":true}'],
  'a bare end': [(_request, response) => response.end('Done'), 200, 'Done'],
  'several writes': [(_request, response) => (response.write('a'), response.write('b'), response.end('c')), 200, 'abc'],
  'a file': [(_request, response) => response.sendFile(__filename, { dotfiles: 'allow' }), 200, FILE],
  'a long stream': [(_request, response) => Readable.from(Array(40).fill(CHUNK)).pipe(response), 200, CHUNK.repeat(40)],
}
const UNWRAPPED: typeof RESPONSES = {
  'no content': [(_request, response) => response.sendStatus(204), 204, ''],
  'a redirect': [(_request, response) => response.writeHead(303, { Location: '/' }).end(), 303, ''],
  'flushed headers': [(_request, response) => (response.flushHeaders(), response.end('Late')), 200, 'Late'],
}

describe.each<[string, () => RequestHandler[], typeof RESPONSES]>([
  ['alone', () => [cache.clearCacheByUserId], { ...RESPONSES, ...UNWRAPPED }],
  ['inside compression', () => [gzip, cache.clearCacheByUserId], RESPONSES],
  ['outside compression', () => [cache.clearCacheByUserId, gzip], RESPONSES],
  ['beside another of its kind', () => [cache.clearCacheByUserId, cache.clearCacheAfter(() => 'all')], RESPONSES],
])('the middleware %s', (_place, middleware, responses) => {
  test.each(Object.entries(responses))('sends nothing of %s until Redis has answered', async (_name, expected) => {
    const [handler, status, body] = expected
    const { post, sentBytes } = await serve(login, ...middleware(), handler)
    proxy.pause('replies')
    const responding = post()
    await eventually(() => proxy.isHolding('replies'))
    expect(sentBytes()).toBe(0)

    proxy.resume()
    const response = await responding
    expect([response.status, (await response.text()) === body, errors]).toEqual([status, true, []])
  })
})

test('the next request sees what another program wrote, and other users keep their entries', async () => {
  const [own, other] = await Promise.all([connectMongo(), connectMongo()])
  const Note = own.mongoose.plugin(cache.plugin).model('Note', new own.mongoose.Schema({}, { autoCreate: false }))
  const notes = other.connection.getClient().db(own.connection.name).collection('notes')
  const counts = () => Promise.all(['ada', 'bob', 'red'].map((key) => Note.countDocuments().cache({ key })))
  const byTeam = cache.clearCacheAfter((request) => [request.params.team])
  const { post } = await serve(
    loginAs({ _id: 'ada' }),
    cache.clearCacheByUserId,
    byTeam,
    async (_request, response) => {
      response.json(await notes.insertOne({}))
    },
  )
  try {
    expect(await counts()).toEqual([0, 0, 0])
    await post()
    expect(await counts()).toEqual([1, 0, 1])
  } finally {
    await Promise.all([own.close(), other.close()])
  }
})

test('a stream clears again before its end, for what the handler wrote meanwhile', async () => {
  let finish!: () => void
  const { post, sentBytes } = await serve(login, cache.clearCacheByUserId, (_request, response) => {
    response.write('Working')
    finish = () => response.end('Done')
  })
  const response = await post()
  const before = sentBytes()
  proxy.pause('replies')
  finish()
  await eventually(() => proxy.isHolding('replies'))
  expect(sentBytes()).toBe(before)
  proxy.resume()
  expect([await response.text(), clears]).toEqual(['WorkingDone', 2])
})

test.each<[string, RequestHandler, number]>([
  ['a status of 400', (_request, response) => response.sendStatus(400), 400],
  ['a status given to writeHead', (_request, response) => response.writeHead(409).end(), 409],
  ['a rejected handler', () => Promise.reject(new Error('No')), 500],
  ['no handler', (_request, _response, next) => next(), 404],
])('%s clears nothing', async (_name, handler, status) => {
  const { post } = await serve(login, cache.clearCacheByUserId, handler)
  expect([(await post()).status, clears]).toEqual([status, 0])
})

test('a held response counts as sent, and what follows cannot change it', async () => {
  let seen: boolean[] = []
  const { post } = await serve(login, cache.clearCacheByUserId, (_request, response, next) => {
    response.status(201).end('First')
    seen = [response.headersSent, response.writableEnded]
    response.status(500).set('X-Late', 'yes').end('Second')
    next()
  })
  const response = await post()
  expect([response.status, response.headers.get('X-Late'), await response.text()]).toEqual([201, null, 'First'])
  expect(seen).toEqual([true, true])
})

test('a response keeps the length that Node works out', async () => {
  const { post } = await serve(login, cache.clearCacheByUserId, (_request, response) => response.end('Done'))
  expect((await post()).headers.get('Content-Length')).toBe('4')
})

test.each<[string, RequestHandler[]]>([
  ['logs out', [login]],
  ['logs in', []],
])('the user is found when the handler %s', async (_name, before) => {
  const { post } = await serve(...before, cache.clearCacheByUserId, (request: any, response) => {
    request.user = request.user ? undefined : { id: 7 }
    response.end()
  })
  expect([(await post()).status, clears]).toEqual([200, 1])
})

describe('with no user', () => {
  test('the error handler answers, and is told the fix', async () => {
    const { post } = await serve(cache.clearCacheByUserId, RESPONSES.json![0])
    const response = await post()
    expect([response.status, await response.text()]).toEqual([500, 'Failed'])
    expect(response.headers.get('Content-Type')).toMatch('text/html')
    expect(errors).toMatchObject([{ code: 'INVALID_KEY', message: expect.stringContaining('require a login') }])
  })

  test('a stream is broken off', async () => {
    const { post } = await serve(cache.clearCacheByUserId, RESPONSES['several writes']![0])
    await expect(post()).rejects.toThrow('fetch failed')
    expect(errors).toMatchObject([{ code: 'INVALID_KEY' }])
  })

  test('a refusal goes out as it is', async () => {
    const { post } = await serve(cache.clearCacheByUserId, (_request, response) => response.sendStatus(401))
    expect([(await post()).status, errors]).toEqual([401, []])
  })
})

test('the response goes out although Redis does not answer', async () => {
  const impatient = await Cache.create({ redis: proxy.url, timeout: 50 })
  const { post } = await serve(login, impatient.clearCacheByUserId, RESPONSES.json![0])
  proxy.pause()
  expect((await post()).status).toBe(201)
  proxy.resume()
  await impatient.close()
})

test('clearCacheAfter needs a function', () => {
  expect(() => cache.clearCacheAfter('users' as any)).toThrow("clearCacheAfter's argument must be a function")
})
