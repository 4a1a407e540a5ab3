import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common' with {
  'resolution-mode': 'import',
}
import type * as NestCore from '@nestjs/core' with { 'resolution-mode': 'import' }
import mongoose, { type Connection } from 'mongoose'
import { checkOptionNames, unexpected } from '../core/input/checks'
import { defaultCache } from '../default-cache'
import { Cache, cachePlugin, closeCache, init, type PluginOptions } from '../index'
import { type CacheOptions, OPTION_NAMES } from '../setup/options'

export interface FreshgooseAsyncOptions extends Pick<PluginOptions, 'auto'> {
  imports?: ModuleMetadata['imports']
  inject?: FactoryProvider['inject']
  /** Gives the options of `init`. */
  useFactory: FactoryProvider<CacheOptions>['useFactory']
}

/** Several applications in one process share the default cache, which the last of them closes. */
let applications = 0

/** Done while modules are being declared, which is before any model is compiled. */
function registerPlugin(auto: boolean | undefined): void {
  const { plugins } = mongoose as unknown as { plugins: [unknown, PluginOptions?][] }
  if (plugins.some(([plugin, options]) => plugin === cachePlugin && options?.auto === auto)) return
  mongoose.plugin(cachePlugin, { auto })
}

/** The connections that `@nestjs/mongoose` has yet to close. */
function openConnections(discovery: NestCore.DiscoveryService): Connection[] {
  return discovery
    .getProviders()
    .filter(({ host }) => host?.name === 'MongooseCoreModule')
    .map(({ instance }): unknown => instance)
    .filter((instance) => instance instanceof mongoose.Connection)
    .filter(({ readyState }) => readyState !== mongoose.ConnectionStates.disconnected)
}

/**
 * A write made after the cache has closed is announced to nobody, and Nest's order of global modules depends on how
 * they were imported. So if connections are still open, closing the last of them closes the cache.
 */
async function closeAfter(connections: Connection[]): Promise<void> {
  const open = new Set(connections)
  const closeIfLast = async (): Promise<void> => {
    if (open.size === 0 && --applications === 0) await closeCache()
  }
  for (const connection of connections) {
    const close = connection.close.bind(connection)
    connection.close = async (...args) => {
      try {
        return await close(...args)
      } finally {
        if (open.delete(connection)) await closeIfLast()
      }
    }
  }
  await closeIfLast()
}

function lifecycle(discovery: NestCore.DiscoveryService): object {
  let closing: Promise<void> | undefined
  applications++
  return { onApplicationShutdown: () => (closing ??= closeAfter(openConnections(discovery))) }
}

/**
 * Configures the default cache, adds the plugin to the models of every connection, and makes `Cache` injectable.
 * @example imports: [FreshgooseModule.forRoot({ redis }), MongooseModule.forRoot(url)]
 */
export class FreshgooseModule {
  static forRoot(options: PluginOptions = {}): DynamicModule {
    checkOptionNames('FreshgooseModule.forRoot()', options, [...OPTION_NAMES, 'auto'])
    const { auto, ...settings } = options
    return FreshgooseModule.forRootAsync({ auto, useFactory: () => settings })
  }

  static forRootAsync(options: FreshgooseAsyncOptions): DynamicModule {
    checkOptionNames('FreshgooseModule.forRootAsync()', options, ['imports', 'inject', 'useFactory', 'auto'])
    const { imports = [], inject, useFactory, auto } = options
    if (typeof useFactory !== 'function') {
      throw unexpected('INVALID_OPTION', 'useFactory', "a function that gives the cache's options", useFactory)
    }
    registerPlugin(auto)
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- an ES module cannot be required while the application is still importing it
    const { DiscoveryModule, DiscoveryService } = require('@nestjs/core') as typeof NestCore

    const openCache = async (...injected: unknown[]): Promise<Cache> => {
      init(await useFactory(...injected))
      return defaultCache
    }
    return {
      module: FreshgooseModule,
      global: true,
      imports: [...imports, DiscoveryModule],
      providers: [
        { provide: Cache, inject, useFactory: openCache },
        { provide: Symbol('freshgoose lifecycle'), inject: [DiscoveryService, Cache], useFactory: lifecycle },
      ],
      exports: [Cache],
    }
  }
}
