import { fingerprint, fingerprintFields } from '../../core/fingerprint'
import { type Fields, isPlainObject } from '../../core/objects'
import type { Read } from '../tags/read-dependencies'

/** Options that leave the result as it is. Any option not named here, even an unknown one, is part of the key. */
const WITHOUT_EFFECT = new Set([
  ...['comment', 'maxTimeMS', 'timeoutMS', 'signal', 'session', 'readPreference', 'writeConcern'],
  ...['lean', 'strict', 'strictQuery', 'middleware', '_leanTransform', '_deferPopulate'],
])

function ofOptions(options: Fields): string {
  let others: Fields | undefined
  for (const name in options) {
    const isCommon = name === 'sort' || name === 'limit' || name === 'skip' || name === 'projection'
    if (!isCommon && !WITHOUT_EFFECT.has(name)) (others ??= Object.create(null) as Fields)[name] = options[name]
  }
  const common = fingerprint([options.projection, options.sort, options.skip, options.limit])
  return others ? common + fingerprintFields(others) : common
}

/** Text that is equal only for reads that must give the same answer on one collection. Throws if there is none. */
export function identityOf({ operation, filter, field, pipeline, options }: Read): string {
  const subject = isPlainObject(filter) ? fingerprintFields(filter) : fingerprint(pipeline ?? filter)
  return `${operation} ${field === undefined ? '' : fingerprint(field)}${subject}${ofOptions(options)}`
}
