const fs = require('node:fs')
const path = require('node:path')
const { projectRoot } = require('./paths.cjs')
const { SetupError, succeeds } = require('./programs.cjs')

/** Compiles src/ into an emptied dist/, so that a deleted source file is never shipped. */
function compile() {
  fs.rmSync(path.join(projectRoot, 'dist'), { recursive: true, force: true })
  if (!succeeds(process.execPath, [require.resolve('typescript/bin/tsc'), '-p', 'tsconfig.build.json'])) {
    throw new SetupError('The build failed.')
  }
}

module.exports = { compile }
