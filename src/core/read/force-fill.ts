import type { Link } from '../link/link'
import { type Command, Fetched, type Reply, Stored } from '../store'
import type { Writer } from '../write/writer'
import type { Plan } from './lookup'
import { peek } from './probe'

const MOST_ATTEMPTS = 3

/**
 * Stores the result of a forced refresh. A later refresh takes the bucket's token when it begins, but may be slow or
 * fail, so this one tries again for as long as the bucket holds something older than its own result.
 */
export async function forceFill(
  { link, writer }: { link: Link; writer: Writer },
  plan: Plan,
  { key, args: [field, claim, firstToken, version, lifeMs, rotate, text] }: Command<'fill'>,
): Promise<Reply<'fill'>> {
  for (let attempt = 0, token = firstToken; attempt < MOST_ATTEMPTS; attempt++) {
    const fill: Command<'fill'> = { op: 'fill', key, args: [field, claim, token, version, lifeMs, rotate, text] }
    const reply = await writer.replace(fill).catch(() => undefined)
    if (reply?.[0] === Stored.yes) return reply
    const found = reply?.[0] === Stored.refused && (await peek(link, plan))
    if (!found) break
    if (found.reply[0] !== Fetched.found || found.reply[3]! >= version) return reply
    token = found.reply[1]
  }
  // The old value must go even so, if need be when Redis is back.
  await writer.invalidate([{ bucket: key }])
  return [Stored.refused, '']
}
