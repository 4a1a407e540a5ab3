import { patchConnections } from './clients'
import type { Base } from './internals'
import { patchModels } from './models'
import { patchPluginLists } from './plugin-lists'
import { patchAggregates } from './reads/aggregate-patch'
import { patchQueries } from './reads/query-patch'
import { followPathEdits } from './shortcuts/model-state'
import { patchDriver } from './writes/driver-patch'

const patched = new WeakSet<object>()

/** The Mongoose copy that was patched last, whose BSON classes the application is taken to use. */
export let installedMongoose: Base | undefined

/** Patches a copy of Mongoose and its driver, once. Models and clients without the plugin behave as before. */
export function install(base: Base): void {
  installedMongoose = base
  if (!patched.has(base.Query)) {
    patched.add(base.Query)
    patchPluginLists(base)
    followPathEdits(base)
    patchModels(base)
    patchConnections(base)
    patchQueries(base.Query.prototype)
    patchAggregates(base.Aggregate.prototype)
  }
  if (!patched.has(base.mongo.Collection)) {
    patched.add(base.mongo.Collection)
    patchDriver(base.mongo)
  }
}
