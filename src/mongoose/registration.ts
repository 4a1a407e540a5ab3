import type { Host } from '../core/host'
import type { AnyModel } from './internals'

/** What the plugin leaves on a schema. */
export interface Registration {
  host: Host
  auto: boolean | undefined
}

// Statics are the part of a schema that its clones and its discriminators inherit.
const STATIC = '$freshgoose'

interface SchemaWithStatics {
  statics: object
}

type Statics = Record<string, (() => Registration) | undefined>

export function register(schema: SchemaWithStatics, registration: Registration): void {
  ;(schema.statics as Statics)[STATIC] = () => registration
}

export function registrationOfSchema(schema: SchemaWithStatics): Registration | undefined {
  return (schema.statics as Statics)[STATIC]?.()
}

export function registrationOf(model: AnyModel | undefined): Registration | undefined {
  return model && registrationOfSchema(model.schema as SchemaWithStatics)
}
