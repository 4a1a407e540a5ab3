import { parseArgs } from 'node:util'
import { contenders } from './contenders'
import { datasets, DEFAULT_DATASET } from './datasets'
import { suites } from './suites'

const namesOf = (registry: object) => Object.keys(registry).join(', ')

export const USAGE = `Usage: npm run bench -- [suite...] [options]

  --only <text>       rows whose name contains the text (repeatable)
  --contender <name>  ${namesOf(contenders)} (repeatable)
  --dataset <name>    ${namesOf(datasets)} (repeatable)
  --quick             one round, and only the ${DEFAULT_DATASET} data set
  --rounds <n>        samples for each figure (5)
  --ms <n>            length of a sample (100)
  --no-build          measure dist/ as it is

Suites: ${namesOf(suites)}`

function known(kind: string, names: string[] | undefined, registry: object) {
  const stranger = names?.find((name) => !Object.hasOwn(registry, name))
  if (stranger !== undefined) throw new Error(`There is no ${kind} "${stranger}".`)
  return names
}

function positiveInteger(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${flag} takes a positive whole number, not "${text}".`)
  return Number(text)
}

export type Options = ReturnType<typeof parseOptions>

export function parseOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: 'string', multiple: true },
      contender: { type: 'string', multiple: true },
      dataset: { type: 'string', multiple: true },
      quick: { type: 'boolean' },
      rounds: { type: 'string' },
      ms: { type: 'string' },
      'no-build': { type: 'boolean' },
      help: { type: 'boolean' },
    },
  })
  const { only, quick, help } = values
  const chosenSuites = known('suite', positionals.length > 0 ? positionals : undefined, suites)
  const chosenContenders = known('contender', values.contender, contenders)
  const chosenDatasets = known('data set', values.dataset, datasets)

  return {
    help,
    suites: chosenSuites ?? Object.keys(suites),
    rounds: positiveInteger('rounds', values.rounds ?? (quick ? '1' : '5')),
    sampleMs: positiveInteger('ms', values.ms ?? '100'),
    isFullRun: !(chosenSuites || chosenContenders || chosenDatasets || only || quick),
    wantsRow: (name: string) => only?.some((text) => name.toLowerCase().includes(text.toLowerCase())) ?? true,
    wantsContender: (name: string) => chosenContenders?.includes(name) ?? true,
    datasetsFor: (suite: string) =>
      chosenDatasets ?? (suites[suite]!.onEveryDataset && !quick ? Object.keys(datasets) : [DEFAULT_DATASET]),
  }
}
