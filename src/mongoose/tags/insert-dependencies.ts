import type { Equality, FilterFacts } from './filter-facts'
import { ANY_INSERT, insertedTag, UNKNOWN_INSERT, UNKNOWN_VALUE } from './vocabulary'

/** The tags of which an insert touches at least one if the new document matches the filter. */
export function insertDependencies(facts: FilterFacts): string[] {
  const equalities = rarestRequirement(facts)
  if (!equalities) return [ANY_INSERT]
  const tagsOf = ({ field, keys }: Equality): string[] => [...keys, UNKNOWN_VALUE].map((key) => insertedTag(field, key))
  return [UNKNOWN_INSERT, ...equalities.flatMap(tagsOf)]
}

/** Equalities of which every matching document meets at least one. Any such set is sound; a rare one keeps hits. */
function rarestRequirement({ equalities, alternatives }: FilterFacts): Equality[] | undefined {
  const requirements = equalities.map((equality) => [equality])
  for (const branches of alternatives) {
    const perBranch = branches.map(rarestRequirement)
    if (perBranch.every((each) => each !== undefined)) requirements.push(perBranch.flat())
  }

  // On a tie the first wins: conditions that hooks add to every query, such as a tenant, come last.
  let rarest: Equality[] | undefined
  let lowest = Infinity
  for (const requirement of requirements) {
    const guess = requirement.reduce((most, { keys }) => Math.max(most, ...keys.map(commonness)), 0)
    if (guess < lowest) [rarest, lowest] = [requirement, guess]
  }
  return rarest
}

/** A guess at how many documents share a value: ids few, words such as a status many, a flag most. */
function commonness(key: string): number {
  if (key.startsWith('ObjectId') || key.startsWith('Binary')) return 0
  if (key === 'true' || key === 'false') return 3
  return /[\d@]/.test(key) ? 1 : 2
}
