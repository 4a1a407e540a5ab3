import pLimit from 'p-limit'
import { median } from 'simple-statistics'
import type { Options } from '../options'
import type { Databases } from './databases'
import { startEntrant, type Entrant } from './entrant'
import { NeverHits, type Cell, type Row, type RowResult, type Scenario } from './suite'
import type { ScenarioAddress } from './worker'

// For work that is not timed. More at once could starve a cache into its own timeouts.
const sideBySide = pLimit(2)

async function runRow(row: Row, entrants: Entrant[], { rounds, sampleMs }: Options): Promise<RowResult['cells']> {
  const cells = new Map<Entrant, Cell>(entrants.map((entrant) => [entrant, { samples: [] }]))

  async function attempt(entrant: Entrant, step: (cell: Cell) => Promise<unknown>) {
    const cell = cells.get(entrant)!
    if (cell.error || cell.neverHits) return
    await step(cell).catch(({ name, message }) => {
      cells.set(entrant, { samples: [], ...(name === NeverHits.name ? { neverHits: true } : { error: message }) })
    })
  }

  const takeSample = (entrant: Entrant) =>
    attempt(entrant, async (cell) => {
      const sample = await entrant.sample(row, sampleMs)
      cell.samples.push(sample.value)
      Object.assign(cell, sample, { value: median(cell.samples) })
    })

  await sideBySide.map(entrants, (entrant) => attempt(entrant, () => entrant.prepare(row)))
  if (row.untimed) {
    await sideBySide.map(entrants, takeSample)
  } else {
    // Interleaved and in alternating order, so that a slow spell of the machine falls on everyone.
    for (let round = 0; round < rounds * (row.roundsFactor ?? 1); round++) {
      for (const entrant of round % 2 ? entrants.toReversed() : entrants) await takeSample(entrant)
    }
  }
  return Object.fromEntries([...cells].map(([entrant, cell]) => [entrant.name, cell]))
}

/** Measures those of a scenario's rows and contenders that the options select. */
export async function runScenario(
  scenario: Scenario,
  address: ScenarioAddress,
  options: Options,
  databases: () => Promise<Databases>,
): Promise<RowResult[]> {
  const takesPart = (row: Row, name: Entrant['name']) => row.contenders?.includes(name) ?? true
  const rows = scenario.rows.filter((row) => options.wantsRow(row.name))
  const names = scenario.contenders.filter(
    (name) => options.wantsContender(name) && rows.some((row) => takesPart(row, name)),
  )

  async function mongoUrl() {
    if (!scenario.posts) return undefined
    const { seed, seedOnce } = await databases()
    return (scenario.writes ? seed : seedOnce)(address.dataset, scenario.posts)
  }

  const entrants = await sideBySide.map(names, async (name) => startEntrant(name, scenario, address, await mongoUrl()))
  try {
    const results: RowResult[] = []
    for (const row of rows) {
      const { name, unit, lowerIsBetter, relativeTo } = row
      const present = entrants.filter((entrant) => takesPart(row, entrant.name))
      const cells = await runRow(row, present, options)
      results.push({
        name,
        unit,
        lowerIsBetter,
        relativeTo,
        cells,
        dataset: scenario.posts ? address.dataset : undefined,
      })
    }
    return results
  } finally {
    await Promise.all(entrants.map((entrant) => entrant.stop()))
  }
}
