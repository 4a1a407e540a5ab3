import fc from 'fast-check'
import type { CacheStats } from 'freshgoose'
import { actualAnswer, cachedAnswer, show } from './answers'
import { performWrite, refill } from './perform-write'
import { scenarios, type Scenario } from './scenarios'
import { openWorld, type World, type WorldOptions } from './world'

export interface Report {
  /** Each was made twice through the cache and once past it, and the answers compared. */
  reads: number
  writes: number
  rejectedWrites: number
  hits: number
  /** Hits, misses and bypasses. A populate makes more than one for a read. */
  lookups: number
  differences: string[]
}

export interface RunOptions extends WorldOptions {
  seed: number
  /** Scenarios are run until this many reads and writes are done, or until one shows a difference. */
  operations: number
  /** How long to spend making a failing scenario smaller. */
  shrinkMs: number
}

/** Runs random scenarios one after another, in a database of their own. */
export async function runDifferential({ seed, operations, shrinkMs, ...servers }: RunOptions): Promise<Report> {
  const report: Report = { reads: 0, writes: 0, rejectedWrites: 0, hits: 0, lookups: 0, differences: [] }
  const world = await openWorld(servers)
  try {
    const property = fc.asyncProperty(scenarios, (scenario) => play(scenario, world, report))
    for (let round = 0; report.reads + report.writes < operations && report.differences.length === 0; round++) {
      // fast-check's bias toward small cases would leave too few reads and writes to meet.
      const settings = { seed: seed * 100_003 + round, numRuns: 1, unbiased: true }
      const first = await fc.check(property, { ...settings, endOnFailure: true })
      if (!first.failed) continue
      const shrunk = shrinkMs > 0 ? await fc.check(property, { ...settings, interruptAfterTimeLimit: shrinkMs }) : first
      const { errorInstance, counterexample } = shrunk.counterexample ? shrunk : first
      report.differences.push(`Seed ${seed}, scenario ${round}: ${errorInstance}\n${describe(counterexample![0])}`)
    }
    return report
  } finally {
    await world.close()
  }
}

async function play({ kind, items, others, reads, steps }: Scenario, world: World, report: Report) {
  const models = world.reader.models[kind]
  async function compareReads(moment: string) {
    await world.settle()
    const before = world.reader.cache.cacheStats()
    const compared = reads.map(async (read) => {
      const cached = await cachedAnswer(read, models)
      const actual = await actualAnswer(read, models)
      // Checks the entry that a miss has just stored, and leaves a shortcut for the next write to meet.
      return { read, actual, cached: cached === actual ? await cachedAnswer(read, models) : cached }
    })
    const wrong = (await Promise.all(compared)).find(({ cached, actual }) => cached !== actual)
    const after = world.reader.cache.cacheStats()
    report.reads += reads.length
    report.hits += after.hits - before.hits
    report.lookups += lookupsIn(after) - lookupsIn(before)
    if (wrong)
      throw new Error(`${moment}\nread    ${show(wrong.read)}\ncache   ${wrong.cached}\nMongoDB ${wrong.actual}`)
  }

  await Promise.all([refill(models.items, items), refill(models.others, others)])
  await compareReads('at the start')
  for (const { writer, write } of steps) {
    if (!(await performWrite(write, world[writer].models[kind]))) report.rejectedWrites++
    report.writes++
    await compareReads(`after ${show(write)}`)
  }
}

function lookupsIn({ hits, misses, bypasses }: CacheStats): number {
  return Object.values(bypasses).reduce((sum, count) => sum + count, hits + misses)
}

function describe({ kind, ...lists }: Scenario): string {
  const sections = Object.entries(lists).map(([name, list]) => [`${name}:`, ...list.map(show)].join('\n  '))
  return [`In a ${kind} collection`, ...sections].join('\n')
}
