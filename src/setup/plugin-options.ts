import { checkOptionNames, parseBoolean } from '../core/input/checks'
import type { Configure } from '../mongoose/plugin'
import type { CacheHost } from './cache-host'
import { type CacheOptions, OPTION_NAMES } from './options'

export interface PluginOptions extends CacheOptions {
  /** Caches every read of these models unless it calls `.cache(false)`. */
  auto?: boolean | undefined
  /** Mongoose's own option: applies a global plugin only to schemas with one of these `pluginTags`. */
  tags?: string[] | undefined
  /** Mongoose's own option. */
  deduplicate?: boolean | undefined
}

const OWNER = 'The cache plugin'

export function configurerOf(host: CacheHost): Configure<PluginOptions> {
  return (options = {}, mayOpen) => {
    checkOptionNames(OWNER, options, [...OPTION_NAMES, 'auto', 'deduplicate', 'tags'])
    const { auto, deduplicate, tags, ...settings } = options
    const isAuto = auto === undefined ? undefined : parseBoolean('auto', auto, false)
    if (mayOpen && Object.keys(settings).length > 0) host.open(OWNER, settings)
    return isAuto
  }
}
