import { unexpected } from '../core/input/checks'

/** Converts between an entity and the plain data that is stored. Null and undefined are never converted. */
export interface Conversion<T> {
  /** Turns a result into data that can be stored. */
  serialize?(value: NonNullable<T>): unknown
  /** Turns that data back into a result, on a miss as on a hit. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- lets `revive` name the stored type itself
  revive?(stored: any): T
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw unexpected('INVALID_OPTION', name, 'a function', value)
}

export function checkOptionalFunction(name: string, value: unknown): void {
  if (value !== undefined) checkFunction(name, value)
}

export function checkConversion({ serialize, revive }: { serialize?: unknown; revive?: unknown }): void {
  checkOptionalFunction('serialize', serialize)
  checkOptionalFunction('revive', revive)
}

export function converted(value: unknown, convert: ((value: never) => unknown) | undefined): unknown {
  return convert && value !== undefined && value !== null ? convert(value as never) : value
}
