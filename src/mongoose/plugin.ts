import type { Schema } from 'mongoose'
import type { Host } from '../core/host'
import { unexpected } from '../core/input/checks'
import { adopt, adoptAll } from './clients'
import { install } from './install'
import type { Base } from './internals'
import { adoptCompiled } from './models'
import { onListed } from './plugin-lists'
import { register, registrationOfSchema } from './registration'

type PluggedSchema = Schema & { base: Base; instanceOfSchema?: boolean }

/** Checks a plugin's options, opens the cache with any that are its own if `mayOpen`, and gives `auto`. */
export type Configure<Options> = (options: Options | undefined, mayOpen: boolean) => boolean | undefined

function applyTo(schema: PluggedSchema, plugin: object, host: Host, auto: boolean | undefined): void {
  install(schema.base)
  const earlier = registrationOfSchema(schema)
  // Global plugins run last, and must not undo what was chosen for this schema.
  register(schema, { host: earlier?.host ?? host, auto: earlier?.auto ?? auto })
  adoptCompiled(schema, host)
  // In a copy of Mongoose that was not patched until now, nothing heard the plugin being listed.
  if (schema.base.plugins.some(([listed]) => listed === plugin)) adoptAll(schema.base, host)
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
