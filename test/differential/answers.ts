import { inspect } from 'node:util'
import { copyOf } from './values'
import type { Models } from './world'

export const show = (value: unknown) =>
  inspect(value, { depth: null, maxArrayLength: null, compact: true, breakLength: Infinity })

export const cachedAnswer = (read: any, models: Models) => answerOf(read, () => queryOf(read, models).cache())

export const actualAnswer = (read: any, models: Models) => answerOf(read, () => queryOf(read, models))

/** A text that two answers share only if they have the same values and types, and order where it is defined. */
async function answerOf({ options }: any, query: () => PromiseLike<unknown>): Promise<string> {
  const textOf = (each: any) => (each?.$isNew === false ? `document ${show(each.toObject())}` : show(each))
  try {
    const result = await query()
    if (!Array.isArray(result)) return textOf(result)
    const texts = result.map(textOf)
    return `[${(options?.sort ? texts : texts.sort()).join(', ')}]`
  } catch (error: any) {
    return `${error.name} ${error.code ?? error.message}`
  }
}

/** A new Mongoose query or aggregate for a generated read. */
function queryOf(generated: any, models: Models): any {
  const { operation, source, filter, field, pipeline, projection, options, bson, lean, populate } = copyOf(generated)
  const model = models[source as keyof Models]
  if (operation === 'aggregate') return model.aggregate(pipeline).option(options ?? {})
  if (operation === 'estimatedDocumentCount') return model.estimatedDocumentCount()
  if (operation === 'distinct') return model.distinct(field, filter).setOptions(options)
  if (operation === 'countDocuments') return model.countDocuments(filter).setOptions(options)

  const populateOf = ({ from, nested, ...level }: any): any => ({
    ...level,
    path: 'ref',
    model: models[from as keyof Models],
    ...(nested && { populate: populateOf(nested) }),
  })
  const query = model[operation](filter, projection, { ...options, ...bson }).lean(lean)
  return populate ? query.populate(populateOf(populate)) : query
}
