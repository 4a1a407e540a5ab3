import { LRUCache } from 'lru-cache'
import type { mongo } from 'mongoose'
import type { Clock } from '../../core/clock'
import { Dependency } from '../../core/dependency'
import type { Engine } from '../../core/engine'
import { FreshgooseError } from '../../core/errors'
import { fingerprint } from '../../core/fingerprint'
import { digest, uniqueId } from '../../core/ids'
import type { Fields } from '../../core/objects'
import type { BypassReason } from '../../core/telemetry'
import { now } from '../../core/time'
import { ANY_WRITE } from '../tags/vocabulary'
import { clientIdOf } from './target'

/** Touched by every request to create a collection. Only what was read while it was absent depends on it. */
export const CREATION = 'creation'

const MOST_COLLECTIONS = 10_000
/** Bounds how long another program's change to a collection's definition goes unnoticed. */
const REREAD_AFTER_MS = 5 * 60_000
const RETRY_DENIED_AFTER_MS = 60_000
const UNAUTHORIZED = 13
const ON_PRIMARY = { readPreference: 'primary', raw: false } as const

export interface CollectionFacts {
  name: string
  clock: Clock
  /** Tells this collection from a namesake on another deployment, or an earlier one on this. */
  identity: string
  view?: { source: string; pipeline: unknown }
  /** False where documents come and go in ways that a write's tags do not tell, or there is no collection yet. */
  isOrdinary: boolean
  collated: boolean
  /** The fields of each index. */
  indexes: string[][]
  /** As far as the clock's mirror knows. */
  isCurrent(): boolean
}

type Finding = CollectionFacts | BypassReason

/** What one cache knows of the collections that it reads. */
export class Catalog {
  private readonly findings = new LRUCache<string, Finding | Promise<Finding>>({ max: MOST_COLLECTIONS })

  constructor(private readonly engine: Engine) {}

  factsOf(client: mongo.MongoClient, database: string, name: string): Finding | Promise<Finding> {
    const key = `${clientIdOf(client)} ${database}.${name}`
    const known = this.findings.get(key)
    if (known && (typeof known === 'string' || 'then' in known || known.isCurrent())) return known

    const reading = this.read(client.db(database), name).then(
      (finding) => {
        this.findings.set(key, typeof finding === 'string' ? undefined : finding)
        return finding
      },
      (error: mongo.MongoServerError): Finding => {
        const isDenied = error.code === UNAUTHORIZED
        this.findings.set(key, isDenied ? 'metadata' : undefined, { ttl: RETRY_DENIED_AFTER_MS })
        const fix = isDenied
          ? 'The MongoDB user needs the listCollections and listIndexes privileges'
          : `Asking failed with ${error.name}`
        const message = `Reads of ${database}.${name} are not cached, because its definition cannot be read. ${fix}.`
        this.engine.telemetry.error(new FreshgooseError('METADATA_UNREADABLE', message), {
          kind: 'query',
          collection: name,
        })
        return 'metadata'
      },
    )
    this.findings.set(key, reading)
    return reading
  }

  private async read(db: mongo.Db, name: string): Promise<Finding> {
    const { link, keys } = this.engine
    const clock = this.engine.clock(keys.clock(db.databaseName, name))
    const batch = link.batch()
    clock.sync(batch)
    await batch.done
    if (batch.failure) return 'redis-down'
    const { sentAt } = batch
    const whilePresent = Dependency.since(clock, [])
    const whileAbsent = Dependency.since(clock, [CREATION, ANY_WRITE])

    const [info] = await db.listCollections({ name }, { ...ON_PRIMARY, nameOnly: false }).toArray()
    const options: Fields = info?.options ?? {}
    const isOrdinary = info?.type === 'collection' && !options.capped
    const indexes = isOrdinary ? await db.collection(name).listIndexes(ON_PRIMARY).toArray().catch(noneIfDropped) : []
    const dependency = info ? whilePresent : whileAbsent
    return {
      name,
      clock,
      // Nothing tells an absent collection from one on another deployment, so its entries are not shared.
      identity: digest(
        info ? fingerprint([db.databaseName, name, info.info?.uuid, info.type === 'view' && options]) : uniqueId(),
      ),
      view: info?.type === 'view' ? { source: options.viewOn as string, pipeline: options.pipeline } : undefined,
      isOrdinary,
      collated: ((options.collation as Fields | undefined)?.locale ?? 'simple') !== 'simple',
      indexes: indexes.map((index: { key: Fields }) => Object.keys(index.key)),
      isCurrent: () =>
        dependency.validity !== 'written' && sentAt > link.trustedSince && now() - sentAt < REREAD_AFTER_MS,
    }
  }
}

function noneIfDropped(error: mongo.MongoServerError): never[] {
  if (error.codeName === 'NamespaceNotFound') return []
  throw error
}
