import type { Duration } from '../core/input/duration'
import type { Conversion } from '../values/value-lookup'

/* eslint-disable @typescript-eslint/no-explicit-any -- a decorator's options are written before its method's types are known */

export type AsyncFunction = (this: any, ...args: any[]) => PromiseLike<any>
type Of<F, Result> = F extends (this: infer This, ...args: infer Args) => unknown
  ? (this: This, ...args: Args) => Result
  : never

/** The part of https://standardschema.dev that is used. Zod, Valibot and ArkType schemas all have it. */
export interface StandardSchema {
  readonly '~standard': {
    validate(value: unknown): StandardResult | Promise<StandardResult>
  }
}

export interface StandardResult {
  readonly value?: unknown
  readonly issues?:
    readonly { readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined }[] | undefined
}

export interface CachedOptions<F extends AsyncFunction = AsyncFunction> extends Conversion<
  Awaited<ReturnType<F>>,
  any
> {
  /** Names the function's entries, for invalidations. */
  prefix: string
  /** What identifies a call. Default: all its arguments. */
  args?: Of<F, unknown>
  /** Default one hour. */
  ttl?: Duration
  /** For this long after `ttl`, an entry that merely expired is served while one refresh runs. */
  staleTtl?: Duration
  /** Hits and misses both return this schema's output. A stored value that fails it is a miss. */
  schema?: StandardSchema
  /** Separates entries whose shape has changed. An invalidation reaches every version. */
  version?: number | string
}

export interface Invalidation<Identify> {
  /** The `prefix` of a cached function. */
  prefix: string
  /** Must give what that function's `args` gives. Default: all the arguments. */
  args?: Identify
}

export interface InvalidatesOptions<F extends AsyncFunction = AsyncFunction> {
  invalidations: readonly Invalidation<Of<F, unknown>>[]
  /** How long the entries stay uncacheable after the function settles. Default 3 seconds. */
  lockTtl?: Duration
}

export interface InvalidatesBatchOptions<F extends AsyncFunction = AsyncFunction, Item = any> {
  /** Picks the items out of the call's arguments. */
  items: Of<F, Iterable<Item>>
  invalidations: readonly Invalidation<(this: ThisParameterType<F>, item: Item) => unknown>[]
  lockTtl?: Duration
}

type MethodNames<T> = { [Name in keyof T]: T[Name] extends AsyncFunction ? Name : never }[keyof T]
type Scopes<T> = {
  [Name in MethodNames<T>]?: T[Name] extends (...args: infer Args) => unknown
    ? (this: T, ...args: Args) => unknown
    : never
}

export interface RepositoryOptions<T> extends Conversion<any, any> {
  prefix: string
  /** For each method to cache, a function from its arguments to its scope. */
  reads: Scopes<T>
  /** For each method that writes, a function from its arguments to the scope that it invalidates, or an array of scopes. */
  writes?: Scopes<T>
  /** Default one hour. */
  ttl?: Duration
  staleTtl?: Duration
  /** Default 3 seconds. */
  lockTtl?: Duration
  version?: number | string
}

/** Works as a standard decorator and under `experimentalDecorators`. */
export interface AsyncMethodDecorator {
  <F extends AsyncFunction>(method: F, context: ClassMethodDecoratorContext): F
  <F extends AsyncFunction>(
    target: object,
    name: string | symbol,
    descriptor: TypedPropertyDescriptor<F>,
  ): TypedPropertyDescriptor<F>
}
