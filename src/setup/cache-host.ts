import { isDeepStrictEqual } from 'node:util'
import { Engine } from '../core/engine'
import { FreshgooseError } from '../core/errors'
import type { Host } from '../core/host'
import type { Settings } from '../core/settings'
import { createCacheEvents } from '../core/telemetry'
import { type CacheOptions, parseSettings } from './options'
import { checkIsOnlyProcess, chooseStore, openStore, type StoreChoice } from './store-choice'

const OPTION_OF_SETTING: Partial<Record<keyof Settings, string>> = {
  ttlMs: 'ttl',
  localTtlMs: 'localTTL',
  timeoutMs: 'timeout',
  rejectWrites: 'onRedisDown',
}

function isSameStore(a: StoreChoice, b: StoreChoice): boolean {
  return a.kind === 'address' ? isDeepStrictEqual(a, b) : a.kind === b.kind && a.target === b.target
}

function fixFor(opener: string | undefined, latecomer: string | undefined): string {
  if (opener === undefined)
    return 'It was opened with defaults by its first use, so call init() before any query or write.'
  if (opener !== latecomer)
    return `${opener} has set its options already. Give them all there; the plugin then needs only auto.`
  return 'Call init() once, await closeCache() before calling it again, or use Cache.create() for a second cache.'
}

/** Owns a cache's engine from opening to closing. Its events outlast both. */
export class CacheHost implements Host {
  readonly events = createCacheEvents()

  private opened?: { engine: Engine; store: StoreChoice; owner: string | undefined }
  private isClosed = false

  constructor(private readonly defaultLocalTtlMs: number) {}

  get engine(): Engine {
    if (!this.opened) this.open(undefined, {})
    return this.opened!.engine
  }

  get configuredEngine(): Engine | undefined {
    return this.opened?.engine
  }

  /** Does nothing if the cache is open with the same settings, and throws if they differ. First use has no `owner`. */
  open(owner: string | undefined, options: CacheOptions): void {
    const settings = parseSettings(owner ?? 'init()', options, this.defaultLocalTtlMs)
    const store = chooseStore(options)
    if (this.opened && !this.isClosed) return this.checkUnchanged(owner, settings, store)
    if (store.kind === 'memory' && options.store === undefined) checkIsOnlyProcess()
    this.opened = { engine: new Engine(settings, openStore(store, settings), this.events), store, owner }
    this.isClosed = false
  }

  async close(): Promise<void> {
    this.isClosed = this.opened !== undefined
    await this.opened?.engine.close()
  }

  private checkUnchanged(owner: string | undefined, settings: Settings, store: StoreChoice): void {
    const { engine, owner: opener } = this.opened!
    const names = Object.keys(settings) as (keyof Settings)[]
    const changed = names
      .filter((name) => !isDeepStrictEqual(settings[name], engine.settings[name]))
      .map((name) => OPTION_OF_SETTING[name] ?? name)
    if (!isSameStore(store, this.opened!.store)) changed.unshift('redis')
    if (changed.length === 0) return
    throw new FreshgooseError(
      'ALREADY_INITIALIZED',
      `The cache is already open with a different ${changed.join(', ')}. ${fixFor(opener, owner)}`,
    )
  }
}
