import { uniqueId } from '../../core/ids'
import type { Command, Reply, ScanPage, Store } from '../../core/store'
import { scriptFor } from './scripts'
import type { Transport } from './transport'

const SCAN_COUNT = 500
const GLOB_CHARACTERS = /[\\*?[\]]/g

const KEY_HAS_MOVED = /non local key|slot is not stable/

const phaseOf = ({ op }: Command): number => (op === 'lease' ? 0 : op === 'announce' ? 2 : 1)

/** Runs each batch as one script call, or on a Cluster as one call for each key. */
export class RedisStore implements Store {
  readonly subscribe: Store['subscribe']

  constructor(private readonly transport: Transport) {
    this.subscribe = transport.subscribe?.bind(transport)
  }

  get connected(): boolean {
    return this.transport.connected
  }

  execute(commands: readonly Command[]): Promise<Reply[]> {
    return this.transport.isSharded ? this.runByKey(commands) : this.run(commands)
  }

  async scan(start: string, position = '0 0'): Promise<ScanPage> {
    const { keyPrefix } = this.transport
    const [server = '', cursor = ''] = position.split(' ')
    const pattern = `${(keyPrefix + start).replace(GLOB_CHARACTERS, '\\$&')}*`
    const page = await this.transport.scan(Number(server), cursor, pattern, SCAN_COUNT).catch(this.fail)
    if (!page) return { keys: [] }
    return {
      keys: page.keys.map((key) => key.slice(keyPrefix.length)),
      cursor: page.cursor === '0' ? `${Number(server) + 1} 0` : `${server} ${page.cursor}`,
    }
  }

  onConnectionChange(listener: (connected: boolean, reason?: string) => void): void {
    this.transport.onConnectionChange(listener)
  }

  reconnect(): void {
    this.transport.reconnect?.()
  }

  close(): void {
    this.transport.close()
  }

  private async run(commands: readonly Command[]): Promise<Reply[]> {
    if (commands.length === 0) return []
    const { transport } = this
    const { sha, source } = scriptFor(commands)
    const keys: string[] = []
    const args: (string | number)[] = [uniqueId(), transport.requiresInfo ? '1' : '0']
    for (const command of commands) {
      keys.push(command.key)
      args.push(command.op, ...command.args)
    }
    try {
      return (await transport.evalSha(sha, keys, args)) as Reply[]
    } catch (error) {
      if (!transport.explain(error).includes('NOSCRIPT')) this.fail(error)
      return (await transport.eval(source, keys, args).catch(this.fail)) as Reply[]
    }
  }

  private async runByKey(commands: readonly Command[]): Promise<Reply[]> {
    const replies = new Array<Reply>(commands.length)
    const phases = [0, 1, 2].map(() => new Map<string, number[]>())
    commands.forEach((command, at) => {
      const byKey = phases[phaseOf(command)]!
      if (!byKey.get(command.key)?.push(at)) byKey.set(command.key, [at])
    })
    for (const byKey of phases) {
      const runs = [...byKey.values()].map(async (places) => {
        const results = await this.runOnMovingSlot(places.map((at) => commands[at]!))
        places.forEach((at, index) => (replies[at] = results[index]!))
      })
      if (runs.length > 0) await Promise.all(runs)
    }
    return replies
  }

  /** A script that deletes its key while the slot migrates may not create it again; a second call is redirected. */
  private runOnMovingSlot(commands: readonly Command[]): Promise<Reply[]> {
    return this.run(commands).catch((error: Error) => {
      if (KEY_HAS_MOVED.test(error.message)) return this.run(commands)
      throw error
    })
  }

  // Clients attach the command to their errors, values included, so only the reason is passed on.
  private readonly fail = (error: unknown): never => {
    throw new Error(this.transport.explain(error))
  }
}
