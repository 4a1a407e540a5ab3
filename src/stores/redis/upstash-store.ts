import { type Command, type Reply, Stored } from '../../core/store'
import { RedisStore } from './redis-store'
import { type UpstashClient, UpstashTransport } from './upstash-transport'

/** Upstash refuses a request over 10 MB. The rest is room for the script. */
const MOST_REQUEST_BYTES = 9_900_000
const BYTES_AROUND_COMMAND = 32

/** Commands by their place in the batch. */
type Request = Map<number, Command>

/** A request is JSON, in which an entry's quotes and backslashes take twice the room. */
function bytesOf({ key, args }: Command): number {
  return Buffer.byteLength(JSON.stringify([key, args])) + BYTES_AROUND_COMMAND
}

/** What to send for a command that no request can hold: a fill still releases its claim, and other data stays unsent. */
function shrunk(command: Command): Command | undefined {
  if (command.op === 'fill') return { ...command, args: [...command.args.slice(0, -1), ''] } as Command
  return command.op === 'put' || command.op === 'listAdd' ? undefined : command
}

function splitIntoRequests(commands: readonly Command[]): Request[] {
  const requests: Request[] = []
  let room = 0
  // An announcement must follow the changes that it tells of.
  const rank = ([, { op }]: [number, Command]): number => Number(op === 'announce')
  for (const [at, whole] of [...commands.entries()].sort((a, b) => rank(a) - rank(b))) {
    const wholeBytes = bytesOf(whole)
    const command = wholeBytes > MOST_REQUEST_BYTES ? shrunk(whole) : whole
    if (!command) continue
    const bytes = command === whole ? wholeBytes : bytesOf(command)
    if (bytes > room) {
      requests.push(new Map())
      room = MOST_REQUEST_BYTES
    }
    requests.at(-1)!.set(at, command)
    room -= bytes
  }
  return requests
}

/** Keeps every request within Upstash's limit, since one that is refused would count as an outage. */
export class UpstashStore extends RedisStore {
  constructor(client: UpstashClient) {
    super(new UpstashTransport(client))
  }

  override async execute(commands: readonly Command[]): Promise<Reply[]> {
    const replies = commands.map((): Reply => [Stored.tooLarge])
    for (const request of splitIntoRequests(commands)) {
      const answers = await super.execute([...request.values()])
      for (const [index, at] of [...request.keys()].entries()) replies[at] = answers[index]!
    }
    return replies
  }
}
