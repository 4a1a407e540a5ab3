import { copyOf } from './values'
import type { Models } from './world'

/** Performs a generated write. Many are invalid on purpose, so it resolves to whether this one was accepted. */
export async function performWrite(generated: any, models: Models): Promise<boolean> {
  const write = copyOf(generated)
  try {
    await (write.transaction ? inTransaction(write, models) : call(write, models, {}))
    return true
  } catch {
    return false
  }
}

/** Leaves exactly these documents in the model's collection. */
export async function refill({ collection }: any, documents: object[]) {
  await collection.deleteMany({})
  if (documents.length > 0) await collection.insertMany(copyOf(documents))
}

async function inTransaction({ transaction, commits }: any, models: Models) {
  const session = await models.items.startSession()
  try {
    session.startTransaction()
    for (const write of transaction) await call(write, models, { session })
    await (commits ? session.commitTransaction() : session.abortTransaction())
  } finally {
    await session.endSession()
  }
}

async function call(write: any, models: Models, inSession: object) {
  const { method, target, through, filter, update, replacement, document, documents, operations, edits } = write
  const model = models[target as keyof Models]
  const options = { ...write.options, ...inSession }
  if (method === 'save') return (await model.findOne(filter, null, options))?.set(edits).save()
  if (method === 'insertOne' && through === 'model') return new model(document).save(options)

  const receiver = through === 'model' ? model : model.db.db.collection(model.collection.name)
  if (through === 'model' && Array.isArray(update)) options.updatePipeline = true
  const asBulk = ({ method: name, options: own, ...rest }: any) => ({ [name]: { ...rest, ...own } })
  const operands = [filter, update, replacement, document, documents, operations?.map(asBulk)]
  return receiver[method](...operands.filter((operand) => operand !== undefined), options)
}
