import type { ServerResponse } from 'node:http'

type Sender = 'flushHeaders' | 'write' | 'end'
type Send = (...args: unknown[]) => unknown

const SENDERS: Sender[] = ['flushHeaders', 'write', 'end']

/**
 * Writers are asked to wait only past this. Middleware such as `compression` diverts 'drain' listeners to a stream of
 * its own, which never emits that event unless it was really given more than it could take.
 */
const MOST_HELD_BYTES = 1024 * 1024

/** Makes a response look as if it had been sent, and gives the function that undoes this and any later edit. */
function feignSent(response: ServerResponse, isEnded: () => boolean): () => void {
  const { statusCode, statusMessage } = response
  const names = (response as ServerResponse & { getRawHeaderNames?(): string[] }).getRawHeaderNames?.()
  const headers = (names ?? response.getHeaderNames()).map((name) => [name, response.getHeader(name)!] as const)
  Object.defineProperties(response, {
    headersSent: { configurable: true, value: true },
    writableEnded: { configurable: true, get: isEnded },
  })
  return () => {
    for (const name of ['headersSent', 'writableEnded']) Reflect.deleteProperty(response, name)
    if (response.headersSent) return
    Object.assign(response, { statusCode, statusMessage })
    const kept = new Set(headers.map(([name]) => name.toLowerCase()))
    for (const name of response.getHeaderNames()) if (!kept.has(name)) response.removeHeader(name)
    for (const [name, value] of headers) response.setHeader(name, value)
  }
}

/** Leaves the response to an error handler. One that is being streamed can only be broken off. */
function abandon(response: ServerResponse, sender: Sender): void {
  if (sender !== 'end' || response.headersSent) return void response.destroy()
  response.statusCode = 500
  for (const name of response.getHeaderNames()) {
    if (/^(content-(?!security)|etag$|location$)/.test(name)) response.removeHeader(name)
  }
}

/**
 * Holds back the start of a response, and its end, until `before` has finished. If `before` throws, the response is
 * dropped for `onError`'s.
 */
export function holdResponse(
  response: ServerResponse,
  before: () => Promise<void> | undefined,
  onError: (error: unknown) => void,
): void {
  const senders = response as unknown as Record<Sender, Send>
  const held: { gate?: Promise<void>; send: () => unknown }[] = []
  let heldBytes = 0
  let state: 'new' | 'started' | 'ended' = 'new'

  async function release(): Promise<void> {
    const unfeign = feignSent(response, () => state === 'ended')
    for (const { gate } of held) await gate
    unfeign()
    const isWriterWaiting = heldBytes >= MOST_HELD_BYTES
    heldBytes = 0
    const results = held.splice(0).map(({ send }) => send())
    if (isWriterWaiting && !results.includes(false)) response.emit('drain')
  }

  for (const name of SENDERS) {
    const send = senders[name].bind(response)
    senders[name] = (...args) => {
      const isRepeat = state === 'ended'
      let gate: Promise<void> | undefined
      if (state === 'new' || (state === 'started' && name === 'end')) {
        state = name === 'end' ? 'ended' : 'started'
        try {
          gate = before()
        } catch (error) {
          state = 'ended'
          abandon(response, name)
          onError(error)
          return response
        }
      }
      if (!gate && held.length === 0) return send(...args)

      if (!isRepeat && held.push({ gate, send: () => send(...args) }) === 1) {
        release().catch((error: Error) => response.destroy(error))
      }
      heldBytes += (args[0] as { length?: number } | undefined)?.length ?? 0
      return name === 'write' ? heldBytes < MOST_HELD_BYTES : response
    }
  }
}
