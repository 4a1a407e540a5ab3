// The other end of child.ts: loads a script and answers calls to its exported functions.
const [script, mongoosePackage] = process.argv.slice(2)

// Whoever asks for `mongoose` finds the chosen major version already loaded under that name.
if (mongoosePackage !== 'mongoose') {
  require(mongoosePackage)
  require.cache[require.resolve('mongoose')] = require.cache[require.resolve(mongoosePackage)]
}
if (script.endsWith('.ts')) require('tsx/cjs')

const functions = require(script)
const reply = (message) => process.connected && process.send(JSON.stringify(message))

process.on('message', async (message) => {
  const { id, name, args } = JSON.parse(message)
  try {
    reply({ id, result: await functions[name](...args) })
  } catch (error) {
    reply({ id, error: { name: error.name, message: error.message, code: error.code, stack: error.stack } })
  }
})
reply({ id: 0 })
