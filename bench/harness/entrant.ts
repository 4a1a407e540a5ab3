import { join } from 'node:path'
import { startRedisServer } from '../../scripts/servers/redis-server.cjs'
import { startChild } from '../../test/support/child'
import { startProxy } from '../../test/support/tcp-proxy'
import type { ContenderName } from '../contenders'
import type { Row, Sample, Scenario } from './suite'
import type { ScenarioAddress } from './worker'

const STEP_TIMEOUT_MS = 120_000

export type Entrant = Awaited<ReturnType<typeof startEntrant>>

/** A contender in a scenario: its own process and its own Redis, so that no other's keys or patches touch it. */
export async function startEntrant(
  name: ContenderName,
  scenario: Scenario,
  address: ScenarioAddress,
  mongoUrl?: string,
) {
  const child = await startChild(join(__dirname, 'worker.ts'), { execArgv: ['--expose-gc'] })
  const redis = await startRedisServer()
  const proxy = scenario.redisDelayMs === undefined ? undefined : await startProxy(redis)
  proxy?.delay(scenario.redisDelayMs!)

  function call<Result>(step: string, ...args: unknown[]) {
    const timer = setTimeout(child.kill, STEP_TIMEOUT_MS)
    return child.call<Result>(step, ...args).finally(() => clearTimeout(timer))
  }

  const { host, port, url } = proxy ?? redis
  const ready = call('setUp', address, name, { host, port, url }, mongoUrl)
  // A contender that cannot start fails each of its rows, and the others carry on.
  await ready.catch(() => {})

  return {
    name,

    prepare: (row: Row) => ready.then(() => call('prepare', row.name)),

    async sample(row: Row, durationMs: number): Promise<Sample> {
      if (!row.countsRoundTrips) return call('sample', durationMs)
      proxy!.roundTrips = 0
      const operations = await call<Sample>('sample', durationMs)
      return { ...operations, value: proxy!.roundTrips / operations.value }
    },

    async stop() {
      await child.kill()
      await proxy?.stop()
      await redis.stop()
    },
  }
}
