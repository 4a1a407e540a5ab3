const { cacheEvents, cachePlugin, closeCache, init } = require('freshgoose')
const mongoose = require('mongoose')

let Item

exports.open = async (url, collection, options) => {
  init(options)
  cacheEvents.on('error', () => {})
  await mongoose.connect(url, { autoCreate: false, autoIndex: false, monitorCommands: true })
  Item = mongoose.model('Item', new mongoose.Schema({ _id: Number, state: String }).plugin(cachePlugin), collection)
}

exports.read = async () => (await Item.findById(1).lean().cache()).state

exports.write = (state) => Item.updateOne({ _id: 1 }, { state })

exports.dieAfterNextCommand = () => {
  mongoose.connection.getClient().on('commandSucceeded', () => process.kill(process.pid, 'SIGKILL'))
}

exports.skewClock = (byMs) => {
  const realNow = Date.now
  Date.now = () => realNow() + byMs
}

exports.close = async () => {
  await mongoose.disconnect()
  await closeCache()
}
