import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { projectRoot } from '../scripts/lib/paths.cjs'
import { announce } from '../scripts/lib/programs.cjs'
import { isOurs } from './contenders'
import { openDatabases, type Databases } from './harness/databases'
import { runScenario } from './harness/run-scenario'
import type { RowResult } from './harness/suite'
import { parseOptions, USAGE, type Options } from './options'
import { toChart } from './report/chart'
import { compare, type ComparedTable } from './report/compare'
import { describeEnvironment } from './report/environment'
import { LEGEND, toMarkdown } from './report/markdown'
import { suites } from './suites'

let databases: Promise<Databases> | undefined

function write(file: string, content: string) {
  mkdirSync(dirname(join(projectRoot, file)), { recursive: true })
  writeFileSync(join(projectRoot, file), content)
  announce(`Wrote ${file}`)
}

/** Anyone's error, and any mark on our own results: speed that breaks a promise does not count. */
const failuresIn = (rows: RowResult[]) =>
  rows.flatMap((row) =>
    Object.entries(row.cells).flatMap(([contender, { error, marks }]) => {
      const problem = error ?? (isOurs(contender) && marks?.join(', '))
      return problem ? `${contender} failed "${row.name}"${row.dataset ? ` on ${row.dataset}` : ''}: ${problem}` : []
    }),
  )

async function runSuite(suite: string, options: Options): Promise<RowResult[]> {
  const rows: RowResult[] = []
  for (const dataset of options.datasetsFor(suite)) {
    const start = performance.now()
    for (const [index, scenario] of suites[suite]!.scenarios(dataset).entries()) {
      const address = { suite, dataset, index }
      rows.push(...(await runScenario(scenario, address, options, () => (databases ??= openDatabases()))))
    }
    announce(`Ran ${suite} (${dataset}) in ${((performance.now() - start) / 1000).toFixed(0)} s`)
  }
  return rows
}

async function run(options: Options) {
  const tables: ComparedTable[] = []
  const failures: string[] = []
  for (const suite of options.suites) {
    const rows = await runSuite(suite, options)
    const compared = suites[suite]!.tables.map((table) => compare(table, rows))
    process.stdout.write(compared.map(toMarkdown).join(''))
    tables.push(...compared)
    failures.push(...failuresIn(rows))
  }
  const markdown = tables.map(toMarkdown).join('')
  if (!markdown) throw new Error('No row matches that selection.')

  const environment = await describeEnvironment((await databases)?.version)
  const footer = `${LEGEND}\n\nMeasured on ${environment}.\n`
  console.log(footer)

  const { rounds, sampleMs, isFullRun } = options
  const name = `bench/results/${isFullRun ? 'full' : 'partial'}`
  write(`${name}.json`, JSON.stringify({ date: new Date(), environment, rounds, sampleMs, tables }, null, 2))
  write(`${name}.md`, markdown + footer)
  const headlines = tables.filter((table) => table.headline)
  if (isFullRun && headlines.every((table) => table.meanLead)) write('docs/benchmark.svg', toChart(headlines))

  failures.forEach(announce)
  if (failures.length > 0) process.exitCode = 1
}

async function main() {
  let options: Options
  try {
    options = parseOptions()
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`)
    process.exitCode = 2
    return
  }
  if (options.help) return console.log(USAGE)

  try {
    await run(options)
  } finally {
    await (await databases)?.close()
  }
}

void main()
