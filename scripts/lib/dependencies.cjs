const fs = require('node:fs')
const path = require('node:path')
const { projectRoot } = require('./paths.cjs')
const { SetupError, announce, succeeds } = require('./programs.cjs')

const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'))

// Versions are compared, not file times, which a clone or a branch switch changes for no reason.
function matchesLockFile(folder) {
  if (!fs.existsSync(path.join(folder, 'node_modules/.package-lock.json'))) return false
  const installed = readJson(folder, 'node_modules/.package-lock.json').packages
  return Object.entries(readJson(folder, 'package-lock.json').packages).every(
    ([location, { version, optional }]) => location === '' || optional || installed[location]?.version === version,
  )
}

/** Runs `npm ci` in a folder whose node_modules is missing or differs from its lock file. */
function ensureDependencies(folder = projectRoot) {
  if (matchesLockFile(folder)) return
  announce(`Installing npm dependencies in ${folder}`)
  // No dependency needs its install script, and our own would build a second time.
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']
  if (!succeeds('npm', args, { cwd: folder, shell: process.platform === 'win32' })) {
    throw new SetupError(`The dependencies could not be installed. In ${folder}, run: npm install`)
  }
}

module.exports = { ensureDependencies }
