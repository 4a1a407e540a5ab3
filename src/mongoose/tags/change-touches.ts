import type { Fields } from '../../core/objects'
import { ANY_WRITE, WHOLE_COLLECTION } from './vocabulary'
import { touchesOf, type Write } from './write-touches'

interface UpdateDescription {
  updatedFields?: Fields
  removedFields?: string[]
  truncatedArrays?: { field: string }[]
}

/** The tags touched by the write that a change-stream event reports. */
export function touchesOfChange(event: Fields): string[] {
  const write = writeOf(event)
  if (!write) return [WHOLE_COLLECTION, ANY_WRITE]
  return touchesOf(write, { id: { value: (event.documentKey as Fields | undefined)?._id } })
}

function writeOf({ operationType, fullDocument, updateDescription }: Fields): Write | undefined {
  switch (operationType) {
    case 'insert':
      return { kind: 'insert', document: fullDocument }
    case 'update':
    case 'replace':
      return { kind: 'update', filter: {}, update: operatorsOf(updateDescription as UpdateDescription), options: {} }
    case 'delete':
      return { kind: 'delete', filter: {}, options: {} }
    default:
      return undefined
  }
}

/**
 * An update that changes the same paths; none for a replacement. `disambiguatedPaths` is not needed: a number is always
 * taken for an array position and a dot for nesting, and either mistake only touches more.
 */
function operatorsOf(description: UpdateDescription | undefined): Fields | undefined {
  if (!description) return undefined
  const { updatedFields = {}, removedFields = [], truncatedArrays = [] } = description
  return {
    $set: updatedFields,
    $unset: new Map(removedFields.map((path) => [path, 1])),
    $pop: new Map(truncatedArrays.map(({ field }) => [field, 1])),
  }
}
