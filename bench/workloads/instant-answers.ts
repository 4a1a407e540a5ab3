import type { Context } from '../harness/suite'
import type { Read } from './reads'

/** Makes a collection repeat its next answer to a read of this kind for ever, without asking MongoDB again. */
export function answerAtOnce(collection: any, { method, populates }: Read): void {
  const ask = async (args: unknown[]) => Object.getPrototypeOf(collection)[method].apply(collection, args)
  let answer: Promise<any> | undefined

  if (method === 'findOne') {
    collection.findOne = (...args: unknown[]) => (answer ??= ask(args))
    return
  }
  // Lean populate overwrites the documents that it is given.
  const copies = async () => (await answer).map((document: object) => ({ ...document }))
  const cursor = { toArray: () => (populates ? copies() : answer) }
  collection[method] = (...args: unknown[]) => {
    answer ??= ask(args).then((found) => found.toArray())
    return cursor
  }
}

/** The driver's collection, below Mongoose's own and so below wherever a cache hooks in. */
export const driverCollectionOf = (model: Context['Post']) => (model.collection as any).collection
