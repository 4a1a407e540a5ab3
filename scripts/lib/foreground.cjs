const { spawn } = require('node:child_process')
const { once } = require('node:events')
const { constants } = require('node:os')
const { projectRoot } = require('./paths.cjs')
const { tieToThisProcess } = require('./watchdog.cjs')

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP']
const GRACE_MS = 5000

/** Calls back on Ctrl-C and its kin instead of dying, which leaves time to stop the servers. */
function onStopSignal(listener) {
  for (const signal of STOP_SIGNALS) process.on(signal, listener)
}

/** Runs Node on this terminal and resolves to its exit code. A stop signal is passed on, then enforced. */
async function runNode(args, env = {}) {
  const child = spawn(process.execPath, args, { cwd: projectRoot, stdio: 'inherit', env: { ...process.env, ...env } })
  tieToThisProcess(child)
  onStopSignal((signal) => {
    // Ctrl-C has already reached the child through the terminal, and a second signal would cut its clean-up short.
    setTimeout(() => child.kill(signal), signal === 'SIGINT' ? 1000 : 0).unref()
    setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref()
  })
  const [code, signal] = await once(child, 'exit')
  return code ?? 128 + constants.signals[signal]
}

module.exports = { onStopSignal, runNode }
