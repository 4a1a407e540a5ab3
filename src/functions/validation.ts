import { FreshgooseError } from '../core/errors'
import { unexpected } from '../core/input/checks'
import type { StandardResult, StandardSchema } from './types'

export function checkSchema(schema: StandardSchema | undefined): void {
  if (schema === undefined || typeof schema?.['~standard']?.validate === 'function') return
  throw unexpected('INVALID_OPTION', 'schema', 'a Standard Schema validator, such as a Zod or Valibot schema', schema)
}

/** One read's use of a schema. What is stored is the schema's input, so each result is transformed once. */
export class Validation {
  private passed?: StandardResult

  constructor(
    private readonly schema: StandardSchema,
    private readonly prefix: string,
  ) {}

  get output(): unknown {
    return this.passed?.value
  }

  /** Whether a stored value may be served. A transform that throws on it refuses it too. */
  readonly accepts = (stored: unknown): Promise<boolean> =>
    this.check(stored).then(
      () => true,
      () => false,
    )

  /** Throws if the value fails the schema. */
  async check(value: unknown): Promise<void> {
    const result: StandardResult = value === undefined ? {} : await this.schema['~standard'].validate(value)
    if (result.issues) throw this.mismatch()
    // The first to pass is the caller's; a later one is a refresh in the background.
    this.passed ??= result
  }

  private mismatch(): FreshgooseError {
    // A validator's messages may quote the value, and so may its paths, where a record's keys are data.
    return new FreshgooseError(
      'SCHEMA_MISMATCH',
      `The result of the cached function '${this.prefix}' fails its schema, and was not stored. Parse the unwrapped function's result to see where.`,
    )
  }
}
