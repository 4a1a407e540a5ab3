import type { Cache } from 'freshgoose'
import { HOSTILE_TEXT } from '../support/sample-values'
import { unique } from '../support/stores'
import type { Subject } from './subject'

export function clearsContract(subject: Subject) {
  test('clearAllCache drops values and cached calls, and keeps lists', async () => {
    const { cache, other } = subject
    const keys = [...HOSTILE_TEXT, ...Array.from({ length: 600 }, unique)]
    let loads = 0
    const count = other.cached(async () => ++loads, { prefix: unique() })
    const list = unique()
    await Promise.all([
      ...keys.map((key) => cache.set(key, 1)),
      cache.insertToPaginatedList({ key: list, id: 1 }),
      count(),
    ])
    const stored = async () => (await Promise.all(keys.map((key) => other.get(key)))).filter(Boolean)
    expect(await stored()).toHaveLength(keys.length)

    await cache.clearAllCache()
    expect([await stored(), await count(), await other.getPaginatedListTotalItems(list)]).toEqual([[], 2, 1])
  })

  test('caches with hostile prefixes neither read nor clear what belongs to another', async () => {
    const base = unique()
    const endings = ['*', '?', '[ab]', '\\', '', 'a', ':', ':value', ':value:a', '{a}']
    // The last two make whole keys that are valid JSON.
    const prefixes = [...endings.map((ending) => base + ending), `"${base}`, `["${base}`]
    const keys = ['a', 'value:a', 'a:value:a', 'a"', 'a"]']
    const caches = await Promise.all(prefixes.map((prefix) => subject.open({ prefix })))
    const contentOf = (cache: Cache) => Promise.all(keys.map((key) => cache.get(key)))
    await Promise.all(caches.flatMap((cache, at) => keys.map((key) => cache.set(key, at))))

    for (const cleared of [[0, 1, 2, 3], [4], [5, 6, 7, 8, 9, 10, 11]]) {
      await Promise.all(cleared.map((at) => caches[at]!.clearAllCache()))
      const expected = caches.map((_, at) => keys.map(() => (at <= cleared.at(-1)! ? undefined : at)))
      expect(await Promise.all(caches.map(contentOf))).toEqual(expected)
    }
    await Promise.all(caches.map((cache) => cache.close()))
  })
}
