import { execFileSync } from 'node:child_process'
import { arch, availableParallelism, cpus } from 'node:os'
import { isMongodEmulated } from '../../scripts/servers/mongod-binary.cjs'
import { ensureRedis } from '../../scripts/servers/redis-binary.cjs'
import { dependencies } from '../package.json'

const MEASURED = /goose|cache|ioredis/

/** The hardware and the versions behind a run's figures. */
export async function describeEnvironment(mongoVersion?: string): Promise<string> {
  const redisVersion = /v=(\S+)/.exec(execFileSync(ensureRedis(), ['--version'], { encoding: 'utf8' }))?.[1]
  const emulation = (await isMongodEmulated()) ? ' (emulated, so several times slower than usual)' : ''
  const model = cpus()[0]?.model.replace('unknown', '')
  return [
    `${availableParallelism()} ${arch()} cores${model ? ` (${model})` : ''}`,
    `Node ${process.versions.node}`,
    `Redis ${redisVersion}`,
    ...(mongoVersion ? [`MongoDB ${mongoVersion}${emulation}`] : []),
    ...Object.entries(dependencies).flatMap(([name, version]) => (MEASURED.test(name) ? `${name} ${version}` : [])),
  ].join(', ')
}
