import { deferred } from './deferred'

/** A function that, once called, waits to be told what to return. */
export function held<T = unknown>() {
  const started = deferred()
  const result = deferred<T>()
  const run = (..._args: unknown[]) => {
    started.resolve()
    return result.promise
  }
  return { run, started: started.promise, finish: result.resolve, fail: result.reject }
}
