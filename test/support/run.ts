import { execFile } from 'node:child_process'
import { projectRoot } from '../../scripts/lib/paths.cjs'

// What `npm test` tells its scripts would send an npm in another folder back to this project.
const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(package_|config_local_prefix)/.test(name))

/** Runs a program to its end. If it fails, the error holds all that it printed. */
export function run(program: string, args: string[], { cwd = projectRoot, env = {} as NodeJS.ProcessEnv } = {}) {
  return new Promise<{ stdout: string; stderr: string }>((resolve, reject) => {
    execFile(program, args, { cwd, env: { ...Object.fromEntries(inherited), ...env } }, (error, stdout, stderr) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve({ stdout, stderr }),
    )
  })
}
