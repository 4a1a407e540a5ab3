import type { ScanReply, Transport } from './transport'

interface UpstashPipeline {
  evalsha(sha: string, keys: string[], args: unknown[]): unknown
  eval(script: string, keys: string[], args: unknown[]): unknown
  exec(): Promise<unknown[]>
}

/** The part of an `@upstash/redis` client that is used. */
export interface UpstashClient {
  pipeline(): UpstashPipeline
}

/** As a script, SCAN reads the primary and not a replica. The colons keep the client from parsing a key as JSON. */
const SCAN = `
local page = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
local reply = { ':' .. page[1] }
for at, key in ipairs(page[2]) do reply[at + 1] = ':' .. key end
return reply
`

/** Upstash over REST: no connection to watch, and no subscription, so no leases. */
export class UpstashTransport implements Transport {
  readonly connected = true
  readonly isSharded = false
  readonly requiresInfo = false
  readonly keyPrefix = ''

  constructor(private readonly client: UpstashClient) {}

  evalSha(sha: string, keys: string[], args: (string | number)[]): Promise<unknown[]> {
    return this.request('evalsha', sha, keys, args)
  }

  eval(source: string, keys: string[], args: (string | number)[]): Promise<unknown[]> {
    return this.request('eval', source, keys, args)
  }

  async scan(server: number, cursor: string, pattern: string, count: number): Promise<ScanReply | undefined> {
    if (server > 0) return undefined
    const reply = (await this.eval(SCAN, [], [cursor, pattern, count])) as string[]
    const [next = '0', ...keys] = reply.map((part) => part.slice(1))
    return { cursor: next, keys }
  }

  explain(error: unknown): string {
    const { name, message } = Object(error) as Partial<Error>
    // After an HTTP failure the client quotes the whole command, and after a bad reply, that reply.
    if (name === 'UpstashJSONParseError') return 'Upstash sent a reply that is not JSON'
    return message?.replace(/, (command was:|with args beginning with).*/s, '') ?? 'the request was aborted'
  }

  onConnectionChange(): void {}

  close(): void {}

  /** A pipeline of its own, or the client would merge the call with others into a request of unknown size. */
  private async request(
    command: 'eval' | 'evalsha',
    script: string,
    keys: string[],
    args: (string | number)[],
  ): Promise<unknown[]> {
    const pipeline = this.client.pipeline()
    pipeline[command](script, keys, args.map(String))
    const [reply] = await pipeline.exec()
    if (!Array.isArray(reply)) throw new Error('the Upstash client gave no reply')
    return reply as unknown[]
  }
}
