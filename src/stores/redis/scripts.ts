import { createHash } from 'node:crypto'
import type { Command } from '../../core/store'
import { BUCKET_CHECKS, BUCKET_WRITES } from './lua/buckets'
import { CLOCK_CHECKS, CLOCK_WRITES } from './lua/clocks'
import { LEADERSHIP } from './lua/leadership'
import { LEASES } from './lua/leases'
import { LISTS } from './lua/lists'
import { DISPATCH, NO_NEWS, OPENING, PRELUDE } from './lua/prelude'

export interface Script {
  source: string
  sha: string
}

function assemble(...parts: string[]): Script {
  const source = [OPENING, ...parts, DISPATCH].join('')
  return { source, sha: createHash('sha1').update(source).digest('hex') }
}

// Redis defines a script's functions anew on every call, so hits get a script with nothing else in it.
const CHECKS = assemble(NO_NEWS, PRELUDE, CLOCK_CHECKS, BUCKET_CHECKS)
const ALL_STEPS = assemble(PRELUDE, CLOCK_CHECKS, CLOCK_WRITES, BUCKET_CHECKS, BUCKET_WRITES, LEASES, LEADERSHIP, LISTS)

export function scriptFor(commands: readonly Command[]): Script {
  return commands.every(({ op }) => op === 'sync' || op === 'token') ? CHECKS : ALL_STEPS
}
