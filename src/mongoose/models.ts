import type { Schema } from 'mongoose'
import type { Host } from '../core/host'
import { adopt } from './clients'
import { type AnyConnection, type AnyModel, type Base, wrapMethod } from './internals'
import { registrationOf } from './registration'

type ModelMethod = (this: AnyModel, ...args: unknown[]) => unknown

/** The Mongoose instance that compiled each schema, which need not be the one that built it. */
const compilers = new WeakMap<object, Base>()

/** Adopts a model's connection if the model has the plugin. */
function adoptingAfter(original: ModelMethod): ModelMethod {
  return function (...args) {
    const result = original.apply(this, args)
    compilers.set(this.schema, this.base as Base)
    const host = registrationOf(this)?.host
    if (host) adopt(this.db, host)
    return result
  }
}

/** A schema's own 'init' event would not do: the copy that `connection.model` may make of a schema never emits it. */
export function patchModels(base: Base): void {
  for (const name of ['init', 'useConnection']) wrapMethod(base.Model, name, adoptingAfter)
}

/** Adopts the connections of the models that were compiled from a schema before it was given the plugin. */
export function adoptCompiled(schema: Schema & { base: Base; $globalPluginsApplied?: boolean }, host: Host): void {
  // Models from before freshgoose was imported were not seen being compiled.
  const compiler = compilers.get(schema) ?? (schema.$globalPluginsApplied ? schema.base : undefined)
  const connections = (compiler?.connections ?? []) as AnyConnection[]
  for (const connection of connections.flatMap((root) => [root, ...root.otherDbs])) {
    if (Object.values(connection.models).some((model) => model.schema === schema)) adopt(connection, host)
  }
}
