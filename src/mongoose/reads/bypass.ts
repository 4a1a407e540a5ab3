import type { Fields } from '../../core/objects'
import type { BypassReason } from '../../core/telemetry'
import { now } from '../../core/time'
import type { AnyModel, CacheChoice } from '../internals'
import type { Target } from './target'

/** Options such as `readConcern` come as text, or as an object with the text in `field`. */
function nameIn(option: unknown, field: string): unknown {
  return typeof option === 'object' && option !== null ? (option as Fields)[field] : option
}

export function readModeOf(options: Fields, target: Target): unknown {
  return nameIn(options.readPreference, 'mode') ?? target.readMode
}

/** Why a read with these options has to go to MongoDB, if so. Asked before every hit. */
export function bypassByOptions(options: Fields, target: Target): BypassReason | undefined {
  if (options.session) return 'session'
  if (options.explain) return 'explain'
  if (options.tailable) return 'cursor'
  if (options.out) return 'writes'
  if (options.allowPartialResults) return 'volatile'
  if (options.raw ?? target.isRaw) return 'raw'
  if (target.isEncrypted) return 'encrypted'
  if ((options.signal as AbortSignal | undefined)?.aborted) return 'aborted'
  const level = nameIn(options.readConcern, 'level') ?? options.readConcernLevel ?? target.readConcern
  if (level !== undefined && level !== 'local' && level !== 'available') return 'read-concern'
  return readModeOf(options, target) === 'secondary' ? 'read-preference' : undefined
}

/** A cursor streams from MongoDB and never comes to the cache, so its bypass is counted when it is made. */
export function countCursor(choice: CacheChoice | undefined, model: AnyModel): void {
  if (choice) choice.host.engine.telemetry.bypass({ kind: 'query', collection: model.collection.name }, now(), 'cursor')
}
