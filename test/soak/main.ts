// The long checks: the history checker's scenarios, then the programs beside this file. Needs the built package.
// Usage: npm run soak -- [name...] [--reads 1000000] [--reads-per-write 400] [--sabotage]
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { freshDatabaseUrl, startReplicaSet } from '../support/mongo'
import { wholeNumber } from './arguments'
import { runScenario } from './history/run'
import { SCENARIOS } from './history/scenarios'

const PROGRAMS = ['differential', 'bounds']
const NAMES = [...Object.keys(SCENARIOS), ...PROGRAMS]

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      reads: { type: 'string', default: '1000000' },
      'reads-per-write': { type: 'string', default: '400' },
      sabotage: { type: 'boolean', default: false },
    },
  })
  const unknown = positionals.find((name) => !NAMES.includes(name))
  if (unknown) throw new Error(`There is no check named '${unknown}'. Choose from ${NAMES.join(', ')}.`)
  return {
    names: positionals.length > 0 ? positionals : NAMES,
    reads: wholeNumber('reads', values.reads),
    readsPerWrite: wholeNumber('reads-per-write', values['reads-per-write']),
    sabotage: values.sabotage,
  }
}

async function runProgram(name: string, serverUrl: string): Promise<boolean> {
  const env = { ...process.env, FRESHGOOSE_TEST_MONGO_URL: serverUrl }
  const [code] = await once(fork(join(__dirname, `${name}.ts`), { env }), 'exit')
  return code === 0
}

async function main(): Promise<boolean> {
  const { names, ...options } = readArguments()
  const replicaSet = process.env.FRESHGOOSE_TEST_MONGO_URL ? undefined : await startReplicaSet()
  const serverUrl: string = replicaSet?.url ?? process.env.FRESHGOOSE_TEST_MONGO_URL!
  const failed: string[] = []
  try {
    for (const name of names) {
      console.log(`\n== ${name}`)
      const startedAt = performance.now()
      const scenario = SCENARIOS[name]
      const passed = scenario
        ? await runScenario(scenario, { ...options, mongoUrl: freshDatabaseUrl(serverUrl) })
        : await runProgram(name, serverUrl)
      console.log(`${passed ? 'passed' : 'FAILED'} in ${Math.round((performance.now() - startedAt) / 1000)} s`)
      if (!passed) failed.push(name)
    }
  } finally {
    await replicaSet?.stop()
  }
  if (failed.length > 0) console.error(`\nFailed: ${failed.join(', ')}`)
  return failed.length === 0
}

main().then(
  (passed) => process.exit(passed ? 0 : 1),
  (error) => {
    console.error(error)
    process.exit(1)
  },
)
