import type { Faker } from './faker'

/**
 * A shape of document. Every post also has `owner`, `author`, `rank`, `category`, `title`, `views` and `updatedAt`,
 * which the workloads query; a data set supplies the rest.
 */
export interface Dataset {
  /** A Mongoose schema definition. */
  fields: Record<string, unknown>
  /** One document's values, exactly as they are to be stored. */
  generate(fake: Faker): Record<string, unknown>
}
