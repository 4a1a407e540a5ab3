import { startRedis } from '../support/redis'
import { run } from '../support/run'
import { startProxy } from '../support/tcp-proxy'

const twoOutages = (setUp: string) => `
  const { cacheEvents, closeCache, get, init } = require('freshgoose')
  ${setUp}
  async function main() {
    for (let outages = 0; outages < 2; outages++) {
      init({ redis: process.env.REDIS_URL, timeout: 50 })
      await get('key')
      await closeCache()
    }
  }
  main()`

test.each([
  ['one process warning when nobody listens', '', 1],
  ['no warning when somebody does', "cacheEvents.on('error', () => {})", 0],
])('errors of one code give %s', async (_name, setUp, warnings) => {
  const redis = await startRedis()
  const proxy = await startProxy(redis)
  proxy.refuse()
  try {
    const { stderr } = await run(process.execPath, ['--eval', twoOutages(setUp)], { env: { REDIS_URL: proxy.url } })
    expect(stderr.match(/\[REDIS_UNAVAILABLE\] FreshgooseWarning/g) ?? []).toHaveLength(warnings)
  } finally {
    await proxy.stop()
    await redis.stop()
  }
})
