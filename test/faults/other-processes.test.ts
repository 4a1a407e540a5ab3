import { join } from 'node:path'
import type { CacheOptions } from 'freshgoose'
import { PATIENT } from '../support/cached-mongo'
import { startChild } from '../support/child'
import { lapseMarks } from '../support/redis-faults'
import { useStage } from './stage'

const stage = useStage()

async function otherProcess(options: CacheOptions = PATIENT) {
  const child = await startChild(join(__dirname, 'other-process.cjs'))
  stage.cleanUps.push(child.kill)
  await child.call('open', stage.bare.url, stage.collection, { redis: stage.redis.url, ...options })
  return child
}

test('after a writer is killed between MongoDB and Redis, reads equal MongoDB before and after its mark lapses', async () => {
  const { reader, writer: idleReader } = await stage.pair()
  await idleReader.expectCached('old')
  const writer = await otherProcess()
  await writer.call('dieAfterNextCommand')
  await expect(writer.call('write', 'new')).rejects.toThrow('SIGKILL')

  await reader.expectBypass('write-in-flight', 'new')
  expect(await lapseMarks(stage.admin)).toBe(1)
  await idleReader.expectCached('new')
  await reader.expectCached('new')
})

test('application clocks may be minutes apart', async () => {
  const [app, skewed] = [await stage.app(), await otherProcess()]
  for (const minutes of [10, -20]) {
    await skewed.call('skewClock', minutes * 60_000)
    await app.write(`ours ${minutes}`)
    expect(await skewed.call('read')).toBe(`ours ${minutes}`)
    await app.expectCached(`ours ${minutes}`)
    await skewed.call('write', `theirs ${minutes}`)
    await app.expectCached(`theirs ${minutes}`)
  }
})

test.each([
  ['up', () => {}],
  ['killed', () => stage.redis.kill()],
  ['frozen', () => stage.redis.freeze()],
])('a process that has closed Mongoose and the cache exits by itself, with Redis %s', async (_, fault) => {
  const child = await otherProcess({ localTTL: 2000 })
  await child.call('read')
  await fault()
  await child.call('write', 'new')
  await child.call('close')
  expect(await child.disconnect()).toBe(0)
})
