import type { mongo } from 'mongoose'
import { digest } from '../core/ids'

const identities = new WeakMap<mongo.MongoClient, string | Promise<string>>()

/** Where the client connects, as its connection string says. */
export function addressOf({ options }: mongo.MongoClient): string {
  const hosts = options.srvHost ?? options.hosts.map(String).sort()
  return JSON.stringify([hosts, options.replicaSet, options.proxyHost, options.proxyPort])
}

async function usersOf(client: mongo.MongoClient): Promise<unknown> {
  // With certificates, AWS or OIDC, only the server knows who the user is.
  const status = await client.db('admin').command({ connectionStatus: 1 }, { raw: false })
  return (status.authInfo as mongo.Document).authenticatedUsers
}

/** Names the deployment and the user, so that neither reads another's entries. Rejects if MongoDB cannot be asked. */
export function deploymentOf(client: mongo.MongoClient): string | Promise<string> {
  let identity = identities.get(client)
  if (identity) return identity
  const { credentials } = client.options
  const identify = (users: unknown): string => digest(addressOf(client) + JSON.stringify(users))
  if (!credentials) identity = identify([])
  else if (credentials.username) identity = identify([{ user: credentials.username, db: credentials.source }])
  else identity = usersOf(client).then(identify)
  identities.set(client, identity)
  Promise.resolve(identity).catch(() => identities.delete(client))
  return identity
}
