import type { Engine } from '../core/engine'
import { digest } from '../core/ids'
import { unexpected } from '../core/input/checks'
import type { Lookup, Plan, Policy } from '../core/read/lookup'
import type { Source } from '../core/telemetry'
import { applicationBson } from '../setup/peers'

/** Converts between an entity and the plain data that is stored. */
export interface Conversion<T, Stored = never> {
  /** Turns a result into data that can be stored. */
  serialize?(value: T): unknown
  /** Turns that data back into a result, on a miss as on a hit. */
  revive?(stored: Stored): T
}

/** Where a value lives: one entry, named by `member`, in the bucket named by `name`. */
export interface Place {
  kind: 'value' | 'function'
  name: string
  member: string
}

export function checkFunction(name: string, value: unknown, isOptional = false): void {
  if (typeof value !== 'function' && !(isOptional && value === undefined))
    throw unexpected('INVALID_OPTION', name, 'a function', value)
}

export function checkConversion({ serialize, revive }: Conversion<unknown>): void {
  checkFunction('serialize', serialize, true)
  checkFunction('revive', revive, true)
}

export function planFor({ keys }: Engine, { kind, name, member }: Place): Plan {
  return { bucket: keys.key(kind, name), field: digest(`${name.length}:${name}${member}`), clearable: true, clocks: [] }
}

/** A read of an application's value. */
export class ValueLookup implements Lookup {
  readonly key: string
  readonly bson = applicationBson
  readonly isValue = true

  constructor(
    private readonly engine: Engine,
    private readonly place: Place,
    readonly source: Source,
    readonly policy: Policy,
    readonly load?: () => unknown,
    readonly accept?: Lookup['accept'],
    readonly loadsAlone = false,
  ) {
    this.key = `${place.kind} ${place.name.length}:${place.name}${place.member}`
  }

  plan(): Plan {
    return planFor(this.engine, this.place)
  }
}

/** Null and undefined mean that there is no entity, so neither is converted. */
export function converted(value: unknown, convert: ((value: never) => unknown) | undefined): unknown {
  return convert && value !== undefined && value !== null ? convert(value as never) : value
}
