const fs = require('node:fs')
const path = require('node:path')
const { projectRoot } = require('./paths.cjs')
const { SetupError, succeeds } = require('./programs.cjs')

const dist = path.join(projectRoot, 'dist')

// Emptying dist/ before the build would pull it away from a test or benchmark that is running on it.
function removeOutputWithoutSource() {
  for (const file of fs.readdirSync(dist, { recursive: true })) {
    const source = file.replace(/\.(?:d\.)?(m?)[jt]s$/, '.$1ts')
    if (!fs.existsSync(path.join(projectRoot, 'src', source))) {
      fs.rmSync(path.join(dist, file), { recursive: true, force: true })
    }
  }
}

/** Compiles src/ into dist/. */
function compile() {
  if (!succeeds(process.execPath, [require.resolve('typescript/bin/tsc'), '-p', 'tsconfig.build.json'])) {
    throw new SetupError('The build failed.')
  }
  removeOutputWithoutSource()
}

module.exports = { compile }
