import { digest } from './ids'

/** What a key holds. Groups, queries, values and functions are buckets: hashes of entries under one token. */
export type KeyKind = 'group' | 'query' | 'value' | 'function' | 'clock' | 'list-v1' | 'watch' | 'leases'

const LONGEST_NAME = 512
// Colons would let a name pose as another prefix, braces would choose a Cluster slot, and UTF-8 merges lone surrogates.
const UNSAFE = /[%:{}#\p{Surrogate}]/gu

function escapeName(name: string): string {
  if (name.length > LONGEST_NAME) return `#${digest(name)}`
  return name.replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0)
    return `%${code > 0xff ? 'u' : ''}${code.toString(16).toUpperCase()}`
  })
}

/** Names every key and channel as `prefix:kind:name`. */
export class KeySpace {
  readonly leases: string

  constructor(private readonly prefix: string) {
    this.leases = this.key('leases', 'all')
  }

  key(kind: KeyKind, name: string): string {
    return `${this.prefix}:${kind}:${escapeName(name)}`
  }

  /** Clocks are named by database and collection alone, so that two spellings of one cluster share them. */
  clock(database: string, collection: string): string {
    return this.clocksOf(database) + escapeName(collection)
  }

  /** What the keys of a database's clocks start with. */
  clocksOf(database: string): string {
    return `${this.key('clock', database)}.`
  }

  /** What all keys start with. */
  get root(): string {
    return `${this.prefix}:`
  }

  /** The kind of one of our keys; undefined for a key of a longer prefix or another program. */
  kindOf(key: string): string | undefined {
    const parts = key.slice(this.root.length).split(':')
    return parts.length === 2 ? parts[0] : undefined
  }
}
