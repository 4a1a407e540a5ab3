import type { Schema } from 'mongoose'
import type { Host } from '../core/host'
import { unexpected } from '../core/input/checks'
import { adopt } from './clients'
import { install } from './install'
import { type AnyConnection, type AnyModel, type Base, wrapMethod } from './internals'
import { register, registrationOfSchema } from './registration'

const followedBases = new WeakMap<object, WeakSet<Base>>()

/** A plugin registered on Mongoose or on a connection covers that connection's writes even if it has no models. */
function followConnections(base: Base, host: Host, plugin: object): void {
  const followed = followedBases.get(plugin) ?? new WeakSet()
  const isGlobal = base.plugins.some(([registered]) => registered === plugin)
  if (!isGlobal || followed.has(base)) return
  followedBases.set(plugin, followed.add(base))
  for (const connection of base.connections) adopt(connection, host)
  base.events.on('createConnection', (connection: AnyConnection) => adopt(connection, host))
}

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

/** Does the work of `plugin` for one schema. */
export function applyPlugin(plugin: object, host: Host, target: object, auto: boolean | undefined): void {
  const schema = target as Schema & { base?: Base; instanceOfSchema?: boolean }
  if (!schema?.instanceOfSchema || !schema.base) {
    throw unexpected(
      'INVALID_ARGUMENT',
      "The plugin's first argument, as in mongoose.plugin(cachePlugin),",
      'a schema',
      target,
    )
  }
  install(schema.base)
  const earlier = registrationOfSchema(schema)
  // Global plugins run last, and must not undo what was chosen for this schema.
  register(schema, { host: earlier?.host ?? host, auto: earlier?.auto ?? auto })

  schema.on('init', (model: AnyModel) => {
    install(model.base as Base)
    followConnections(model.base as Base, host, plugin)
    followModel(model, host)
  })
  // A schema that is given the plugin after its model was compiled has had its 'init' already.
  if (!(schema as { $globalPluginsApplied?: boolean }).$globalPluginsApplied) return
  for (const connection of schema.base.connections) {
    for (const model of Object.values(connection.models))
      if (model.schema === schema) followModel(model as AnyModel, host)
  }
}
