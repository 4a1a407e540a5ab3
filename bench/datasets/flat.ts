import type { Dataset } from './dataset'
import type { Faker } from './faker'

const KINDS: [name: string, type: unknown, generate: (fake: Faker) => unknown][] = [
  ['label', String, (fake) => fake.words(2)],
  ['count', Number, (fake) => fake.below(10_000)],
  ['price', Number, (fake) => fake.below(100_000) / 100],
  ['flag', Boolean, (fake) => fake.flag()],
  ['date', Date, (fake) => fake.date()],
]

const COLUMNS = [1, 2, 3, 4].flatMap((n) => KINDS.map(([name, type, generate]) => ({ name: name + n, type, generate })))

/** Twenty more scalar fields and no nesting, like a table's row. */
export const flat: Dataset = {
  fields: Object.fromEntries(COLUMNS.map(({ name, type }) => [name, type])),
  generate: (fake) => Object.fromEntries(COLUMNS.map(({ name, generate }) => [name, generate(fake)])),
}
