// One contender's process. Its exports are called by run-scenario.ts.
import { createRequire } from 'node:module'
import type { Mongoose } from 'mongoose'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { contenders, type ContenderName } from '../contenders'
import type { Adapter, Environment } from '../contenders/contender'
import { datasets } from '../datasets'
import type { Dataset } from '../datasets/dataset'
import { postFields, userFields } from '../datasets/posts'
import { suites } from '../suites'
import type { Context, Sampler, Scenario } from './suite'

// tsx turns these on, which would slow down the stack trace that Mongoose 8 takes for each query.
process.setSourceMapsEnabled(false)

export interface ScenarioAddress {
  suite: string
  dataset: string
  index: number
}

// With w: 1, the wait for the journal does not drown what a cache adds to a write.
const CONNECTION = { monitorCommands: true, autoCreate: false, autoIndex: false, maxPoolSize: 4, w: 1 }

let scenario: Scenario
let context: Context
let sampler: Sampler

// Mongoose 8 is this folder's copy, which the peers load too. Mongoose 9 is the project's.
const loadMongoose = (major = 8): Mongoose =>
  major === 8 ? require('mongoose') : createRequire(`${projectRoot}/`)('mongoose')

function compileModels(mongoose: Mongoose, dataset: Dataset, prefix = '') {
  const options = { timestamps: scenario.timestamps && { createdAt: false } }
  mongoose.model(`${prefix}User`, new mongoose.Schema(userFields), 'users')
  mongoose.model(`${prefix}Post`, new mongoose.Schema(postFields(dataset, `${prefix}User`) as any, options), 'posts')
}

export async function setUp(
  address: ScenarioAddress,
  contender: ContenderName,
  redis: Environment['redis'],
  mongoUrl: string | null,
) {
  scenario = suites[address.suite]!.scenarios(address.dataset)[address.index]!
  const dataset = datasets[address.dataset]!
  const mongoose = loadMongoose(contenders[contender].mongooseMajor)
  const plain = new mongoose.Mongoose()
  let commands = 0

  if (mongoUrl) {
    await Promise.all([mongoose.connect(mongoUrl, CONNECTION), plain.connect(mongoUrl, CONNECTION)])
    mongoose.connection.getClient().on('commandStarted', () => commands++)
    // Under other names, because one peer caches every model that has a name it knows.
    compileModels(plain, dataset, 'Plain')
  }
  const cache = await contenders[contender].setUp({
    mongoose,
    redis,
    options: scenario.options ?? {},
    compileModels: () => mongoUrl && compileModels(mongoose, dataset),
  })

  context = {
    contender,
    cache: cache as Adapter,
    mongoose,
    dataset,
    Post: mongoose.models.Post!,
    PlainPost: plain.models.PlainPost!,
    mongoCommands: () => commands,
  }
}

export async function prepare(rowName: string) {
  sampler = await scenario.rows.find((row) => row.name === rowName)!.workload(context)
}

export const sample = (durationMs: number) => sampler(durationMs)
