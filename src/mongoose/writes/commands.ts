import { EVERYTHING, type Tags } from '../../core/clock'
import type { Fields } from '../../core/objects'
import { CREATION } from '../reads/catalog'
import { entriesIn } from '../reads/hazards'
import { ANY_WRITE, WHOLE_COLLECTION } from '../tags/vocabulary'
import { type DriverWrite, type Touch, touchOfNamespace } from './driver-write'

/** Every document may have changed. */
const ALL_DOCUMENTS: Tags = [WHOLE_COLLECTION, ANY_WRITE]
/** The collection's definition may have changed as well. */
export const DEFINITION: Tags = [EVERYTHING]

const TAGS_BY_COMMAND: Record<string, Tags | undefined> = {
  ...{ insert: ALL_DOCUMENTS, update: ALL_DOCUMENTS, delete: ALL_DOCUMENTS, findandmodify: ALL_DOCUMENTS },
  ...{ drop: DEFINITION, collmod: DEFINITION, converttocapped: DEFINITION, emptycapped: DEFINITION },
  ...{ createindexes: DEFINITION, dropindexes: DEFINITION, deleteindexes: DEFINITION },
  create: [CREATION],
}

/** The target of `$out`, `$merge` or mapReduce's `out`, in any of their spellings. */
function touchOfOutput(database: string, output: unknown): Touch[] {
  if (typeof output === 'string') return [{ database, collection: output, tags: DEFINITION }]
  const { db, into, coll, replace, merge, reduce } = Object.fromEntries(entriesIn(output)) as Fields
  const inner = into ?? coll ?? replace ?? merge ?? reduce
  return inner === undefined ? [] : touchOfOutput((db as string | undefined) ?? database, inner)
}

export function touchesOfPipeline(database: string, pipeline: unknown, out?: unknown): Touch[] {
  const [name, output] = entriesIn(Array.isArray(pipeline) ? pipeline.at(-1) : undefined)[0] ?? []
  return touchOfOutput(database, out ?? (name === '$out' || name === '$merge' ? output : undefined))
}

/** What a raw command writes. */
export function describeCommand(database: string, document: unknown): DriverWrite {
  const entries = entriesIn(document)
  const command = Object.fromEntries(entries) as Fields
  const [name, subject] = entries[0] ?? []
  const lowerName = String(name).toLowerCase()
  switch (lowerName) {
    case 'dropdatabase':
      return { touches: [], wholeDatabase: database }
    case 'applyops':
      return { touches: [], wholeDatabase: true }
    case 'renamecollection':
      return { touches: [subject, command.to].map((namespace) => touchOfNamespace(namespace, DEFINITION)) }
    case 'bulkwrite':
      return {
        touches: (command.nsInfo as Fields[]).map(({ ns }) => touchOfNamespace(ns, ALL_DOCUMENTS)),
        options: command,
      }
    case 'aggregate':
      return { touches: touchesOfPipeline(database, command.pipeline), options: command }
    case 'mapreduce':
    case 'clonecollectionascapped':
      return { touches: touchOfOutput(database, command.out ?? command.toCollection) }
    default: {
      const tags = Object.hasOwn(TAGS_BY_COMMAND, lowerName) && TAGS_BY_COMMAND[lowerName]
      return { touches: tags ? [{ database, collection: String(subject), tags }] : [], options: command }
    }
  }
}
