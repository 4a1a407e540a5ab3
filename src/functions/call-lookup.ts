import type { Engine } from '../core/engine'
import { fingerprintCall } from '../core/fingerprint'
import { digest } from '../core/ids'
import type { Lookup, Plan, Policy } from '../core/read/lookup'
import type { Source } from '../core/telemetry'
import { applicationBson } from '../setup/peers'
import { bucketOf, type Identify } from './scope'

/** What all calls of one cached function have in common. */
export interface CachedFunction {
  source: Source & { prefix: string }
  policy: Policy
  /** Starts the key of each of its entries. */
  keyStart: string
  /** What tells its calls apart. */
  identify: Identify
  /** What an invalidation names to reach a call. */
  scope: Identify
}

/** A read of one call's result. A hit fingerprints the arguments once; the rest waits for a miss. */
export class CallLookup implements Lookup {
  readonly key: string
  readonly source: Source
  readonly policy: Policy
  readonly bson = applicationBson
  readonly isValue = true

  constructor(
    private readonly engine: Engine,
    private readonly fn: CachedFunction,
    private readonly self: unknown,
    private readonly args: unknown[],
    readonly load: () => unknown,
    readonly accept?: Lookup['accept'],
  ) {
    this.key = this.currentKey()
    this.source = fn.source
    this.policy = fn.policy
  }

  plan(): Plan | 'unkeyable' {
    // The function runs a round trip after it was called. By then its caller may have changed an argument, and the
    // result would be stored under another call's key.
    const isCurrent = (): boolean => this.currentKey() === this.key
    if (!isCurrent()) return 'unkeyable'
    const bucket = bucketOf(this.engine.keys, this.fn.source.prefix, this.fn.scope(this.self, this.args))
    return { bucket, field: digest(this.key), clearable: true, clocks: [], isCurrent }
  }

  private currentKey(): string {
    return this.fn.keyStart + fingerprintCall(this.fn.identify(this.self, this.args))
  }
}
