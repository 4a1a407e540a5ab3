import { ObjectId } from 'bson'
import seedrandom from 'seedrandom'

const WORDS = 'river goose winter lantern market copper meadow signal harbour velvet orchard thunder'.split(' ')
const YEAR_MS = 365 * 24 * 3600 * 1000

export type Faker = ReturnType<typeof createFaker>

/** Random values that are the same in every run. */
export function createFaker(seed: string) {
  const fraction = seedrandom(seed)
  const below = (limit: number) => Math.floor(fraction() * limit)
  const pick = <T>(items: readonly T[]) => items[below(items.length)]!
  const several = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index))

  return {
    fraction,
    below,
    pick,
    several,
    flag: () => fraction() < 0.5,
    words: (count: number) => several(count, () => pick(WORDS)).join(' '),
    date: () => new Date(Date.UTC(2020, 0) + below(YEAR_MS)),
    objectId: () => new ObjectId(Uint8Array.from(several(12, () => below(256)))),
  }
}
