import type { mongo } from 'mongoose'
import type { Engine } from '../../core/engine'
import { FreshgooseError } from '../../core/errors'
import { onlyServerOf } from '../internals'
import { clientIdOf, type Target } from '../reads/target'
import { Watcher } from './watcher'

export function checkWatchable(client: mongo.MongoClient): void {
  if (onlyServerOf(client) !== 'Standalone') return
  throw new FreshgooseError(
    'WATCH_UNSUPPORTED',
    'watch: true needs change streams, which a standalone MongoDB does not have. Run a replica set (one member is enough), or turn watch off.',
  )
}

/** One cache's watchers, one for each database that it reads. */
export class Watchers {
  private readonly watchers = new Map<string, Watcher>()

  constructor(private readonly engine: Engine) {
    engine.closers.add(
      async () => void (await Promise.all([...this.watchers.values()].map((watcher) => watcher.stop()))),
    )
  }

  watcherFor({ client, database }: Target): Watcher {
    const key = `${clientIdOf(client)} ${database}`
    let watcher = this.watchers.get(key)
    if (!watcher) {
      checkWatchable(client)
      this.watchers.set(key, (watcher = new Watcher(this.engine, client, database)))
      void watcher.ended.then(() => this.watchers.delete(key))
    }
    return watcher
  }
}
