import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { cacheEvents, closeCache, init } from 'freshgoose'
import mongoose from 'mongoose'
import { app } from './app'
import { buildFeed } from './feed'
import { seed } from './seed'
import { tour } from './tour'

const { MONGO_URL, PORT = '3000', REDIS_TIMEOUT } = process.env

async function listen() {
  if (!/^\d+$/.test(PORT) || Number(PORT) > 65535) throw new Error('PORT must be a number from 0 to 65535.')
  const server = app.listen(Number(PORT), '127.0.0.1')
  await once(server, 'listening').catch((error) => {
    throw error.code === 'EADDRINUSE' ? new Error(`Port ${PORT} is in use. Try: PORT=0 npm start`) : error
  })
  return server
}

async function serve() {
  if (!MONGO_URL) throw new Error('Set MONGO_URL, or use npm start, which brings its own MongoDB.')
  // Uses REDIS_URL, or this process's memory if that is not set.
  init({ prefix: 'example', timeout: REDIS_TIMEOUT })
  cacheEvents.on('error', (error) => console.warn(error.message))
  await mongoose.connect(MONGO_URL)

  await seed()
  await buildFeed(true)
  await tour()

  const server = await listen()
  console.log(`\nThe blog is at http://127.0.0.1:${(server.address() as AddressInfo).port} (Ctrl-C stops it)`)
  await new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve))
  await once(server.close(), 'close')
}

serve()
  .catch((error: Error) => {
    console.error(error.message)
    process.exitCode = 1
  })
  // Mongoose closes first, so that the cache hears of every write.
  .finally(() => mongoose.disconnect().finally(closeCache))
