import { promisify } from 'node:util'
import type { mongo } from 'mongoose'
import type { Tags } from '../../core/clock'
import type { Fields } from '../../core/objects'
import { hostsOf } from '../clients'
import { type DriverCollection, wrapMethod } from '../internals'
import { CREATION } from '../reads/catalog'
import { DEFINITION, describeCommand, touchesOfPipeline } from './commands'
import { afterItsWrites, dispatchWrite, wideningIfEdited } from './dispatch'
import {
  assignId,
  type BulkBuilder,
  describeBulk,
  describeClientBulk,
  describeDocumentWrite,
  DOCUMENT_WRITES,
} from './document-writes'
import type { DriverWrite, Touch } from './driver-write'
import { describeCommit, type Session } from './transactions'

type Db = mongo.Db & { client: mongo.MongoClient }
type Cursor = mongo.AggregationCursor & { client: mongo.MongoClient; aggregateOptions?: Fields }
type Original = (...args: unknown[]) => unknown
type Describe<Owner> = (owner: Owner, ...args: never[]) => DriverWrite

function safely(describe: () => DriverWrite): DriverWrite {
  try {
    return describe()
  } catch {
    // The arguments are malformed, which is the driver's to report. Should it accept them, anything may change.
    return { touches: [], wholeDatabase: true }
  }
}

/** Guards methods of one driver class, for the clients that use the plugin. */
function intercept<Owner>(
  prototype: object,
  clientOf: (owner: Owner) => mongo.MongoClient,
  methods: Record<string, Describe<Owner>>,
): void {
  for (const [name, describe] of Object.entries(methods)) {
    wrapMethod<Original>(prototype, name, (original) => {
      return function (this: Owner, ...args: unknown[]): unknown {
        const client = clientOf(this)
        const hosts = hostsOf(client)
        if (!hosts) return original.apply(this, args)
        const describeCall = (): DriverWrite => safely(() => describe(this, ...(args as never[])))
        const write = describeCall()
        if (write.touches.length === 0 && !write.wholeDatabase) return original.apply(this, args)

        // Cursors of the earliest drivers of Mongoose 8 start through a callback.
        const callback = name === '_initialize' && typeof args[1] === 'function' ? (args.pop() as Original) : undefined
        const run = (): unknown => (callback ? promisify(original) : original).apply(this, args as [])
        const result = dispatchWrite({ hosts, client, write: wideningIfEdited(write, describeCall), run })
        return callback ? void result.then((value) => callback(undefined, value), callback) : result
      }
    })
  }
}

const touch = (database: string, collection: string, tags: Tags = DEFINITION): Touch => ({ database, collection, tags })
const redefine = (database: string, ...collections: string[]): DriverWrite => ({
  touches: collections.map((name) => touch(database, name)),
})

/** Mongoose asks for its indexes at every start, which must not empty the cache unless one is really new. */
function patchIndexCreation(
  prototype: object,
  name: string,
  optionsAt: number,
  collectionOf: (owner: never, first: never) => DriverCollection,
): void {
  wrapMethod<Original>(prototype, name, (original) => {
    return function (this: never, ...args: unknown[]): unknown {
      const collection = collectionOf(this, args[0] as never)
      const hosts = hostsOf(collection.client)
      if (!hosts) return original.apply(this, args)
      const options = args[optionsAt] as Fields | null | undefined
      let existing: unknown[] = []
      const write: DriverWrite = {
        touches: [touch(collection.dbName, collection.collectionName, [CREATION])],
        options: { session: options?.session },
        isSetUp: true,
        narrow: (created) => [[created].flat().every((index) => existing.includes(index)) ? [CREATION] : DEFINITION],
      }
      const run = async (): Promise<unknown> => {
        const indexes = await collection
          .listIndexes({ readPreference: 'primary' })
          .toArray()
          .catch(() => [])
        existing = indexes.map((index: Fields) => index.name)
        return original.apply(this, args)
      }
      return dispatchWrite({ hosts, client: collection.client, write, run })
    }
  })
}

