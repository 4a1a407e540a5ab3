import type { Fields } from '../../core/objects'
import { now } from '../../core/time'
import type { AnyModel, Wrapper } from '../internals'
import type { Read } from '../tags/read-dependencies'
import type { CacheRequest } from './cache-request'
import { askMongoDb, type Prepared, prepareLookup } from './query-lookup'

/** Takes the place of a collection for one call, and turns that call into a `Read`. */
export abstract class CollectionStandIn {
  readonly name: string

  constructor(
    protected readonly request: CacheRequest,
    protected readonly model: AnyModel,
    protected readonly wrapper: Wrapper,
  ) {
    this.name = wrapper.name
  }

  find(filter: Fields, options: Fields): unknown {
    const read: Read = { operation: 'find', filter, options }
    const toArray = (): unknown => this.answer(read)
    if (!options.explain) return { toArray }
    // The answer may be to stop the query, so it comes first; the cursor is made only to be explained.
    return {
      explain: async (...args: []) =>
        this.answer(read, async () => (await this.wrapper.find(filter, options)).explain(...args)),
    }
  }

  aggregate(pipeline: Fields[], options: Fields): unknown {
    return { toArray: () => this.answer({ operation: 'aggregate', pipeline, options }) }
  }

  findOne(filter: Fields, options: Fields): unknown {
    return this.answer({ operation: 'findOne', filter, options })
  }

  countDocuments(filter: Fields, options: Fields): unknown {
    return this.answer({ operation: 'countDocuments', filter, options })
  }

  estimatedDocumentCount(options: Fields): unknown {
    return this.answer({ operation: 'estimatedDocumentCount', options })
  }

  distinct(field: string, filter: Fields, options: Fields): unknown {
    return this.answer({ operation: 'distinct', field, filter, options })
  }

  private answer(read: Read, direct?: () => Promise<unknown>): unknown {
    const prepared = prepareLookup(this.request, this.model, this.wrapper, read)
    if (typeof prepared === 'string' || !('then' in prepared)) return this.respond(prepared, read, direct)
    return prepared.then((ready) => this.respond(ready, read, direct))
  }

  protected abstract respond(prepared: Prepared, read: Read, direct?: () => Promise<unknown>): unknown
}

/** The driver sees a signal only during a load of this caller's own, not while it waits for Redis or for another. */
function unlessAborted(result: unknown, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error)
    signal.addEventListener('abort', abort, { once: true })
    void Promise.resolve(result)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort))
  })
}

/** Answers from the cache. */
export class CachedCollection extends CollectionStandIn {
  protected respond(prepared: Prepared, read: Read, direct?: () => Promise<unknown>): unknown {
    if (typeof prepared !== 'string') {
      const result = prepared.engine.reader.read(prepared)
      return read.options.signal ? unlessAborted(result, read.options.signal as AbortSignal) : result
    }
    const load = direct ?? ((): unknown => askMongoDb(this.wrapper, read))
    return this.request.host.engine.reader.bypass(
      { source: { kind: 'query', collection: this.name }, load },
      now(),
      prepared,
    )
  }
}
