import type { Schema } from 'mongoose'
import type { Fields } from '../../core/objects'
import { type AnyModel, type Base, type Wrapper, wrapMethod } from '../internals'
import { partsOf, populatesPurely } from './purity'

let pathEdits = 0

/** Counts the edits of any schema's paths that could change a query, so that a hit need not look at every path. */
export function followPathEdits(base: Base): void {
  for (const name of ['select', 'set', 'ref', 'castFunction']) {
    wrapMethod<(...args: unknown[]) => unknown>(base.SchemaType.prototype, name, (original) => {
      return function (this: unknown, ...args: unknown[]) {
        if (args.length > 0) pathEdits++
        return original.apply(this, args)
      }
    })
  }
}

function pathSettingsOf(schema: Schema): unknown[] {
  return partsOf(schema).paths.flatMap((path) => {
    const { selected, _castFunction } = path as unknown as Fields
    return [selected, _castFunction, path.setters.length, path.options.ref as unknown]
  })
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
  private checkedAtEdit = pathEdits
  private isPopulatePure?: boolean

  private constructor(readonly model: AnyModel) {
    this.settings = settingsOf(model)
    this.pathSettings = pathSettingsOf(model.schema as Schema)
  }

  static of(model: AnyModel): ModelState {
    if (!this.latest.get(model)?.isCurrent) this.latest.set(model, new ModelState(model))
    return this.latest.get(model)!
  }

  get isCurrent(): boolean {
    if (this.checkedAtEdit !== pathEdits) {
      if (!areSame(this.pathSettings, pathSettingsOf(this.model.schema as Schema))) return false
      this.checkedAtEdit = pathEdits
    }
    return areSame(this.settings, settingsOf(this.model))
  }

  get populatesPurely(): boolean {
    return (this.isPopulatePure ??= populatesPurely(this.model.schema as Schema))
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
