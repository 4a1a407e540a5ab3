import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { eventually } from '../support/eventually'
import { exerciseApi } from '../support/api-tour'
import { useStage } from './stage'

const stage = useStage()

const manual = readFileSync(join(__dirname, '../../docs/operations.md'), 'utf8')
const ACL_COMMANDS = /ACL SETUSER[^`]+/.exec(manual)![0].match(/(?<=\+)\w+/g)!

async function userWith(commands: string[]) {
  const rules = ['on', '>secret', '~fg:*', 'resetchannels', '&fg:*', ...commands.map((command) => `+${command}`)]
  await stage.admin.call('ACL', 'SETUSER', 'cache', ...rules)
  const { host, port } = stage.redis
  return { host, port, username: 'cache', password: 'secret' }
}

async function commandsRun(): Promise<string[]> {
  return [...(await stage.admin.info('commandstats')).matchAll(/cmdstat_(\w+):calls=[1-9]/g)].map(([, name]) => name!)
}

test('a user limited to the documented commands, keys and channel can do everything, and needs each command', async () => {
  const options = { redis: await userWith(ACL_COMMANDS), localTTL: 2000 }
  const [first, second] = [await stage.app(options), await stage.app(options)]
  await exerciseApi(first, second, stage.bare.connection.db!)

  expect([...first.errors, ...second.errors]).toEqual([])
  expect(await commandsRun()).toEqual(expect.arrayContaining(ACL_COMMANDS))
  // The client asks whether it may name itself, and does without.
  const refusals = (await stage.admin.call('ACL', 'LOG')) as string[][]
  expect(
    refusals.map((entry) => entry[entry.indexOf('object') + 1]).filter((name) => !name!.startsWith('client')),
  ).toEqual([])
})

test('a user without INFO is told so, and nothing is cached until it is granted', async () => {
  const user = await userWith(ACL_COMMANDS.filter((command) => command !== 'info'))
  const client = stage.redis.client({ ...user, enableReadyCheck: false, lazyConnect: true })
  const app = await stage.app({ redis: client })
  await expect(app.cache.set('key', 1)).rejects.toThrow('the Redis user needs +info')
  await app.write('new')
  await app.expectBypass('redis-down', 'new')

  await userWith(['info'])
  await eventually(() => app.cache.set('key', 1))
  await app.expectCached('new')
})
