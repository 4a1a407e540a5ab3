const { spawn } = require('node:child_process')

/**
 * Kills `child` when this process ends, however it ends. Exit handlers cannot do that: they do not run after SIGKILL
 * or inside Jest's sandbox. A shell waits on a pipe from us instead, which the system closes when we are gone.
 */
function tieToThisProcess(child) {
  if (process.platform === 'win32' || child.pid === undefined) return
  const watchdog = spawn('sh', ['-c', `read _; kill -9 ${child.pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  watchdog.unref()
  watchdog.stdin.unref()
  child.once('exit', () => watchdog.kill('SIGKILL'))
}

module.exports = { tieToThisProcess }
