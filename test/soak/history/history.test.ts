import { History, type Observation, type Write } from './history'

function staleAmong(writes: Write[], observations: Observation[], moment: 'acknowledgedAt' | 'announcedAt') {
  const history = new History()
  history.add(writes, observations)
  return history.readsOlderThan(moment).map(({ beganAt }) => beganAt)
}

const write = (at: number, version?: number): Write => ({
  register: 'a',
  version,
  acknowledgedAt: at,
  announcedAt: at + 5,
})

test('a read is stale only if it began after a write that it does not show', () => {
  const writes = [write(20, 1), write(10, 2)]
  const reads: Observation[] = [
    ['a', 9, 0],
    ['a', 11, 1],
    ['a', 12, 2],
    ['a', 21, 1],
    ['b', 22, 0],
  ]
  expect(staleAmong(writes, reads, 'acknowledgedAt')).toEqual([11, 21])
  expect(staleAmong(writes, reads, 'announcedAt')).toEqual([21])
})

test('a count is stale if it is below the number of writes before it', () => {
  const reads: Observation[] = [
    ['a', 11, 1],
    ['a', 21, 1],
    ['a', 22, 2],
  ]
  expect(staleAmong([write(10), write(20)], reads, 'acknowledgedAt')).toEqual([21])
})
