const { spawn } = require('node:child_process')
const { randomInt } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { tieToThisProcess } = require('../lib/watchdog.cjs')
const { ensureRedis } = require('./redis-binary.cjs')

const HOST = '127.0.0.1'
const READY = /Ready to accept connections|\+monitor master/
const PORT_TAKEN = /Address already in use/

// Below the ports that the system gives to outgoing connections, so that none takes a port while its server is down.
// That holds for a Cluster node's second port too, which is 10,000 higher.
const randomPort = () => randomInt(12_000, 22_000)

/** One redis-server on loopback, with a folder of its own and no automatic persistence. */
class RedisServer {
  host = HOST
  port = 0
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'freshgoose-redis-'))
  #args
  #process

  /** @param {{ args?: string[], config?: string }} [options] Extra arguments, and the text of a config file. */
  constructor({ args = [], config = '' } = {}) {
    const configFile = path.join(this.folder, 'redis.conf')
    fs.writeFileSync(configFile, config)
    this.#args = [configFile, '--bind', HOST, '--dir', this.folder, '--save', '', ...args]
  }

  get url() {
    return `redis://${HOST}:${this.port}`
  }

  /** Starts on a free port. */
  async start() {
    for (;;) {
      this.port = randomPort()
      try {
        await this.launch()
        return this
      } catch (error) {
        if (PORT_TAKEN.test(error.message)) continue
        await this.stop()
        throw error
      }
    }
  }

  /** Starts on the current port. Readiness is read from the log, so a stranger on that port is never contacted. */
  async launch() {
    // In a process group of its own, Ctrl-C does not take the server away from a program that is still closing.
    const child = spawn(ensureRedis(), [...this.#args, '--port', String(this.port)], { detached: true })
    tieToThisProcess(child)
    this.#process = child

    await new Promise((resolve, reject) => {
      let log = ''
      const read = (chunk) => {
        log += chunk
        if (!READY.test(log)) return
        child.stdout.off('data', read)
        resolve()
      }
      child.stdout.on('data', read)
      child.stderr.on('data', read)
      child.once('error', reject)
      child.once('close', () => reject(new Error(`redis-server did not start:\n${log}`)))
    })
  }

  /** @param {NodeJS.Signals} signal */
  signal(signal) {
    this.#process?.kill(signal)
  }

  /** Ends the process as a crash would, and keeps its folder. */
  async kill() {
    const child = this.#process
    if (!child?.pid || child.exitCode !== null || child.signalCode !== null) return
    child.kill('SIGKILL')
    await once(child, 'exit')
  }

  async stop() {
    await this.kill()
    fs.rmSync(this.folder, { recursive: true, force: true })
  }
}

/** @param {{ args?: string[], config?: string }} [options] */
const startRedisServer = (options) => new RedisServer(options).start()

module.exports = { RedisServer, startRedisServer }
