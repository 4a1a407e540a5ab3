import type { Schema } from 'mongoose'
import type { Host } from '../core/host'
import { unexpected } from '../core/input/checks'
import { adopt, adoptAll } from './clients'
import { install } from './install'
import { type AnyConnection, type AnyModel, type Base, wrapMethod } from './internals'
import { onListed } from './plugin-lists'
import { register, registrationOfSchema } from './registration'

type PluggedSchema = Schema & { base: Base; instanceOfSchema?: boolean; $globalPluginsApplied?: boolean }

/** Checks a plugin's options, opens the cache with any that are its own if `mayOpen`, and gives `auto`. */
export type Configure<Options> = (options: Options | undefined, mayOpen: boolean) => boolean | undefined

function followModel(model: AnyModel, host: Host): void {
  adopt(model.db, host)
  if (Object.hasOwn(model, 'useConnection')) return
  wrapMethod<(connection: AnyConnection) => unknown>(model, 'useConnection', (original) => {
    return function (this: AnyModel, connection: AnyConnection) {
      const result = original.call(this, connection)
      adopt(connection, host)
      return result
    }
  })
}

function applyTo(schema: PluggedSchema, plugin: object, host: Host, auto: boolean | undefined): void {
  install(schema.base)
  const earlier = registrationOfSchema(schema)
  // Global plugins run last, and must not undo what was chosen for this schema.
  register(schema, { host: earlier?.host ?? host, auto: earlier?.auto ?? auto })

  schema.on('init', (model: AnyModel) => {
    const base = model.base as Base
    install(base)
    // In a copy of Mongoose that was not patched yet, nothing heard the plugin being listed.
    if (base.plugins.some(([listed]) => listed === plugin)) adoptAll(base, host)
    followModel(model, host)
  })
  // A schema that is given the plugin after its model was compiled has had its 'init' already.
  if (!schema.$globalPluginsApplied) return
  const models = schema.base.connections.flatMap((connection) => Object.values(connection.models))
  for (const model of models) if (model.schema === schema) followModel(model as AnyModel, host)
}

function checkSchema(target: unknown): PluggedSchema {
  const schema = target as PluggedSchema | undefined
  if (schema?.instanceOfSchema && schema.base) return schema
  const name = "The plugin's first argument, as in mongoose.plugin(cachePlugin),"
  throw unexpected('INVALID_ARGUMENT', name, 'a schema', target)
}

/** The Mongoose plugin of one cache. */
export function createPlugin<Options extends object>(
  host: Host,
  configure: Configure<Options>,
): (schema: object, options?: Options) => void {
  // Mongoose passes these again for every schema, which must not reopen a cache that has been closed since.
  const listedOptions = new WeakSet<Options>()
  const plugin = (target: object, options?: Options): void => {
    const schema = checkSchema(target)
    applyTo(schema, plugin, host, configure(options, !listedOptions.has(options!)))
  }
  onListed(plugin, (owner, options) => {
    configure(options as Options | undefined, true)
    if (options) listedOptions.add(options as Options)
    if ('connections' in owner) adoptAll(owner, host)
    else adopt(owner, host)
  })
  return plugin
}
