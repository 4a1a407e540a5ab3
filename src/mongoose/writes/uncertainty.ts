import type { Fields } from '../../core/objects'

/** Errors raised before anything was sent. */
const NEVER_SENT =
  /^(BSON.*|Type|Range|Freshgoose|Mongo(API|InvalidArgument|BatchReExecution|Compatibility|Transaction|ExpiredSession|NotConnected|TopologyClosed))Error$/
const UNKNOWN_OUTCOME_LABELS = ['RetryableWriteError', 'UnknownTransactionCommitResult']

export function isUnacknowledged(options: Fields = {}): boolean {
  const w = options.w ?? (options.writeConcern as Fields | undefined)?.w
  return w === 0 || w === '0'
}

/** Whether a write that failed like this may still be running on the server. */
export function mayStillLand(reason: unknown): boolean {
  const {
    name = '',
    code,
    errorLabels = [],
  } = (reason ?? {}) as { name?: string; code?: unknown; errorLabels?: string[] }
  const isServersAnswer = name.startsWith('Mongo') && typeof code === 'number'
  return isServersAnswer ? errorLabels.some((label) => UNKNOWN_OUTCOME_LABELS.includes(label)) : !NEVER_SENT.test(name)
}