function patchCollections(driver: typeof mongo): void {
  const documentWrites = Object.entries(DOCUMENT_WRITES).map(
    ([name, describe]): [string, Describe<DriverCollection>] => [
      name,
      (collection, ...args) =>
        describeDocumentWrite(
          collection,
          describe(...(args as unknown[]).map((argument) => (argument ?? undefined) as never)),
        ),
    ],
  )
  const redefineOwn = ({ dbName, collectionName }: DriverCollection): DriverWrite => redefine(dbName, collectionName)
  intercept<DriverCollection>(driver.Collection.prototype, ({ client }) => client, {
    ...Object.fromEntries(documentWrites),
    drop: redefineOwn,
    dropIndex: redefineOwn,
    dropIndexes: redefineOwn,
    rename: ({ dbName, collectionName }, to: string) => redefine(dbName, collectionName, to),
  })
  wrapMethod<Original>(driver.Collection.prototype, 'insertOne', (insertOne) => {
    return function (this: DriverCollection, ...args: unknown[]): unknown {
      if (hostsOf(this.client)) assignId(this, args[0], args[1] as Fields | undefined)
      return insertOne.apply(this, args)
    }
  })
  const builders = Object.getPrototypeOf(driver.OrderedBulkOperation.prototype) as object
  intercept<BulkBuilder>(builders, ({ s }) => s.collection.client, { execute: describeBulk })
  for (const name of ['createIndex', 'createIndexes'])
    patchIndexCreation(driver.Collection.prototype, name, 1, (collection) => collection)
}

function commandOn(database: string, command: unknown, options?: Fields): DriverWrite {
  const write = describeCommand(database, command)
  return { ...write, options: { ...write.options, ...options } }
}

function patchDatabases(driver: typeof mongo): void {
  intercept<Db>(driver.Db.prototype, ({ client }) => client, {
    createCollection: ({ databaseName }, name: string, options?: Fields) => ({
      touches: [touch(databaseName, name, [CREATION])],
      options,
      isSetUp: options?.viewOn === undefined,
    }),
    dropCollection: ({ databaseName }, name: string) => redefine(databaseName, name),
    renameCollection: ({ databaseName }, from: string, to: string) => redefine(databaseName, from, to),
    dropDatabase: ({ databaseName }) => ({ touches: [], wholeDatabase: databaseName }),
    command: ({ databaseName }, command: unknown, options?: Fields) => commandOn(databaseName, command, options),
  })
  intercept<{ s: { db: Db } }>(driver.Admin.prototype, ({ s }) => s.db.client, {
    command: (_admin, command: unknown, options?: Fields) => commandOn('admin', command, options),
  })
  patchIndexCreation(
    driver.Db.prototype,
    'createIndex',
    2,
    (db: Db, name: string) => db.collection(name) as DriverCollection,
  )
}

/** A cursor writes when it is first read, not when it is made. */
function patchCursors(driver: typeof mongo): void {
  intercept<Cursor>(driver.AggregationCursor.prototype, ({ client }) => client, {
    _initialize: ({ namespace, pipeline, aggregateOptions }) => ({
      touches: touchesOfPipeline(namespace.db, pipeline, aggregateOptions?.out),
      options: aggregateOptions,
    }),
  })
  wrapMethod<(command: unknown, options?: Fields) => Cursor>(driver.Db.prototype, 'runCursorCommand', (original) => {
    return function (this: Db, command: unknown, options?: Fields): Cursor {
      const cursor = original.call(this, command, options)
      intercept(cursor, () => this.client, { _initialize: () => commandOn(this.databaseName, command, options) })
      return cursor
    }
  })
}

/** Intercepts at the driver, where no write that Mongoose or the application makes can get past. */
export function patchDriver(driver: typeof mongo): void {
  patchCollections(driver)
  patchDatabases(driver)
  patchCursors(driver)
  intercept<mongo.MongoClient>(driver.MongoClient.prototype, (client) => client, { bulkWrite: describeClientBulk })
  intercept<Session>(driver.ClientSession.prototype, ({ client }) => client, { commitTransaction: describeCommit })
  wrapMethod(driver.ClientSession.prototype, 'endSession', afterItsWrites)
  wrapMethod(driver.MongoClient.prototype, 'close', afterItsWrites)
}
