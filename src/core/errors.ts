export type ErrorCode =
  | 'INVALID_OPTION'
  | 'UNKNOWN_OPTION'
  | 'INVALID_DURATION'
  | 'INVALID_KEY'
  | 'INVALID_ARGUMENT'
  | 'STORE_REQUIRED'
  | 'ALREADY_INITIALIZED'
  | 'CLOSED'
  | 'PLUGIN_MISSING'
  | 'NOT_A_READ'
  | 'UNSUPPORTED_VALUE'
  | 'VALUE_TOO_LARGE'
  | 'SCHEMA_MISMATCH'
  | 'AMBIGUOUS_INSTANCE'
  | 'REDIS_UNAVAILABLE'
  | 'REDIS_FULL'
  | 'WRITE_REJECTED'
  | 'WRITE_UNCONFIRMED'
  | 'NOT_ANNOUNCED'
  | 'DAMAGED_DATA'
  | 'REFRESH_FAILED'
  | 'METADATA_UNREADABLE'
  | 'WATCH_UNSUPPORTED'
  | 'WATCH_FAILED'

/** Every error that freshgoose raises itself. `code` is stable; the message holds no cached values or credentials. */
export class FreshgooseError extends Error {
  override readonly name = 'FreshgooseError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function hasCode(error: unknown, code: ErrorCode): error is FreshgooseError {
  return error instanceof FreshgooseError && error.code === code
}

/** Names what arrived without quoting it, since text and objects may hold secrets. */
export function describe(value: unknown): string {
  if (value === null || value === undefined || typeof value === 'number' || typeof value === 'boolean') {
    return String(value)
  }
  if (value === '') return 'an empty string'
  if (typeof value !== 'object') return `a ${typeof value}`
  if (Array.isArray(value)) return 'an array'
  const className = (Object.getPrototypeOf(value) as object | null)?.constructor?.name
  return className === undefined || className === 'Object' ? 'an object' : `an instance of ${className}`
}
