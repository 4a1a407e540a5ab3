import type { Store } from '../../core/store'

export interface ScanReply {
  keys: string[]
  /** '0' on the last page. */
  cursor: string
}

/** What the Redis store needs of a client. */
export interface Transport extends Pick<
  Store,
  'connected' | 'subscribe' | 'onConnectionChange' | 'reconnect' | 'close'
> {
  /** Whether keys live on several servers, so that one script may touch only one of them. */
  readonly isSharded: boolean
  /** Whether a refused INFO is a misconfiguration, rather than the way the service is. */
  readonly requiresInfo: boolean
  /** What the client puts before each key it is given. */
  readonly keyPrefix: string
  evalSha(sha: string, keys: string[], args: (string | number)[]): Promise<unknown>
  eval(source: string, keys: string[], args: (string | number)[]): Promise<unknown>
  /** One page from one server; undefined when there is no server with that number. */
  scan(server: number, cursor: string, pattern: string, count: number): Promise<ScanReply | undefined>
  /** The reason for a failure, without the command or its data. */
  explain(error: unknown): string
}
