import type { Connection, mongo } from 'mongoose'
import type { Host } from '../core/host'
import { type AnyConnection, type Base, wrapMethod } from './internals'
import { checkWatchable } from './watch/watchers'

const CONNECTING = 2

const hostsByOwner = new WeakMap<mongo.MongoClient | Connection | Base, Host[]>()

function addOnce(owner: mongo.MongoClient | Connection | Base, host: Host): boolean {
  const hosts = hostsByOwner.get(owner) ?? []
  if (hosts.includes(host)) return false
  hostsByOwner.set(owner, [...hosts, host])
  return true
}

/** The caches that hear of this client's writes. Undefined for a client that has nothing to do with the plugin. */
export function hostsOf(client: mongo.MongoClient): readonly Host[] | undefined {
  return hostsByOwner.get(client)
}

/** Has `host` hear of every write through the connection's client, now and after it is opened again. */
export function adopt(connection: Connection, host: Host): void {
  if (!addOnce(connection, host)) return
  let adopted: mongo.MongoClient | undefined
  const adoptClient = (): void => {
    const client = connection.getClient() as mongo.MongoClient | undefined
    if (!client || client === adopted) return
    addOnce((adopted = client), host)
    if (host.configuredEngine?.settings.watch) checkWatchable(client)
  }
  // Emitted before Mongoose releases the writes that it has held back.
  connection.prependListener('connected', adoptClient)
  if (connection.readyState !== CONNECTING) adoptClient()
  // A connection from `useDb` may announce itself before it is handed its parent's client.
  for (const related of (connection as AnyConnection).otherDbs) adopt(related, host)
}

/** A client that is handed out while its connection is still opening can write before Mongoose says 'connected'. */
export function patchConnections(base: Base): void {
  const { prototype } = base.Connection as unknown as { prototype: object }
  wrapMethod<() => mongo.MongoClient | undefined>(prototype, 'getClient', (getClient) => {
    return function (this: Connection) {
      const client = getClient.call(this)
      if (client) for (const host of hostsByOwner.get(this) ?? []) addOnce(client, host)
      return client
    }
  })
}

/** Adopts every connection of a Mongoose instance, later ones too. */
export function adoptAll(base: Base, host: Host): void {
  if (!addOnce(base, host)) return
  base.events.on('createConnection', (connection: Connection) => adopt(connection, host))
  for (const connection of base.connections) adopt(connection, host)
}
