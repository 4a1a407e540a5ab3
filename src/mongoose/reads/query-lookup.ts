import type { BsonLibrary } from '../../core/codec/bson-types'
import type { Engine } from '../../core/engine'
import type { Copy } from '../../core/read/copy'
import type { Lookup, Policy } from '../../core/read/lookup'
import type { BypassReason, Source } from '../../core/telemetry'
import { hostsOf } from '../clients'
import { isIgnored } from '../ignored'
import type { AnyModel, Wrapper } from '../internals'
import type { Read } from '../tags/read-dependencies'
import { Watchers } from '../watch/watchers'
import { bypassByOptions, readModeOf } from './bypass'
import type { CacheRequest } from './cache-request'
import { identityOf } from './identity'
import { planQuery, type Planning } from './query-plan'
import { type Target, targetOf } from './target'

const CONNECTED = 1

/** Makes the call that Mongoose was about to make. */
export async function askMongoDb(wrapper: Wrapper, read: Read, options = read.options): Promise<unknown> {
  switch (read.operation) {
    case 'find':
      return (await wrapper.find(read.filter, options)).toArray()
    case 'aggregate':
      return (await wrapper.aggregate(read.pipeline, options)).toArray()
    case 'distinct':
      return wrapper.distinct(read.field, read.filter, options)
    case 'estimatedDocumentCount':
      return wrapper.estimatedDocumentCount(options)
    default:
      return wrapper[read.operation](read.filter, options)
  }
}

/** A read as Mongoose hands it to its collection, after hooks and casting. */
export class QueryLookup implements Lookup {
  readonly key: string
  readonly source: Source
  readonly policy: Policy
  readonly bson: () => BsonLibrary
  readonly isValue = false
  readonly group: string | undefined
  readonly onHit: ((copy: Copy) => void) | undefined

  constructor(
    readonly engine: Engine,
    request: CacheRequest,
    readonly model: AnyModel,
    readonly wrapper: Wrapper,
    readonly target: Target,
    readonly read: Read,
    readonly identity: string,
  ) {
    const { group, observer } = request
    this.key = group === undefined ? target.id + identity : `${target.id}${group.length}:${group}${identity}`
    this.source = target.source
    this.policy = request.policy(engine.settings.ttlMs)
    this.bson = target.bson
    this.group = group
    this.onHit = observer && ((copy) => observer.onHit(this, copy))
  }

  plan(): Planning | Promise<Planning> {
    return planQuery(this)
  }

  load(storing: boolean): Promise<unknown> {
    const { wrapper, read, target } = this
    // A lagging secondary would have old data stored as new.
    const isRedirected = storing && readModeOf(read.options, target) !== 'primary'
    return askMongoDb(wrapper, read, isRedirected ? { ...read.options, readPreference: 'primary' } : read.options)
  }
}

/** Waits as Mongoose does, and fails as it does, by asking for a cursor that is never run. */
async function untilConnected(wrapper: Wrapper, { operation }: Read): Promise<void> {
  try {
    await wrapper.find({})
  } catch (error) {
    ;(error as Error).message = (error as Error).message.replace('.find()', `.${operation}()`)
    throw error
  }
}

/** Whether what was served from this collection before may be served again, as far as MongoDB goes. */
export function isReadable(engine: Engine, wrapper: Wrapper, target: Target): boolean {
  return (
    wrapper.conn.readyState === CONNECTED &&
    (!engine.settings.watch || engine.companion(Watchers).watcherFor(target).isTrusted)
  )
}

export type Prepared = QueryLookup | BypassReason

/** The lookup for a read, or the reason why it goes straight to MongoDB. A promise only while things start up. */
export function prepareLookup(
  request: CacheRequest,
  model: AnyModel,
  wrapper: Wrapper,
  read: Read,
  mayWait = true,
): Prepared | Promise<Prepared> {
  const { engine } = request.host
  const { unavailability } = engine.reader
  if (unavailability) return unavailability
  if (!wrapper.collection && mayWait)
    return untilConnected(wrapper, read).then(() => prepareLookup(request, model, wrapper, read))
  if (!wrapper.collection || wrapper.conn.readyState !== CONNECTED) return 'not-connected'

  const target = targetOf(wrapper.collection, model)
  // A populate may lead to a connection whose writes this cache does not hear of.
  if (!hostsOf(target.client)?.includes(request.host) || isIgnored(engine.settings, target.database, target.collection))
    return 'ignored'
  const bypass = bypassByOptions(read.options, target)
  if (bypass) return bypass

  if (engine.settings.watch) {
    const watcher = engine.companion(Watchers).watcherFor(target)
    if (watcher.starting && mayWait)
      return watcher.starting.then(() => prepareLookup(request, model, wrapper, read, false))
    if (!isReadable(engine, wrapper, target)) return 'watch-stalled'
  }
  try {
    return new QueryLookup(engine, request, model, wrapper, target, read, identityOf(read))
  } catch {
    return 'unkeyable'
  }
}
