import type { Connection, Model, mongo, Mongoose } from 'mongoose'
import type { Fields } from '../core/objects'
import type { CacheRequest } from './reads/cache-request'

// What freshgoose uses of Mongoose and the driver beyond their published typings.

export type Method = (this: never, ...args: never[]) => unknown
export type AnyModel = Model<unknown>
export type Base = Mongoose & { plugins: [unknown][]; events: NodeJS.EventEmitter }
export type AnyConnection = Connection & { plugins: [unknown][]; base: Base; otherDbs: Connection[] }

export type DriverCollection = mongo.Collection & { client: mongo.MongoClient }

/** Mongoose's object around a driver collection, which holds calls back until the connection is open. */
export interface Wrapper {
  name: string
  conn: Connection
  collection: DriverCollection | null
  find(filter: unknown, options?: Fields): mongo.FindCursor | Promise<mongo.FindCursor>
  aggregate(pipeline: unknown, options: Fields): mongo.AggregationCursor | Promise<mongo.AggregationCursor>
  findOne(filter: unknown, options: Fields): Promise<unknown>
  countDocuments(filter: unknown, options: Fields): Promise<unknown>
  estimatedDocumentCount(options: Fields): Promise<unknown>
  distinct(field: unknown, filter: unknown, options: Fields): Promise<unknown>
}

export interface PopulateEntry extends Fields {
  path: string
  options?: Fields
  populate?: unknown
}

/** `false` is `.cache(false)`. */
export type CacheChoice = CacheRequest | false

export interface Hooks {
  _pres: Map<string, unknown[]>
  _posts: Map<string, unknown[]>
}

export interface QueryInternals {
  op?: string
  model: AnyModel
  options: Fields
  mongooseCollection: Wrapper
  /** The one place whose contents survive `clone`, `merge` and `toConstructor`. */
  _mongooseOptions: Fields & { cache?: CacheChoice; populate?: Record<string, PopulateEntry> }
  _conditions?: Fields | null
  _fields?: Fields | null
  _userProvidedFields?: Fields
  _distinct?: string
  _error?: unknown
  _castConditions?: () => void
  _optionsForExec?: () => Fields
  _transforms: unknown[]
  _hooks?: Hooks
  _queryMiddleware?: Hooks
  _executionStack?: unknown
  _execCount?: number
  clone(): QueryInternals
  exec(): Promise<unknown>
}

export interface AggregateInternals {
  _model?: AnyModel
  _pipeline: Fields[]
  options: Fields
  exec(): Promise<unknown>
}

export type ServerKind = 'Standalone' | 'RSSecondary' | 'other'

/** What the client's only server is. With several servers it is 'other'. */
export function onlyServerOf(client: mongo.MongoClient): ServerKind {
  const { topology } = client as { topology?: { description: mongo.TopologyDescription } }
  const [server, ...others] = topology?.description.servers.values() ?? []
  const type = others.length === 0 ? server?.type : undefined
  return type === 'Standalone' || type === 'RSSecondary' ? type : 'other'
}

/** Replaces a method with one built around it. A method that this version lacks is left out. */
export function wrapMethod<Original extends Method>(
  owner: object,
  name: string,
  wrap: (original: Original) => Method,
): void {
  const original = (owner as Fields)[name]
  if (typeof original === 'function') (owner as Fields)[name] = wrap(original as Original)
}
