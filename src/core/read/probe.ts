import { readEntry } from '../codec/entry'
import type { Batch } from '../link/batch'
import type { Link } from '../link/link'
import type { Command, Reply } from '../store'
import { type Copy, createCopy } from './copy'
import type { Plan } from './lookup'

export interface Probe {
  batch: Batch
  reply: Reply<'fetch'>
}

/** Updates the plan's clocks and asks for its entry, in one round trip. Undefined if the store cannot be reached. */
export async function probe(link: Link, plan: Plan, args: Command<'fetch'>['args']): Promise<Probe | undefined> {
  const batch = link.batch()
  for (const clock of plan.clocks) clock.sync(batch)
  const ticket = batch.add({ op: 'fetch', key: plan.bucket, args })
  await batch.done
  return batch.failure || link.state !== 'up' ? undefined : { batch, reply: batch.reply(ticket) }
}

/** A probe that claims nothing. */
export function peek(link: Link, plan: Plan): Promise<Probe | undefined> {
  return probe(link, plan, [plan.field, 0, '', 0, 0])
}

/** Decodes the entry in a reply; undefined if it is damaged. */
export function copyFrom(plan: Plan, { batch, reply }: Probe): Copy | undefined {
  const [, token, nowUs, version = 0, ageMs = 0, leftMs = 0, inherited, text = ''] = reply
  const entry = readEntry(plan.field, text)
  if (entry?.stamps.length !== plan.clocks.length) return undefined
  const { sentAt } = batch
  return createCopy(plan, entry, text, {
    token,
    version,
    checkedAt: sentAt,
    loadedAt: inherited ? -Infinity : sentAt - (nowUs - version) / 1000,
    storedAt: sentAt - ageMs,
    expiresAt: leftMs === 0 ? Infinity : sentAt + leftMs,
  })
}
