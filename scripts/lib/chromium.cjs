const fs = require('node:fs')
const { installDebianPackages } = require('./debian.cjs')
const { SetupError, findOnPath } = require('./programs.cjs')

const MAC_CHROME = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'

const findChromium = () =>
  process.env.CHROMIUM_PATH ||
  findOnPath('chromium', 'chromium-browser', 'google-chrome') ||
  [MAC_CHROME].find(fs.existsSync)

/** The path of a Chromium for browser tests, installed first if there is none. */
function ensureChromium() {
  if (!findChromium()) installDebianPackages('chromium')
  const binary = findChromium()
  if (binary) return binary
  const fix = process.platform === 'darwin' ? 'brew install --cask google-chrome' : 'sudo apt-get install chromium'
  throw new SetupError(`Chromium is not installed, and CHROMIUM_PATH is not set. Run: ${fix}`)
}

module.exports = { ensureChromium }
