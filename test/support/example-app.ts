import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { tieToThisProcess } from '../../scripts/lib/watchdog.cjs'

export type ExampleApp = Awaited<ReturnType<typeof startExampleApp>>

/** Runs the blog on the built package and a free port. If it ends instead of serving, rejects with its output. */
export async function startExampleApp(env: { MONGO_URL: string; REDIS_URL: string } & NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, ['--import', 'tsx', 'example-app/main.ts'], {
    cwd: projectRoot,
    env: { ...process.env, PORT: '0', REDIS_TIMEOUT: '5000', ...env },
  })
  tieToThisProcess(child)
  const closed = once(child, 'close')
  let output = ''

  const url = await new Promise<string>((resolve, reject) => {
    const read = (chunk: Buffer) => {
      const url = /The blog is at (\S+) /.exec((output += chunk))?.[1]
      if (url) resolve(url)
    }
    child.stdout.on('data', read)
    child.stderr.on('data', read)
    void closed.then(([code]) => reject(new Error(`The example ended with ${code}:\n${output}`)))
  })

  return {
    url,
    output,
    /** Sends Ctrl-C and resolves to the exit code. */
    async stop(): Promise<number | null> {
      child.kill('SIGINT')
      return (await closed)[0]
    },
  }
}
