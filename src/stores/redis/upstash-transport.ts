import type { ScanReply, Transport } from './transport'

/** The part of an `@upstash/redis` client that is used. */
export interface UpstashClient {
  evalsha(sha: string, keys: string[], args: unknown[]): Promise<unknown>
  eval(script: string, keys: string[], args: unknown[]): Promise<unknown>
  scan(cursor: string, options: { match: string; count: number }): Promise<[string | number, unknown[]]>
}

/** A client whose fixed abort signal has fired resolves with null. */
function checked(replies: unknown): unknown {
  if (!Array.isArray(replies)) throw new Error('the Upstash client gave no reply')
  return replies
}

/** Upstash over REST: no connection to watch, and no subscription, so no leases. */
export class UpstashTransport implements Transport {
  readonly connected = true
  readonly isSharded = false
  readonly requiresInfo = false
  readonly keyPrefix = ''

  constructor(private readonly client: UpstashClient) {}

  evalSha(sha: string, keys: string[], args: (string | number)[]): Promise<unknown> {
    return this.client.evalsha(sha, keys, args.map(String)).then(checked)
  }

  eval(source: string, keys: string[], args: (string | number)[]): Promise<unknown> {
    return this.client.eval(source, keys, args.map(String)).then(checked)
  }

  async scan(server: number, cursor: string, match: string, count: number): Promise<ScanReply | undefined> {
    if (server > 0) return undefined
    const [next, keys] = await this.client.scan(cursor, { match, count })
    return { cursor: String(next), keys: keys.map(String) }
  }

  explain(error: unknown): string {
    // After an HTTP failure the client quotes the whole command, and after a bad reply, that reply.
    if ((error as Error).name === 'UpstashJSONParseError') return 'Upstash sent a reply that is not JSON'
    return (error as Error).message.replace(/, command was:.*/s, '')
  }

  onConnectionChange(): void {}

  close(): void {}
}
