import { fork } from 'node:child_process'
import { join } from 'node:path'
import { version as mongooseVersion } from 'mongoose'
import { tieToThisProcess } from '../../scripts/lib/watchdog.cjs'
import { deferred, type Deferred } from './deferred'

export type Child = Awaited<ReturnType<typeof startChild>>

/**
 * Runs a script (`.ts` or `.cjs`) in a second Node process, whose exported functions `call` invokes. There,
 * `freshgoose` is the built package and `mongoose` has the same major version as here.
 *
 * Arguments and results travel as JSON text. Parsing it here, rather than in Node's IPC, gives objects that belong
 * to Jest's sandbox, which strict equality needs.
 */
export async function startChild(script: string, { env = {} as NodeJS.ProcessEnv, execArgv = [] as string[] } = {}) {
  const mongoosePackage = mongooseVersion.startsWith('8.') ? 'mongoose8' : 'mongoose'
  const child = fork(join(__dirname, 'child-main.cjs'), [script, mongoosePackage], {
    env: { ...process.env, ...env },
    execArgv,
  })
  tieToThisProcess(child)

  // The child answers call 0 unasked, once it has loaded the script.
  const loaded = deferred()
  const calls = new Map<number, Deferred<any>>([[0, loaded]])
  let lastId = 0

  child.on('message', (message: string) => {
    const { id, result, error } = JSON.parse(message)
    if (error) calls.get(id)?.reject(Object.assign(new Error(), error))
    else calls.get(id)?.resolve(result)
    calls.delete(id)
  })

  const exited = deferred<number | null>()
  child.once('exit', (code, signal) => {
    for (const call of calls.values()) call.reject(new Error(`The child process ended with ${signal ?? code}.`))
    exited.resolve(code)
  })
  await loaded.promise

  return {
    pid: child.pid!,
    /** Resolves to the exit code, or to null after a signal. */
    exited: exited.promise,

    /** Rejects with the function's error (name, message, code and stack), or when the process ends first. */
    call<Result = any>(name: string, ...args: unknown[]): Promise<Result> {
      const id = ++lastId
      const call = deferred<Result>()
      calls.set(id, call)
      child.send(JSON.stringify({ id, name, args }), (error) => error && call.reject(error))
      return call.promise
    },

    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),

    /** Closes the channel and waits for the process to exit by itself, which it does if nothing is left open. */
    disconnect(): Promise<number | null> {
      child.disconnect()
      return exited.promise
    },

    async kill(): Promise<void> {
      child.kill('SIGKILL')
      await exited.promise
    },
  }
}
