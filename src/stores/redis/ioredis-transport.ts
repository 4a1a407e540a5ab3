import { promisify } from 'node:util'
import type { Cluster, Redis, RedisOptions } from 'ioredis'
import type { Subscriber } from '../../core/store'
import type { ScanReply, Transport } from './transport'

type Client = Redis | Cluster

const LONGEST_RECONNECT_DELAY_MS = 250
/** On closing, how long the process is kept alive for a Redis that does not answer. */
const HANG_UP_WITHIN_MS = 250
const HAS_SOCKET = ['connect', 'ready']
const ignore = (): void => {}

/** Undoes `stringNumbers`. No text in a reply looks like a number. */
function withNumbers(replies: unknown): unknown {
  return (replies as string[][]).map((reply) => reply.map((part) => (/^-?\d+$/.test(part) ? Number(part) : part)))
}

export class IoredisTransport implements Transport {
  readonly isSharded: boolean
  readonly requiresInfo = true
  readonly keyPrefix: string
  reconnect?: () => void

  private readonly hasStringNumbers: boolean
  private readonly cleanUps: (() => void)[] = []
  private connectionError?: string

  constructor(private readonly client: Client) {
    const options = client.options as RedisOptions & { redisOptions?: RedisOptions }
    this.isSharded = client.isCluster
    this.keyPrefix = options.keyPrefix ?? options.redisOptions?.keyPrefix ?? ''
    this.hasStringNumbers = options.stringNumbers ?? options.redisOptions?.stringNumbers ?? false
  }

  /** Opens a connection of our own, which `close` ends. */
  static connect(target: string | RedisOptions): IoredisTransport {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- programs on Upstash or in memory never load it
    const { Redis } = require('ioredis') as typeof import('ioredis')
    const defaults = {
      retryStrategy: (attempt: number) => Math.min(attempt * 25, LONGEST_RECONNECT_DELAY_MS),
      disconnectTimeout: HANG_UP_WITHIN_MS,
    }
    const client =
      typeof target === 'string' ? new Redis(target, defaults) : new Redis({ ...defaults, ...target } as never)
    const transport = new IoredisTransport(client)
    client.on('error', (error: NodeJS.ErrnoException) => (transport.connectionError = error.message || error.code))
    client.on('ready', () => (transport.connectionError = undefined))
    transport.reconnect = () => void (HAS_SOCKET.includes(client.status) && client.stream.destroy())
    transport.cleanUps.push(() => client.disconnect())
    return transport
  }

  get connected(): boolean {
    return this.client.status === 'ready' || this.client.status === 'wait'
  }

  evalSha(sha: string, keys: string[], args: (string | number)[]): Promise<unknown> {
    return this.normalized(this.client.evalsha(sha, keys.length, keys as never, args as never))
  }

  eval(source: string, keys: string[], args: (string | number)[]): Promise<unknown> {
    return this.normalized(this.client.eval(source, keys.length, keys as never, args as never))
  }

  async scan(server: number, cursor: string, pattern: string, count: number): Promise<ScanReply | undefined> {
    if (this.isSharded && cursor === '0') await this.findMasters()
    const node = this.servers()[server]
    if (!node) return undefined
    const [next, keys] = await node.scan(cursor, 'MATCH', pattern, 'COUNT', count)
    return { cursor: next, keys }
  }

  subscribe(channel: string, subscriber: Subscriber): void {
    const overrides = { lazyConnect: false, enableOfflineQueue: true }
    const connection = this.isSharded
      ? (this.client as Cluster).duplicate([], overrides)
      : (this.client as Redis).duplicate(overrides)
    const listen = (): void => void connection.subscribe(channel).then(() => subscriber.onListening(true), ignore)
    connection.on('ready', listen)
    connection.on('close', () => subscriber.onListening(false))
    connection.on('message', (_channel: string, message: string) => subscriber.onMessage(message))
    // Without a subscription, hits are checked as usual.
    connection.on('error', ignore)
    // An application that ends its own client expects to exit.
    this.listen('end', () => connection.disconnect())
    this.cleanUps.push(() => connection.disconnect())
  }

  onConnectionChange(listener: (connected: boolean, reason?: string) => void): void {
    this.listen('ready', () => listener(true))
    this.listen('close', () => listener(false, this.connectionError))
  }

  explain(error: unknown): string {
    return (error as Error).message.replace(/, with args beginning with.*/s, '')
  }

  close(): void {
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp()
  }

  private listen(event: string, listener: () => void): void {
    // Any number of caches may share a client without tripping its leak warning.
    const raiseLimit = (by: number): unknown =>
      this.client.getMaxListeners() && this.client.setMaxListeners(this.client.getMaxListeners() + by)
    raiseLimit(1)
    this.client.on(event, listener)
    this.cleanUps.push(() => {
      this.client.off(event, listener)
      raiseLimit(-1)
    })
  }

  /** The client forgets a master whose connection has closed, and learns of a new one only when redirected. */
  private findMasters(): Promise<unknown> {
    const cluster = this.client as Cluster
    return promisify(cluster.refreshSlotsCache.bind(cluster))()
  }

  private servers(): Redis[] {
    if (!this.isSharded) return [this.client as Redis]
    if (this.client.status !== 'ready') throw new Error('the cluster is not ready')
    const address = ({ options }: Redis): string => `${options.host}:${options.port}`
    return (this.client as Cluster).nodes('master').sort((a, b) => address(a).localeCompare(address(b)))
  }

  private normalized(replies: Promise<unknown>): Promise<unknown> {
    return this.hasStringNumbers ? replies.then(withNumbers) : replies
  }
}
