import type { Engine } from '../core/engine'
import { digest } from '../core/ids'
import type { Lookup, Plan, Policy } from '../core/read/lookup'
import type { Source } from '../core/telemetry'
import { applicationBson } from '../setup/peers'

export const VALUES: Source = { kind: 'value' }
export const ANY_AGE: Policy = { ttlMs: Infinity, maxAgeMs: Infinity, staleMs: 0, refresh: false }

/** A value is the only entry in its bucket. */
export function planOfValue({ keys }: Engine, name: string): Plan {
  return { bucket: keys.key('value', name), field: digest(name), clearable: true, clocks: [] }
}

/** A read of an application's value. */
export class ValueLookup implements Lookup {
  readonly key: string
  readonly source = VALUES
  readonly bson = applicationBson
  readonly isValue = true

  constructor(
    private readonly engine: Engine,
    private readonly name: string,
    readonly policy: Policy,
    readonly load?: () => unknown,
    readonly loadsAlone = false,
  ) {
    this.key = `value ${name}`
  }

  plan(): Plan {
    return planOfValue(this.engine, this.name)
  }
}
