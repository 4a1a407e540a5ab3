import { LRUCache } from 'lru-cache'
import type { BsonLibrary } from '../../core/codec/bson-types'
import type { Engine } from '../../core/engine'
import type { Fields } from '../../core/objects'
import type { Lookup, Policy } from '../../core/read/lookup'
import type { HitTier, Source } from '../../core/telemetry'
import { now } from '../../core/time'
import type { AnyModel, Wrapper } from '../internals'
import type { CacheRequest } from '../reads/cache-request'
import { isReadable } from '../reads/query-lookup'
import type { Target } from '../reads/target'
import type { ModelState } from './model-state'
import { Recording } from './recording'
import type { Signature } from './signature'

/** One of the reads that a shortcut stands for. */
export interface Part {
  state: ModelState
  wrapper: Wrapper
  target: Target
}

/** Leads from a query as it was written straight to its copy, past casting, the key and populate. */
export interface Shortcut {
  tokens: unknown[]
  /** The copy's key. */
  key: string
  /** Whether that copy is an assembled populate, to which nothing else leads. */
  ownsCopy?: true
  /** What hydration needs. */
  projection?: Fields
}

/** One call that may take a shortcut. */
export interface Call {
  readonly request: CacheRequest
  readonly model: AnyModel
  readonly isPopulated: boolean
  signature(): Signature
  /** Of the parts that Mongoose reads late, by when the caller may have edited them. */
  lateSignature(): Signature
  /** Runs it the long way. */
  run(recording?: Recording): Promise<unknown>
  /** Turns the copy's value into the result, where that is not the value itself. */
  readonly complete?: (value: unknown, shortcut: Shortcut) => unknown
}

const SHARE_OF_MEMORY = 1 / 16
const SHORTCUT_BYTES = 400
const LONG_WAY = Symbol('long way')
const takeLongWay = (): symbol => LONG_WAY

/** A read of a copy that is never loaded: whatever goes wrong, the query runs the long way. */
class ShortcutLookup implements Lookup {
  readonly source: Source
  readonly bson: () => BsonLibrary
  readonly isValue = false
  readonly load = takeLongWay

  constructor(
    readonly key: string,
    { source, bson }: Target,
    readonly policy: Policy,
  ) {
    this.source = source
    this.bson = bson
  }

  plan(): never {
    throw new Error('A shortcut has no plan')
  }
}

function bytesOf({ tokens, key }: Shortcut): number {
  return tokens.reduce<number>(
    (sum, token) => sum + 8 + (typeof token === 'string' ? token.length : 0),
    SHORTCUT_BYTES + key.length,
  )
}

export class Shortcuts {
  private readonly byHash: LRUCache<number, Shortcut>
  /** Apart from the shortcuts, so that those of a discarded model do not keep it alive. */
  private readonly parts = new WeakMap<AnyModel, WeakMap<Shortcut, Part[]>>()

  constructor(private readonly engine: Engine) {
    this.byHash = new LRUCache({
      maxSize: Math.ceil(engine.settings.maxMemoryBytes * SHARE_OF_MEMORY),
      sizeCalculation: bytesOf,
      dispose: ({ key, ownsCopy }) => void (ownsCopy && engine.reader.copies.delete(key)),
    })
  }

  static answer(call: Call): Promise<unknown> {
    try {
      return call.request.host.engine.companion(Shortcuts).answer(call)
    } catch (error) {
      return Promise.reject(error as Error)
    }
  }

  private answer(call: Call): Promise<unknown> {
    const signature = call.signature()
    if (!signature.isComplete || this.engine.reader.unavailability) return call.run()
    const shortcut = this.byHash.get(signature.hash)
    const beganAt = now()
    const parts = shortcut && signature.equals(shortcut.tokens) ? this.parts.get(call.model)?.get(shortcut) : undefined
    const value = parts ? this.follow(shortcut!, parts, call, beganAt) : LONG_WAY
    if (value === LONG_WAY) return this.record(call, signature)
    if (!(value instanceof Promise))
      return Promise.resolve(this.finish(value, call, shortcut!, parts!, beganAt, 'local'))
    // The caller has had its turn meanwhile, and may have edited the query.
    return value.then((checked) =>
      checked === LONG_WAY
        ? this.record(call, call.signature())
        : this.finish(checked, call, shortcut!, parts!, beganAt, 'checked'),
    )
  }

  private follow(shortcut: Shortcut, parts: Part[], { request, isPopulated }: Call, beganAt: number): unknown {
    const { engine } = this
    const policy = request.policy(engine.settings.ttlMs)
    const copy = engine.reader.copies.get(shortcut.key)
    if (!copy || policy.refresh) return LONG_WAY
    for (const { state, wrapper, target } of parts) {
      if (!state.isCurrentFor(isPopulated) || !state.isPlainNow || !isReadable(engine, wrapper, target)) return LONG_WAY
    }
    // Serving stale starts a refresh, which takes the long way.
    policy.staleMs = 0
    return engine.reader.confirm(
      copy,
      new ShortcutLookup(shortcut.key, parts[0]!.target, policy),
      beganAt,
      beganAt,
      takeLongWay,
    )
  }

  private finish(
    value: unknown,
    call: Call,
    shortcut: Shortcut,
    parts: Part[],
    beganAt: number,
    tier: HitTier,
  ): unknown {
    for (let at = 1; at < parts.length; at++) this.engine.telemetry.hit(parts[at]!.target.source, beganAt, tier, false)
    return call.complete ? call.complete(value, shortcut) : value
  }

  private async record(call: Call, signature: Signature): Promise<unknown> {
    const recording = new Recording()
    const { tokens: lateTokens } = call.lateSignature()
    const result = await call.run(recording)
    if (!recording.isComplete || !signature.isComplete || !call.lateSignature().equals(lateTokens)) return result
    const made = recording.finish(signature.tokens.slice(), result, call.isPopulated)
    if (!made) return result
    this.parts.set(call.model, (this.parts.get(call.model) ?? new WeakMap()).set(made.shortcut, made.parts))
    this.byHash.set(signature.hash, made.shortcut)
    return result
  }
}
