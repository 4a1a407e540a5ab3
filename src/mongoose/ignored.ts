import type { Settings } from '../core/settings'

/** `ignore` names a collection in every database, or as `database.collection` in one. */
export function isIgnored({ ignore }: Settings, database: string, collection: string): boolean {
  return ignore.length > 0 && (ignore.includes(collection) || ignore.includes(`${database}.${collection}`))
}
