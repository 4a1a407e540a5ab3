import { setTimeout as sleep } from 'node:timers/promises'
import { connectMongo } from '../../support/mongo'
import { addCounts, hitShares, noCounts } from './counts'
import { TIMEOUT_MS } from './faults'
import { Fleet } from './fleet'
import { instant, type StaleRead } from './history'
import type { Stage } from './scenarios'
import { seed } from './workload'

const LEAST_HIT_SHARE = 0.5
const COLLECT_EVERY_MS = 1000
const RECOVER_WITHIN_MS = 30_000
const FINISH_WITHIN_MS = 30 * 60_000
const SHOWN = 5

export interface RunOptions {
  mongoUrl: string
  reads: number
  readsPerWrite: number
  /** Gives one process another prefix, so that the others never hear of its writes. The run must then fail. */
  sabotage: boolean
}

interface Episode {
  name: string
  beganAt: number
  endedAt: number
}

const percent = (share: number) => `${(100 * share).toFixed(1)}%`

function within<T>(ms: number, complaint: string, work: Promise<T>): Promise<T> {
  const late = sleep(ms, undefined, { ref: false }).then(() => Promise.reject(new Error(complaint)))
  return Promise.race([work, late])
}

/** Spreads the faults evenly over the reads. Gives the faults' times, and the counts of the calm between them. */
async function play(fleet: Fleet, { faults, rounds }: Stage, reads: number) {
  const schedule = Array.from({ length: rounds }, () => Object.entries(faults)).flat()
  const episodes: Episode[] = []
  const calm = noCounts()
  async function stayCalm(): Promise<void> {
    do {
      await sleep(COLLECT_EVERY_MS)
      addCounts(calm, await fleet.collect())
    } while (fleet.total.reads < (reads * (episodes.length + 1)) / (schedule.length + 1))
  }

  await fleet.start()
  for (const [name, fault] of schedule) {
    await stayCalm()
    const beganAt = instant()
    await fault(fleet)
    episodes.push({ name, beganAt, endedAt: instant() })
    await within(RECOVER_WITHIN_MS, `A process did not recover after: ${name}.`, fleet.all('untilRecovered'))
    await fleet.collect()
  }
  await stayCalm()
  return { episodes, calm }
}

function print(fleet: Fleet, { episodes, calm }: Awaited<ReturnType<typeof play>>): boolean {
  const { history, total, errors } = fleet
  const stale = history.readsOlderThan('announcedAt')
  const early = history.readsOlderThan('acknowledgedAt')
  const { overall, lowest } = hitShares(calm)
  const episodeOf = ({ beganAt }: StaleRead) => episodes.findLast((episode) => episode.beganAt < beganAt)
  const msAfterFault = (read: StaleRead) => Math.ceil((read.beganAt - (episodeOf(read)?.endedAt ?? Infinity)) / 1000)
  const windowMs = early.reduce((longest, read) => Math.max(longest, msAfterFault(read)), 0)
  const kinds = [...new Set(early.map(({ register }) => register.split(' ')[0]))].sort().join(', ')

  for (const error of errors.slice(0, SHOWN)) console.error(error)
  for (const read of stale.slice(0, SHOWN)) {
    const when = episodeOf(read)?.name ?? 'no fault yet'
    console.error(`${read.register} was read as ${read.version}, not at least ${read.expected} (${when})`)
  }
  console.log(`faults       ${episodes.length}`)
  console.log(`reads        ${total.reads}`)
  console.log(`writes       ${total.writes} (${total.refusals} more were refused or unconfirmed)`)
  console.log(`hit share    ${percent(overall)} between faults, ${percent(lowest)} for the worst source`)
  console.log(`errors       ${errors.length}`)
  console.log(`stale reads  ${stale.length}`)
  if (early.length > stale.length) {
    console.log(`window       ${early.length - stale.length} old answers before a writer had replayed (${kinds})`)
    console.log(`             the last of them ${windowMs} ms after the end of a fault`)
  }
  return stale.length === 0 && errors.length === 0 && lowest >= LEAST_HIT_SHARE
}

/** Runs one scenario and prints its results. Resolves to whether it passed. */
export async function runScenario(
  setUp: () => Promise<Stage>,
  { mongoUrl, reads, readsPerWrite, sabotage }: RunOptions,
) {
  const [stage, mongo] = await Promise.all([setUp(), connectMongo({ url: mongoUrl })])
  const members = stage.members.map(({ route, options }, at) => ({
    route,
    options: { ...options, timeout: TIMEOUT_MS, prefix: sabotage && at === 0 ? 'apart' : 'fg' },
  }))
  const fleet = new Fleet(mongoUrl, members, readsPerWrite)
  try {
    await seed(mongo.connection.db!)
    return print(fleet, await within(FINISH_WITHIN_MS, 'The scenario did not finish.', play(fleet, stage, reads)))
  } finally {
    await fleet.stop()
    await mongo.connection.dropDatabase()
    await Promise.all([stage.stop(), mongo.close()])
  }
}
