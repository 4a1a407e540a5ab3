import { KINDS, useStage } from '../faults/stage'
import { startRedisSentinel } from '../support/redis-sentinel'

const stage = useStage()

test('a failover that loses the last invalidations serves nothing from before them', async () => {
  const sentinel = await startRedisSentinel()
  stage.cleanUps.push(sentinel.stop)
  const open = () => stage.app({ redis: sentinel.client(), localTTL: 2000 })
  const [writer, reader] = [await open(), await open()]
  for (const kind of KINDS) await reader.expectCached('old', kind)

  await sentinel.stopReplication()
  for (const kind of KINDS) await writer.write('new', kind)
  await sentinel.failover()
  expect(await sentinel.replica.command('KEYS', 'fg:value:*')).toHaveLength(1)

  for (const app of [await open(), reader, writer]) {
    for (const kind of KINDS) await app.expectCached('new', kind)
  }
  await writer.write('newer')
  await reader.expectCached('newer')
}, 60_000)
