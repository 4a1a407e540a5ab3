import type { BsonLibrary } from '../core/codec/bson-types'
import { FreshgooseError } from '../core/errors'
import { install, installedMongoose } from '../mongoose/install'
import type { Base } from '../mongoose/internals'

/* eslint-disable @typescript-eslint/no-require-imports -- these packages are the application's, and may be absent */

function ifInstalled<T>(load: () => T): T | undefined {
  try {
    return load()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined
    throw error
  }
}

/** A plugin registered too late never runs, so `.cache()` has to be there already to say so. */
export function installOnMongoose(): void {
  const mongoose = ifInstalled(() => require('mongoose') as Base)
  if (mongoose) install(mongoose)
}

let driverBson: BsonLibrary | undefined

/** The BSON classes in which a stored value comes back: Mongoose's, or else the driver's or bson's own. */
export function applicationBson(): BsonLibrary {
  if (installedMongoose) return installedMongoose.mongo.BSON
  driverBson ??=
    ifInstalled(() => (require('mongodb') as { BSON: BsonLibrary }).BSON) ??
    ifInstalled(() => require('bson') as BsonLibrary)
  if (driverBson) return driverBson
  throw new FreshgooseError(
    'UNSUPPORTED_VALUE',
    'The stored value holds BSON types. Install mongoose, mongodb or bson to read it.',
  )
}
