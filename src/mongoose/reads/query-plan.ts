import type { Tags } from '../../core/clock'
import type { Engine } from '../../core/engine'
import { digest } from '../../core/ids'
import type { Plan } from '../../core/read/lookup'
import type { BypassReason } from '../../core/telemetry'
import { deploymentOf } from '../deployment'
import { isIgnored } from '../ignored'
import { onlyServerOf } from '../internals'
import { dependenciesOf, type Read } from '../tags/read-dependencies'
import { ANY_WRITE, WHOLE_COLLECTION } from '../tags/vocabulary'
import { Catalog, type CollectionFacts, CREATION } from './catalog'
import { inspectStages, isVolatile } from './hazards'
import { identityOf } from './identity'
import { indexRacesOf } from './index-races'
import type { Target } from './target'

const SERVER_DATABASES = new Set(['admin', 'config', 'local'])
const ON_ANY_WRITE: Tags = [WHOLE_COLLECTION, ANY_WRITE, CREATION]

export interface QueryPlan extends Plan {
  /** The name of each clock's collection. */
  collections: string[]
}

export interface PlannedRead {
  engine: Engine
  target: Target
  read: Read
  identity: string
  group: string | undefined
}

/** Every collection that the read takes data from, its own first, through joins and views. */
async function sourcesOf({
  engine,
  target,
  read,
}: PlannedRead): Promise<{ all: CollectionFacts[]; joinsItself: boolean } | BypassReason> {
  const { client, database } = target
  const names = [target.collection]
  const all = new Map<string, CollectionFacts>()
  let hazard =
    inspectStages(read.pipeline, names) ??
    (isVolatile([read.filter, read.pipeline, read.options.projection, read.options.let]) && 'volatile')

  // A view adds to the names while they are being walked.
  for (const name of names) {
    if (hazard) break
    if (all.has(name)) continue
    if (isIgnored(engine.settings, database, name)) return 'ignored'
    if (SERVER_DATABASES.has(database) || name.startsWith('system.')) return 'server-state'
    const facts = await engine.companion(Catalog).factsOf(client, database, name)
    if (typeof facts === 'string') return facts
    all.set(name, facts)
    if (!facts.view) continue
    names.push(facts.view.source)
    hazard = inspectStages(facts.view.pipeline, names) ?? (isVolatile(facts.view.pipeline) && 'volatile')
  }
  return hazard || { all: [...all.values()], joinsItself: names.lastIndexOf(target.collection) > 0 }
}

function isUnchanged({ read, identity }: PlannedRead): boolean {
  try {
    return identityOf(read) === identity
  } catch {
    return false
  }
}

/** Where a read's entry lives and what it depends on, or why it may not be cached. */
export async function planQuery(planned: PlannedRead): Promise<QueryPlan | BypassReason> {
  const { engine, target, read, identity, group } = planned
  // A direct connection reads its one server whatever the read preference, and a secondary may lag.
  if (onlyServerOf(target.client) === 'RSSecondary') return 'read-preference'
  if (!isUnchanged(planned)) return 'unkeyable'
  const sources = await sourcesOf(planned)
  if (typeof sources === 'string') return sources
  const deployment = await Promise.resolve(deploymentOf(target.client)).catch(() => undefined)
  if (deployment === undefined) return 'metadata'

  const { all, joinsItself } = sources
  const own = all[0]!
  const traits = { collated: own.collated, joinsItself }
  const field = digest(
    JSON.stringify([deployment, target.database, target.decoding, all.map((facts) => facts.identity)]) + identity,
  )
  const races = indexRacesOf(read, traits, own.indexes)
  return {
    bucket: group === undefined ? engine.keys.key('query', field) : engine.keys.key('group', group),
    field,
    clearable: group !== undefined,
    clocks: all.map((facts) => facts.clock),
    collections: all.map((facts) => facts.name),
    races: races.length > 0 ? [races] : undefined,
    isCurrent: () => all.every((facts) => facts.isCurrent()),
    tags(loaded) {
      // The filter is the caller's object. If it was edited meanwhile, the result answers another query.
      if (loaded && !isUnchanged(planned)) return undefined
      return all.map((facts) => (facts === own && own.isOrdinary ? dependenciesOf(read, traits, loaded) : ON_ANY_WRITE))
    },
  }
}
