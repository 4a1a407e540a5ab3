import { EVERYTHING } from '../clock'
import type { KeyKind, KeySpace } from '../key-space'
import type { Link } from '../link/link'
import type { ScanPage } from '../store'
import type { Change } from './change'

/** Every key of these kinds that begins with `start`. */
export interface Sweep {
  start: string
  kinds: readonly KeyKind[]
}

export function sweepOfEverything(keys: KeySpace): Sweep {
  return { start: keys.root, kinds: ['group', 'query', 'value', 'function', 'clock'] }
}

/** The changes that invalidate a sweep's keys, a page at a time. Throws when the store cannot be reached. */
export async function* changesOf(sweep: Sweep, link: Link, keys: KeySpace): AsyncGenerator<Change[]> {
  let cursor: string | undefined
  do {
    const page = await new Promise<ScanPage>((resolve, reject) => {
      link.call(() => link.store.scan(sweep.start, cursor), resolve, reject)
    })
    cursor = page.cursor
    yield page.keys
      .filter((key) => sweep.kinds.includes(keys.kindOf(key) as KeyKind))
      .map((key) => (keys.kindOf(key) === 'clock' ? { clock: key, tags: [EVERYTHING] } : { bucket: key }))
  } while (cursor !== undefined)
}
