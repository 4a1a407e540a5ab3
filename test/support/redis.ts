import { renameSync, copyFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { Redis, type RedisOptions } from 'ioredis'
import { RedisServer } from '../../scripts/servers/redis-server.cjs'

/** A real redis-server that a test may crash, freeze and rewind. */
export class TestRedis extends RedisServer {
  readonly #clients: Redis[] = []
  readonly #dumpFile = join(this.folder, 'dump.rdb')
  readonly #snapshotFile = join(this.folder, 'snapshot.rdb')

  /** A new ioredis client, closed by `stop`. Its connection errors are expected, so they are not logged. */
  client(options: RedisOptions = {}): Redis {
    const client = new Redis({ host: this.host, port: this.port, ...options } as any).on('error', () => {})
    this.#clients.push(client)
    return client
  }

  /** Sends one command on a connection of its own, which no earlier outage can have left waiting to reconnect. */
  async command(name: string, ...args: (string | number | Buffer)[]): Promise<any> {
    const client = new Redis({ host: this.host, port: this.port, retryStrategy: () => null }).on('error', () => {})
    try {
      return await client.call(name, ...args)
    } finally {
      client.disconnect()
    }
  }

  /** Connections stay open and nothing is answered. */
  freeze(): void {
    this.signal('SIGSTOP')
  }

  thaw(): void {
    this.signal('SIGCONT')
  }

  /** Comes back empty on the same port, crashing first if it still runs. */
  async restart(): Promise<void> {
    await this.kill()
    rmSync(this.#dumpFile, { force: true })
    await this.launch()
  }

  async snapshot(): Promise<void> {
    await this.command('SAVE')
    renameSync(this.#dumpFile, this.#snapshotFile)
  }

  /** Comes back on the same port with the data of the last `snapshot`. */
  async restartFromSnapshot(): Promise<void> {
    await this.kill()
    copyFileSync(this.#snapshotFile, this.#dumpFile)
    await this.launch()
  }

  override async stop(): Promise<void> {
    for (const client of this.#clients.splice(0)) client.disconnect()
    await super.stop()
  }
}

/** @example await startRedis({ args: ['--maxmemory', '2mb'] }) */
export function startRedis(options?: { args?: string[]; config?: string }): Promise<TestRedis> {
  return new TestRedis(options).start()
}
