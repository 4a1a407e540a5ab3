import type { Duration } from '../core/input/duration'
import type { Conversion } from '../values/conversion'

/* eslint-disable @typescript-eslint/no-explicit-any -- a decorator's options are written before its method's types are known */

export type AsyncFunction = (this: any, ...args: any[]) => PromiseLike<any>
type Of<F, Result> = F extends (this: infer This, ...args: infer Args) => unknown
  ? (this: This, ...args: Args) => Result
  : never

/** The part of https://standardschema.dev that is used. Zod, Valibot and ArkType schemas all have it. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    validate(value: unknown): StandardResult | Promise<StandardResult>
    readonly types?: { readonly output: Output } | undefined
  }
}

export interface StandardResult {
  readonly value?: unknown
  readonly issues?: readonly unknown[] | undefined
}

export interface CachedOptions<F extends AsyncFunction = AsyncFunction> extends Conversion<Awaited<ReturnType<F>>> {
  /** Names the function's entries. Two wrapped functions need two prefixes; decorated methods may share one. */
  prefix: string
  /** What identifies a call. Default: all its arguments. */
  args?: Of<F, unknown>
  /** Default one hour. */
  ttl?: Duration | undefined
  /** For this long after `ttl`, an entry that merely expired is served while one refresh runs. */
  staleTtl?: Duration | undefined
  /** Hits and misses both return this schema's output. A stored value that fails it is a miss. */
  schema?: StandardSchema
  /** Separates entries whose shape has changed. An invalidation reaches every version. */
  version?: number | string | undefined
}

export interface ValidatedOptions<F extends AsyncFunction, Output> extends CachedOptions<F> {
  schema: StandardSchema<Output>
  revive?: never
}

/** The function as it was, unless it returns a mere thenable, such as a query: its wrapper returns a promise. */
export type Wrapped<F extends AsyncFunction> =
  ReturnType<F> extends Promise<unknown> ? F : Of<F, Promise<Awaited<ReturnType<F>>>>

type Same<A, B> = [A, B] extends [B, A] ? true : false

/** The function as it was, unless its schema's output has another type than its result. */
export type Validated<F extends AsyncFunction, Output, Result = Awaited<ReturnType<F>>> = true extends
  Same<Output, unknown> | (0 extends 1 & Result ? false : Same<Output | undefined, Result | undefined>)
  ? Wrapped<F>
  : Of<F, Promise<Output | Extract<Result, undefined>>>

export interface Invalidation<Identify> {
  /** The `prefix` of a cached function. */
  prefix: string
  /** Must give what that function's `args` gives. Default: all the arguments. */
  args?: Identify
}

export interface InvalidatesOptions<F extends AsyncFunction = AsyncFunction> {
  invalidations: readonly Invalidation<Of<F, unknown>>[]
  /** How long the entries stay uncacheable after the function settles. Default 3 seconds. */
  lockTtl?: Duration | undefined
}

export interface InvalidatesBatchOptions<F extends AsyncFunction = AsyncFunction, Item = any> {
  /** Picks the items out of the call's arguments. */
  items: Of<F, Iterable<Item>>
  invalidations: readonly Invalidation<(this: ThisParameterType<F>, item: Item) => unknown>[]
  lockTtl?: Duration | undefined
}

type MethodNames<T> = { [Name in keyof T]: T[Name] extends AsyncFunction ? Name : never }[keyof T]
type Scopes<T> = {
  [Name in MethodNames<T>]?: T[Name] extends (...args: infer Args) => unknown
    ? (this: T, ...args: Args) => unknown
    : never
}

export interface RepositoryOptions<T> {
  prefix: string
  /** For each method to cache, a function from its arguments to its scope. */
  reads: Scopes<T>
  /** For each method that writes, a function from its arguments to the scope that it invalidates, or an array of scopes. */
  writes?: Scopes<T>
  /** Default one hour. */
  ttl?: Duration | undefined
  staleTtl?: Duration | undefined
  /** Default 3 seconds. */
  lockTtl?: Duration | undefined
  version?: number | string | undefined
  /** Turns the result of the read named `method` into data that can be stored. */
  serialize?(result: any, method: MethodNames<T>): unknown
  /** Turns that data back into a result, on a miss as on a hit. */
  revive?(stored: any, method: MethodNames<T>): unknown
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
