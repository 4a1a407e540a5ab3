import type { Engine } from '../../core/engine'
import { FreshgooseError } from '../../core/errors'
import type { Host } from '../../core/host'
import type { Change } from '../../core/write/change'
import { changesOf, type Sweep } from '../../core/write/sweep'
import { isIgnored } from '../ignored'
import { CREATION } from '../reads/catalog'
import type { DriverWrite } from './driver-write'
import { isUnacknowledged, mayStillLand } from './uncertainty'

type Run = () => unknown

/** Mongoose repeats its creates at every start. They drop nothing, and are not counted as if they did. */
const isMereCreation = (change: Change): boolean => 'tags' in change && change.tags.every((tag) => tag === CREATION)

function guardTouches(engine: Engine, { touches, options, narrow, isSetUp }: DriverWrite, run: Run): unknown {
  const { keys, settings, telemetry, writer } = engine
  const heard = touches.flatMap((touch, at) =>
    isIgnored(settings, touch.database, touch.collection) ? [] : [{ ...touch, at }],
  )
  if (heard.length === 0) return run()
  const changes = heard.map(({ database, collection, tags }) => ({ clock: keys.clock(database, collection), tags }))
  const unacknowledged = isUnacknowledged(options)
  return writer.guard(
    {
      changes,
      // Mongoose swallows such a failure and never tries again, which would leave a unique index unbuilt.
      isNeverRefused: isSetUp,
      narrow(result) {
        const tags = unacknowledged ? undefined : narrow?.(result)
        return tags ? changes.map(({ clock }, index) => ({ clock, tags: tags[heard[index]!.at]! })) : changes
      },
      isUncertain: (outcome) => (outcome.status === 'rejected' ? mayStillLand(outcome.reason) : unacknowledged),
      onSettled: (touched) =>
        heard.forEach(({ collection }, index) => {
          if (!(isSetUp && isMereCreation(touched[index]!))) telemetry.invalidation({ kind: 'query', collection })
        }),
    },
    run,
  )
}

/** Marks the clocks that exist beforehand, and afterwards sweeps up those made meanwhile. */
async function guardDatabase(
  { keys, link, telemetry, writer }: Engine,
  database: string | true,
  run: Run,
): Promise<unknown> {
  const sweep: Sweep = { start: database === true ? keys.root : keys.clocksOf(database), kinds: ['clock'] }
  const changes: Change[] = []
  try {
    for await (const page of changesOf(sweep, link, keys)) changes.push(...page)
  } catch {
    // Redis is down, which the guard deals with.
  }
  const isUncertain = (outcome: PromiseSettledResult<unknown>): boolean =>
    outcome.status === 'rejected' && mayStillLand(outcome.reason)
  try {
    return await writer.guard({ changes, isUncertain, onSettled: () => telemetry.invalidation({ kind: 'query' }) }, run)
  } finally {
    await writer.sweep(sweep)
  }
}

function guardFor(host: Host, write: DriverWrite, run: Run): unknown {
  const engine = write.isSetUp ? host.configuredEngine : host.engine
  if (!engine) return run()
  if (engine.link.state !== 'closed') {
    return write.wholeDatabase ? guardDatabase(engine, write.wholeDatabase, run) : guardTouches(engine, write, run)
  }
  const message =
    'A write was made after the cache closed, so other processes were not told of it. Close Mongoose first.'
  engine.telemetry.error(new FreshgooseError('NOT_ANNOUNCED', message))
  return run()
}

/** Runs a write under the guard of every cache that uses its client. */
export async function guardWrite(hosts: readonly Host[], write: DriverWrite, run: Run): Promise<unknown> {
  return hosts.reduce<Run>((inner, host) => () => guardFor(host, write, inner), run)()
}
