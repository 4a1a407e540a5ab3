// Compares cached reads with MongoDB's own answers over a long run of random writes. Needs the built package.
// Usage: tsx test/soak/differential.ts [--operations 100000] [--seed 1]
import { randomInt } from 'node:crypto'
import { parseArgs } from 'node:util'
import { runDifferential, type Report } from '../differential/run'
import { startReplicaSet } from '../support/mongo'
import { startRedis } from '../support/redis'
import { wholeNumber } from './arguments'

/** They run side by side, each in its own database. */
const SEQUENCES = [{ localTTL: 0 }, { localTTL: 0 }, { localTTL: 2000 }, { localTTL: 0, watch: true }]
/** Half the lookups repeat a read, so anything above this is entries that outlived a write. */
const MIN_HIT_SHARE = 0.5

async function runSequences(operations: number, seed: number): Promise<Report[]> {
  const replicaSet = process.env.FRESHGOOSE_TEST_MONGO_URL ? undefined : await startReplicaSet()
  const redis = await startRedis()
  try {
    const shared = { mongoUrl: replicaSet?.url, redisUrl: redis.url, operations: operations / SEQUENCES.length }
    const run = (sequence: (typeof SEQUENCES)[number], n: number) =>
      runDifferential({ ...shared, ...sequence, seed: seed * SEQUENCES.length + n, shrinkMs: 30_000 })
    return await Promise.all(SEQUENCES.map(run))
  } finally {
    await Promise.all([redis.stop(), replicaSet?.stop()])
  }
}

async function main() {
  const { values } = parseArgs({
    options: {
      operations: { type: 'string', default: '100000' },
      seed: { type: 'string', default: String(randomInt(1, 1000)) },
    },
  })
  const seed = wholeNumber('seed', values.seed)
  const operations = wholeNumber('operations', values.operations)
  console.log(`Differential soak, seed ${seed}`)

  const startedAt = performance.now()
  const reports = await runSequences(operations, seed)
  const total = (name: Exclude<keyof Report, 'differences'>) => reports.reduce((sum, report) => sum + report[name], 0)
  const differences = reports.flatMap((report) => report.differences)
  const hitShare = total('hits') / total('lookups')

  for (const difference of differences) console.error(`${difference}\n`)
  console.log(`operations   ${total('reads') + total('writes')}`)
  console.log(`  reads      ${total('reads')}`)
  console.log(`  writes     ${total('writes')} (${total('rejectedWrites')} rejected)`)
  console.log(`hit share    ${(100 * hitShare).toFixed(1)}% (at least ${100 * MIN_HIT_SHARE}% required)`)
  console.log(`differences  ${differences.length}`)
  console.log(`time         ${Math.round((performance.now() - startedAt) / 1000)} s`)
  if (differences.length > 0 || !(hitShare >= MIN_HIT_SHARE)) process.exitCode = 1
}

main().catch((error) => {
  console.error(error)
  process.exitCode = 1
})
