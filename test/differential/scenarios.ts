import fc from 'fast-check'
import { reads } from './reads'
import { palettes, weighted, type Palette } from './values'
import type { Kind } from './world'
import { contents, writes } from './writes'

export interface Scenario {
  kind: Kind
  /** What the two collections hold at the start. */
  items: object[]
  others: object[]
  /** All are read again after each step. */
  reads: any[]
  steps: { writer: 'reader' | 'peer'; write: object }[]
}

const kinds = weighted([8, fc.constant('plain')], [4, fc.constant('collated')], [1, fc.constant('capped')])

function documents(palette: Palette) {
  const bodies = fc.array(contents(palette), { minLength: 6, maxLength: 6 })
  return fc
    .tuple(palette.someIds, bodies)
    .map(([ids, rest]) => ids.map((_id: unknown, n: number) => ({ _id, ...rest[n] })))
}

export const scenarios: fc.Arbitrary<Scenario> = fc.tuple(kinds, palettes).chain(([kind, palette]) => {
  const step = fc.record({ writer: fc.constantFrom('reader', 'peer'), write: writes(palette) })
  return fc.record({
    kind: fc.constant(kind),
    items: documents(palette),
    others: documents(palette),
    reads: fc.array(reads(palette, kind), { minLength: 1, maxLength: 20, size: 'max' }),
    steps: fc.array(step, { minLength: 1, maxLength: 40, size: 'max' }),
  })
})
