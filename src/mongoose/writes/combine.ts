import { EVERYTHING, type Tags } from '../../core/clock'
import { combineTouches } from '../tags/write-touches'

/** The union of writes that may include changes to the collection's definition, which no widening may lose. */
export function combineAny(parts: readonly Tags[]): Tags {
  return parts.some((tags) => tags.includes(EVERYTHING)) ? [EVERYTHING] : combineTouches(parts)
}
