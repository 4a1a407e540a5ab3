const { spawnSync } = require('node:child_process')
const { announce, findOnPath, succeeds } = require('./programs.cjs')

/** Installs Debian packages where that needs no password, and says whether it did. */
function installDebianPackages(...packages) {
  if (!findOnPath('apt-get')) return false
  const isRoot = process.getuid() === 0
  if (!isRoot && !succeeds('sudo', ['-n', 'true'], { stdio: 'ignore' })) return false

  const aptGet = (...args) => {
    const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', ...args]
    const [program, ...rest] = isRoot ? command : ['sudo', '-n', ...command]
    return succeeds(program, rest, { stdio: ['ignore', 'ignore', 'inherit'] })
  }
  announce(`Installing ${packages.join(' and ')} with apt-get`)
  // One unreachable source fails the update, yet the install may still work.
  aptGet('update')
  return aptGet('install', '-y', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120', ...packages)
}

/** The files of a Debian package; none when it is not installed. */
function filesOfDebianPackage(name) {
  const { status, stdout } = spawnSync('dpkg', ['-L', name], { encoding: 'utf8' })
  return status === 0 ? stdout.split('\n') : []
}

module.exports = { filesOfDebianPackage, installDebianPackages }
