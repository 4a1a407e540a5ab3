import { once } from 'node:events'
import { connect, createServer, type AddressInfo, type Socket } from 'node:net'

export type Direction = 'requests' | 'replies'

const HOST = '127.0.0.1'
const BOTH: Direction[] = ['requests', 'replies']

/** One direction of one connection. Chunks leave in order, once they are due and the direction is not paused. */
interface Lane {
  direction: Direction
  destination: Socket
  /** A chunk without data stands for the end of the stream. */
  queue: { data?: Buffer; dueAt: number }[]
  timer?: NodeJS.Timeout
  isSilent?: boolean
}

/** A loopback proxy that plays a faulty network in front of one server. */
export class TcpProxy {
  readonly host = HOST
  port = 0
  /** Requests sent on a connection before its next reply count as one round trip, as in a pipeline. Assignable. */
  roundTrips = 0

  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client))
  readonly #lanes = new Set<Lane>()
  readonly #paused = new Set<Direction>()
  #delayMs = 0
  #droppingReplies = false
  #refusing = false

  constructor(private readonly targetPort: number) {}

  get url(): string {
    return `redis://${HOST}:${this.port}`
  }

  async start(): Promise<this> {
    await once(this.#server.listen(0, HOST), 'listening')
    this.port = (this.#server.address() as AddressInfo).port
    return this
  }

  /** Holds back one direction, or both, until `resume`. Nothing is lost, even if its sender hangs up meanwhile. */
  pause(direction?: Direction): void {
    for (const each of direction ? [direction] : BOTH) this.#paused.add(each)
  }

  resume(direction?: Direction): void {
    for (const each of direction ? [direction] : BOTH) this.#paused.delete(each)
    for (const lane of this.#lanes) this.#flush(lane)
  }

  /** Whether something is being held back in that direction. */
  isHolding(direction: Direction): boolean {
    return [...this.#lanes].some((lane) => lane.direction === direction && lane.queue.length > 0)
  }

  /** Commands run but their replies vanish. A client would then mismatch later replies, so `cut` afterwards. */
  dropReplies(dropping = true): void {
    this.#droppingReplies = dropping
  }

  /** Adds this much to each round trip, by delaying the replies. */
  delay(ms: number): void {
    this.#delayMs = ms
  }

  /** Open connections lead nowhere from now on, without closing. New ones work. */
  silence(): void {
    for (const lane of this.#lanes) lane.isSilent = true
  }

  /** Breaks every open connection, with whatever was held back. */
  cut(): void {
    for (const lane of this.#lanes) {
      clearTimeout(lane.timer)
      lane.queue.length = 0
      lane.destination.destroy()
    }
    this.#lanes.clear()
  }

  /** Resets new connections at once. The port stays bound, so that nothing else can take it. */
  refuse(refusing = true): void {
    this.#refusing = refusing
  }

  async stop(): Promise<void> {
    this.cut()
    await new Promise((resolve) => this.#server.close(resolve))
  }

  #accept(client: Socket): void {
    if (this.#refusing) return void client.on('error', () => {}).resetAndDestroy()
    const server = connect({ host: HOST, port: this.targetPort, noDelay: true })

    let awaitingReply = false
    client.on('data', () => {
      if (!awaitingReply) this.roundTrips++
      awaitingReply = true
    })
    server.on('data', () => (awaitingReply = false))

    this.#forward(client, { direction: 'requests', destination: server, queue: [] })
    this.#forward(server, { direction: 'replies', destination: client, queue: [] })
  }

  #forward(source: Socket, lane: Lane): void {
    const isReply = lane.direction === 'replies'
    const enqueue = (data?: Buffer) => {
      lane.queue.push({ data, dueAt: performance.now() + (isReply ? this.#delayMs : 0) })
      this.#flush(lane)
    }
    this.#lanes.add(lane)
    source.on('data', (data: Buffer) => (isReply && this.#droppingReplies) || enqueue(data))
    source.on('close', () => enqueue())
    // Every error is followed by 'close'.
    source.on('error', () => {})
    lane.destination.on('close', () => this.#lanes.delete(lane))
  }

  #flush(lane: Lane): void {
    clearTimeout(lane.timer)
    while (lane.queue[0] && !lane.isSilent && !this.#paused.has(lane.direction)) {
      const { data, dueAt } = lane.queue[0]
      const waitMs = dueAt - performance.now()
      if (waitMs > 0) {
        lane.timer = setTimeout(() => this.#flush(lane), waitMs)
        return
      }
      lane.queue.shift()
      if (data) lane.destination.write(data)
      else lane.destination.end()
    }
  }
}

export const startProxy = (target: { port: number }) => new TcpProxy(target.port).start()
