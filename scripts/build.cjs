const { compile } = require('./lib/compile.cjs')
const { runScript } = require('./lib/programs.cjs')

runScript(compile)
