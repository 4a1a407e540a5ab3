import type { Connection, mongo } from 'mongoose'
import type { Host } from '../core/host'
import { checkWatchable } from './watch/watchers'

const hostsByClient = new WeakMap<mongo.MongoClient, Host[]>()
const hostsByConnection = new WeakMap<Connection, Host[]>()

function addOnce<Owner extends object>(registry: WeakMap<Owner, Host[]>, owner: Owner, host: Host): boolean {
  const hosts = registry.get(owner) ?? []
  if (hosts.includes(host)) return false
  registry.set(owner, [...hosts, host])
  return true
}

/** The caches that hear of this client's writes. Undefined for a client that has nothing to do with the plugin. */
export function hostsOf(client: mongo.MongoClient): readonly Host[] | undefined {
  return hostsByClient.get(client)
}

/** Has `host` hear of every write through the connection's client, now and after it is opened again. */
export function adopt(connection: Connection, host: Host): void {
  if (!addOnce(hostsByConnection, connection, host)) return
  const adoptClient = (): void => {
    const client = connection.getClient() as mongo.MongoClient | undefined
    const engine = client && addOnce(hostsByClient, client, host) ? host.configuredEngine : undefined
    if (engine?.settings.watch) checkWatchable(client!)
  }
  // Emitted before Mongoose releases the writes that it has held back.
  connection.prependListener('connected', adoptClient)
  if (connection.readyState !== 2) adoptClient()
}
