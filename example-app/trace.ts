// Only for the demonstration: finds out what the cache did for one request, and lets a request switch it off.
import { AsyncLocalStorage } from 'node:async_hooks'
import type { Request, RequestHandler } from 'express'
import { cacheEvents, type Source } from 'freshgoose'

const OUTCOMES = ['bypass', 'miss', 'hit'] as const

interface Trace {
  useCache: boolean
  steps: { outcome: (typeof OUTCOMES)[number]; detail: string }[]
}

const current = new AsyncLocalStorage<Trace>()

// An event fires in the async context of the read that caused it.
for (const outcome of OUTCOMES) {
  cacheEvents.on(outcome, (event: Source & { reason?: string }) => {
    const name = (event.collection ?? event.prefix ?? event.kind).replace('example_', '')
    current.getStore()?.steps.push({ outcome, detail: `${name} ${outcome}${event.reason ? ` (${event.reason})` : ''}` })
  })
}

export const cacheIsOn = () => current.getStore()?.useCache ?? true

/** Runs `work`, which counts as a hit only if each of its reads was one. */
export async function traced<T>(work: () => PromiseLike<T>, useCache = true) {
  const steps: Trace['steps'] = []
  const start = performance.now()
  const result = await current.run({ useCache, steps }, async () => await work())
  return {
    result,
    ms: performance.now() - start,
    outcome: OUTCOMES.find((outcome) => steps.some((step) => step.outcome === outcome)) ?? 'bypass',
    detail: useCache ? [...new Set(steps.map((step) => step.detail))].join(', ') : 'cache off',
  }
}

/** Sends a handler's result as JSON, with its outcome and time in the headers. */
export const reply =
  (handler: (req: Request) => PromiseLike<unknown>): RequestHandler =>
  async (req, res) => {
    const { result, ms, outcome, detail } = await traced(() => handler(req), req.get('X-Use-Cache') !== 'off')
    res.set('X-Cache', req.method === 'GET' ? outcome : 'write')
    res.set({ 'X-Cache-Detail': detail, 'Server-Timing': `app;dur=${ms.toFixed(2)}` })
    res.json(result)
  }
