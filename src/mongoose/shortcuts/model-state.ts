import type { Schema } from 'mongoose'
import type { Fields } from '../../core/objects'
import { type AnyModel, type Base, type Method, type Wrapper, wrapMethod } from '../internals'
import { isMongoosesOwn, isOurs } from './hookless'
import { casterOf, partsOf, populatesPurely } from './purity'

let pathEdits = 0

function countingEdits(original: (...args: unknown[]) => unknown): Method {
  return function (this: unknown, ...args: unknown[]) {
    if (args.length > 0) pathEdits++
    return original.apply(this, args)
  }
}

/** Counts the edits of any schema's paths that could change a query, so that a hit need not look at every path. */
export function followPathEdits(base: Base): void {
  for (const name of ['select', 'set', 'get', 'ref', 'castFunction'])
    wrapMethod(base.SchemaType.prototype, name, countingEdits)
  for (const name of ['add', 'remove']) wrapMethod(base.Schema.prototype as object, name, countingEdits)
  for (const type of new Set<object>(Object.values(base.Schema.Types))) wrapMethod(type, 'cast', countingEdits)
}

function pathSettingsOf(schema: Schema): unknown[] {
  return partsOf(schema).paths.flatMap((path) => {
    const { selected } = path as unknown as Fields
    return [selected, casterOf(path), path.setters.length, path.getters.length, path.options.ref as unknown]
  })
}

/** What a populate calls, and an assembled one skips. A plugin may replace any of them, to add a filter. */
function populateMethodsOf(model: AnyModel): [exec: unknown, ...others: unknown[]] {
  const { find, populate, Query } = model as unknown as Fields & { Query: { prototype: Fields } }
  return [Query.prototype.exec, Query.prototype.find, find, populate]
}

/** What Mongoose's reads consult besides the query and the schema's paths. */
function settingsOf(model: AnyModel): unknown[] {
  const { db, base, schema, collection, Query } = model as unknown as Record<
    string,
    { options?: Fields; models?: Fields; prototype?: Fields }
  >
  const ofBase = base!.options!
  const ofConnection = db!.options
  const ofSchema = schema!.options!
  return [
    (collection as Wrapper).collection,
    db!.models![model.modelName],
    // Replaced when the schema is recompiled.
    Query!.prototype!._queryMiddleware,
    model.discriminators,
    ofBase.sanitizeProjection,
    ofBase.translateAliases,
    ofBase.selectPopulatedPaths,
    ofBase.strictPopulate,
    ofBase.strictQuery,
    ofSchema.strictQuery,
    ofConnection?.sanitizeProjection,
    ofConnection?.translateAliases,
    ofSchema.read,
    ofSchema.readConcern,
    ofSchema.defaultSort,
  ]
}

function areSame(a: unknown[], b: unknown[]): boolean {
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false
  return a.length === b.length
}

/** A model as it was when a shortcut was made. */
export class ModelState {
  private static readonly latest = new WeakMap<AnyModel, ModelState>()

  private readonly settings: unknown[]
  private readonly pathSettings: unknown[]
  private readonly populateMethods: unknown[]
  private checkedAtEdit = pathEdits
  private isPopulatePure?: boolean

  private constructor(readonly model: AnyModel) {
    this.settings = settingsOf(model)
    this.populateMethods = populateMethodsOf(model)
    this.pathSettings = pathSettingsOf(model.schema as Schema)
  }

  static of(model: AnyModel): ModelState {
    if (!this.latest.get(model)?.isCurrentFor(true)) this.latest.set(model, new ModelState(model))
    return this.latest.get(model)!
  }

  isCurrentFor(isPopulated: boolean): boolean {
    if (isPopulated && !areSame(this.populateMethods, populateMethodsOf(this.model))) return false
    if (this.checkedAtEdit !== pathEdits) {
      if (!areSame(this.pathSettings, pathSettingsOf(this.model.schema as Schema))) return false
      this.checkedAtEdit = pathEdits
    }
    return areSame(this.settings, settingsOf(this.model))
  }

  get populatesPurely(): boolean {
    const [exec, ...others] = this.populateMethods
    return (this.isPopulatePure ??=
      isOurs(exec) && others.every(isMongoosesOwn) && populatesPurely(this.model.schema as Schema))
  }

  /** False while something that no signature shows has a say: an ambient transaction, or `trusted()` marks. */
  get isPlainNow(): boolean {
    const { base, db } = this.model as unknown as {
      base: { options: Fields; transactionAsyncLocalStorage?: { getStore(): unknown } }
      db: { options?: Fields; config?: Fields }
    }
    const sanitizes = db.config?.sanitizeFilter ?? db.options?.sanitizeFilter ?? base.options.sanitizeFilter
    return !sanitizes && base.transactionAsyncLocalStorage?.getStore() === undefined
  }
}
