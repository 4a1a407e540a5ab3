import type { Clock, Tags } from '../../core/clock'
import type { Engine } from '../../core/engine'
import { digest } from '../../core/ids'
import type { Plan } from '../../core/read/lookup'
import type { BypassReason } from '../../core/telemetry'
import { deploymentOf } from '../deployment'
import { isIgnored } from '../ignored'
import { onlyServerOf } from '../internals'
import { type CollectionTraits, dependenciesOf, type Read } from '../tags/read-dependencies'
import { ANY_WRITE, WHOLE_COLLECTION } from '../tags/vocabulary'
import { Catalog, type CollectionFacts, CREATION } from './catalog'
import { inspectStages, isVolatile } from './hazards'
import { identityOf } from './identity'
import { indexRacesOf } from './index-races'
import type { Target } from './target'

const SERVER_DATABASES = new Set(['admin', 'config', 'local'])
const ON_ANY_WRITE: Tags = [WHOLE_COLLECTION, ANY_WRITE, CREATION]

export interface PlannedRead {
  engine: Engine
  target: Target
  read: Read
  identity: string
  group: string | undefined
}

interface Sources {
  all: CollectionFacts[]
  joinsItself: boolean
}

/**
 * Every collection that the read takes data from, its own first, through joins and views. A promise means that one of
 * them has to be looked up first.
 */
function sourcesOf({ engine, target, read }: PlannedRead): Sources | BypassReason | Promise<unknown> {
  const { client, database } = target
  const names = [target.collection]
  const all: CollectionFacts[] = []
  const { projection, let: variables } = read.options
  let hazard =
    inspectStages(read.pipeline, names) ??
    (isVolatile([read.filter, read.pipeline, projection, variables]) && 'volatile')

  // A view adds to the names while they are being walked.
  for (const name of names) {
    if (hazard) break
    if (all.some((facts) => facts.name === name)) continue
    if (isIgnored(engine.settings, database, name)) return 'ignored'
    if (SERVER_DATABASES.has(database) || name.startsWith('system.')) return 'server-state'
    const facts = engine.companion(Catalog).factsOf(client, database, name)
    if (typeof facts === 'string' || 'then' in facts) return facts
    all.push(facts)
    if (!facts.view) continue
    names.push(facts.view.source)
    hazard = inspectStages(facts.view.pipeline, names) ?? (isVolatile(facts.view.pipeline) && 'volatile')
  }
  return hazard || { all, joinsItself: names.lastIndexOf(target.collection) > 0 }
}

function isUnchanged({ read, identity }: PlannedRead): boolean {
  try {
    return identityOf(read) === identity
  } catch {
    return false
  }
}

class PlanForQuery implements Plan {
  readonly bucket: string
  readonly field: string
  readonly clearable: boolean
  readonly clocks: Clock[]
  private readonly own: CollectionFacts
  private readonly traits: CollectionTraits
  private racingTags?: Tags

  constructor(
    private readonly planned: PlannedRead,
    private readonly sources: Sources,
    deployment: string,
  ) {
    const { engine, target, identity, group } = planned
    this.own = sources.all[0]!
    this.traits = { collated: this.own.collated, joinsItself: sources.joinsItself }
    this.field = digest(
      sources.all.reduce((text, facts) => text + facts.identity, deployment + target.decoding) + ` ${identity}`,
    )
    this.bucket = group === undefined ? engine.keys.key('query', this.field) : engine.keys.key('group', group)
    this.clearable = group !== undefined
    this.clocks = sources.all.map((facts) => facts.clock)
  }

  /** The name of each clock's collection. */
  get collections(): string[] {
    return this.sources.all.map((facts) => facts.name)
  }

  get races(): Tags[] | undefined {
    this.racingTags ??= indexRacesOf(this.planned.read, this.traits, this.own.indexes)
    return this.racingTags.length > 0 ? [this.racingTags] : undefined
  }

  isCurrent(): boolean {
    return this.sources.all.every((facts) => facts.isCurrent())
  }

  tags(loaded?: { result: unknown }): Tags[] | undefined {
    const { planned, own, traits } = this
    // The filter is the caller's object. If it was edited meanwhile, the result answers another query.
    if (loaded && !isUnchanged(planned)) return undefined
    return this.sources.all.map((facts) =>
      facts === own && own.isOrdinary ? dependenciesOf(planned.read, traits, loaded) : ON_ANY_WRITE,
    )
  }
}

export type Planning = PlanForQuery | BypassReason

/** Where a read's entry lives and what it depends on, or why it may not be cached. */
export function planQuery(planned: PlannedRead): Planning | Promise<Planning> {
  const { client } = planned.target
  // A direct connection reads its one server whatever the read preference, and a secondary may lag.
  if (onlyServerOf(client) === 'RSSecondary') return 'read-preference'
  const sources = sourcesOf(planned)
  if (typeof sources === 'string') return sources
  if ('then' in sources)
    return sources.then((found) => (typeof found === 'string' ? (found as BypassReason) : planQuery(planned)))
  const deployment = deploymentOf(client)
  if (typeof deployment === 'string') return new PlanForQuery(planned, sources, deployment)
  return deployment.then(
    (known) => new PlanForQuery(planned, sources, known),
    (): Planning => 'metadata',
  )
}
