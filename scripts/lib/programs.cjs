const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { projectRoot } = require('./paths.cjs')

/** A failure that the user can fix, so it is printed without a stack trace. */
class SetupError extends Error {}

const announce = (message) => console.error(`[freshgoose] ${message}`)

/** The full path of the first of these programs that is on PATH. */
function findOnPath(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean)
  const suffix = process.platform === 'win32' ? '.exe' : ''
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name + suffix))).find(fs.existsSync)
}

/** Runs a program to its end, showing its output, and says whether it succeeded. */
function succeeds(program, args, { env, ...options } = {}) {
  const defaults = { cwd: projectRoot, stdio: 'inherit', env: { ...process.env, ...env } }
  return spawnSync(program, args, { ...defaults, ...options }).status === 0
}

/** Runs a script's body and makes its result the exit code. */
async function runScript(body) {
  try {
    process.exitCode = await body()
  } catch (error) {
    if (!(error instanceof SetupError)) throw error
    announce(error.message)
    process.exitCode = 1
  }
}

module.exports = { SetupError, announce, findOnPath, runScript, succeeds }
