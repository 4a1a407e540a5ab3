const fs = require('node:fs')
const path = require('node:path')
const { filesOfDebianPackage, installDebianPackages } = require('../lib/debian.cjs')
const { cacheFolder } = require('../lib/paths.cjs')
const { SetupError, announce, findOnPath, succeeds } = require('../lib/programs.cjs')

const condaFolder = path.join(cacheFolder, 'mongodb-8.0')
const condaMongod = path.join(condaFolder, 'bin/mongod')
const emulatedMongod = path.join(cacheFolder, 'mongod-emulated')

// conda-forge's MongoDB is not offered for Linux on Arm everywhere, but its x86-64 build runs under QEMU.
const needsEmulation = process.platform === 'linux' && process.arch === 'arm64'

function installFromConda() {
  if (!findOnPath('micromamba')) return false
  announce(`Installing MongoDB 8.0 from conda-forge into ${condaFolder}`)
  const args = ['create', '-y', '-q', '-p', condaFolder, '-c', 'conda-forge', 'mongodb=8.0']
  return needsEmulation
    ? succeeds('micromamba', [...args, '--platform', 'linux-64'], { env: { CONDA_OVERRIDE_GLIBC: '2.36' } })
    : succeeds('micromamba', args)
}

function findEmulator() {
  const qemu = findOnPath('qemu-x86_64')
  const lib64 = filesOfDebianPackage('libc6-amd64-cross').find((file) => file.endsWith('/lib64'))
  return qemu && lib64 ? { qemu, libraries: path.dirname(lib64) } : undefined
}

function wrapInEmulator() {
  if (!findEmulator()) installDebianPackages('qemu-user', 'libc6-amd64-cross')
  const emulator = findEmulator()
  if (!emulator) return undefined

  const script = `#!/bin/sh\nexec "${emulator.qemu}" -L "${emulator.libraries}" -cpu max "${condaMongod}" "$@"\n`
  // Renamed into place, since another run may be executing the old one.
  const draft = `${emulatedMongod}.${process.pid}`
  fs.writeFileSync(draft, script, { mode: 0o755 })
  fs.renameSync(draft, emulatedMongod)
  return emulatedMongod
}

function fromConda() {
  if (!fs.existsSync(condaMongod) && !installFromConda()) return undefined
  return needsEmulation ? wrapInEmulator() : condaMongod
}

async function download() {
  const { MongoBinary } = require('mongodb-memory-server')
  const downloadDir = path.join(cacheFolder, 'mongodb-download')
  if (!fs.existsSync(downloadDir)) announce(`Downloading MongoDB into ${downloadDir}`)
  try {
    return await MongoBinary.getPath({ downloadDir })
  } catch (error) {
    const fix =
      needsEmulation && fs.existsSync(condaMongod)
        ? 'sudo apt-get install qemu-user libc6-amd64-cross'
        : 'export MONGOMS_SYSTEM_BINARY=/path/to/mongod'
    throw new SetupError(`MongoDB is not installed and could not be downloaded (${error.message}). Run: ${fix}`)
  }
}

let binary

/** The path of a mongod, installed first if there is none. */
async function ensureMongod() {
  return (binary ??= process.env.MONGOMS_SYSTEM_BINARY || findOnPath('mongod') || fromConda() || download())
}

/** Emulation makes MongoDB several times slower, which a measurement has to say. */
const isMongodEmulated = async () => (await ensureMongod()) === emulatedMongod

module.exports = { ensureMongod, isMongodEmulated }
