const os = require('node:os')
const path = require('node:path')

const projectRoot = path.resolve(__dirname, '../..')
const cacheFolder = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'freshgoose')

module.exports = { projectRoot, cacheFolder }
