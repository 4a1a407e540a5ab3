import { Types } from 'mongoose'
import { eventually } from '../support/eventually'
import { held } from '../support/held'
import { HOSTILE_TEXT } from '../support/sample-values'
import { unique } from '../support/stores'
import { LIST_CAP, type Subject } from './subject'

export function listsContract(subject: Subject) {
  let key: string
  beforeEach(() => void (key = unique()))

  const ids = (options = {}) => subject.other.getPaginatedListByPage({ key, page: 1, sizePerPage: 100, ...options })
  const records = (options = {}) =>
    subject.other.getPaginatedRecordsByPage({ key, page: 1, sizePerPage: 9, ...options })
  const insert = (listData: any[], options = {}) =>
    subject.cache.insertRecordsToPaginatedList({ listKey: key, listData, ...options })
  const scored = (...scores: number[]) => scores.map((score) => ({ id: `n${score}`, score }))

  test('pages start at 1, highest score first, and are empty past the end', async () => {
    expect([await ids(), await subject.cache.getPaginatedListTotalItems(key)]).toEqual([[], 0])
    await insert(scored(2, -1.5, 0, 1e21, 5e-324))
    expect(await ids({ sizePerPage: 2 })).toEqual(['n1e+21', 'n2'])
    expect(await ids({ page: '2', sizePerPage: '2' })).toEqual(['n5e-324', 'n0'])
    expect(await ids({ page: 3, sizePerPage: 2 })).toEqual(['n-1.5'])
    expect(await ids({ page: 4, sizePerPage: 2 })).toEqual([])
    expect(await ids({ page: Number.MAX_SAFE_INTEGER, sizePerPage: Number.MAX_SAFE_INTEGER })).toEqual([])
    expect(await ids({ sizePerPage: 2, ascendingOrder: true })).toEqual(['n-1.5', 'n0'])
    expect(await subject.cache.getPaginatedListTotalItems(key)).toBe(5)
  })

  test('past the cap the lowest scores go, and a present id evicts nothing', async () => {
    const { cache } = subject
    await insert(scored(...Array(LIST_CAP + 5).keys()))
    await cache.insertToPaginatedList({ key, id: 'too low', score: 0 })
    await cache.insertToPaginatedList({ key, id: 'n14', score: -1 })
    expect(await ids()).toEqual([13, 12, 11, 10, 9, 8, 7, 6, 5, 14].map((score) => `n${score}`))
    await cache.insertToPaginatedList({ key, id: 'now' })
    expect(await ids()).toEqual(['now', ...[13, 12, 11, 10, 9, 8, 7, 6, 5].map((score) => `n${score}`)])
  })

  test('pages neither skip nor repeat ids with equal scores', async () => {
    const inByteOrder = ['10', '9', 'B', 'a', 'ab', 'é', '\uffff', '😀']
    await insert(inByteOrder.toReversed().map((id) => ({ id, score: 1 })))
    const walk = async (ascendingOrder: boolean) =>
      (await Promise.all([1, 2, 3].map((page) => ids({ page, sizePerPage: 3, ascendingOrder })))).flat()
    expect(await walk(true)).toEqual(inByteOrder)
    expect(await walk(false)).toEqual(inByteOrder.toReversed())
  })

  test('hostile ids and list keys come back as the strings they were', async () => {
    const roundTrip = async (text: string) => {
      await subject.cache.insertToPaginatedList({ key: key + text, id: text })
      expect(await ids({ key: key + text })).toEqual([text])
    }
    await Promise.all(HOSTILE_TEXT.map(roundTrip))
  })

  test('updating and removing say whether the id was there, and updating never adds', async () => {
    const { cache } = subject
    const objectId = new Types.ObjectId()
    await insert([
      { id: 7, score: '1' },
      { _id: objectId, score: new Date(2) },
    ])
    expect(await cache.updateItemScoreFromPaginatedList({ key, id: '7', score: 3 })).toBe(true)
    expect(await cache.updateItemScoreFromPaginatedList({ key, id: 8, score: 4 })).toBe(false)
    expect(await ids()).toEqual(['7', objectId.toHexString()])
    expect(await cache.removeItemFromPaginatedList({ key, id: objectId })).toBe(true)
    expect(await cache.removeItemFromPaginatedList({ key, id: objectId })).toBe(false)
    expect(await ids()).toEqual(['7'])
    await cache.deletePaginatedList(key)
    expect(await ids()).toEqual([])
  })

  test('page 0, a NaN score, an empty id and a bad record get a clear error and change nothing', async () => {
    const { cache } = subject
    await insert(scored(1))
    const good = { id: 'good', score: 9 }
    const refusals: [() => Promise<unknown>, RegExp][] = [
      [() => ids({ page: 0 }), /^page must be a whole number from 1; received 0/],
      [() => ids({ page: '1.5' }), /^page must be/],
      [() => ids({ sizePerPage: undefined }), /^sizePerPage must be/],
      [() => cache.insertToPaginatedList({ key, id: 'a', score: NaN }), /^score must be a finite number.*NaN/],
      [() => cache.updateItemScoreFromPaginatedList({ key, id: 'n1', score: '' }), /^score must be/],
      [() => cache.insertToPaginatedList({ key, id: '' }), /^id must be a non-empty string/],
      [() => cache.insertToPaginatedList({ key, id: '\ud800' }), /^id holds half of a surrogate pair/],
      [() => insert([good, { id: '' }], { cachePayload: true }), /id or _id of listData\[1\]/],
      [() => insert([good, null], { cachePayload: true }), /id or _id of listData\[1\]/],
      [() => insert([good, { id: 'a', score: NaN }], { cachePayload: true }), /score of listData\[1\]/],
      [() => insert([good, { id: 'a', run() {} }], { cachePayload: true }), /holds a function/],
    ]
    for (const [call, message] of refusals) {
      await expect(call()).rejects.toMatchObject({ name: 'FreshgooseError', message: expect.stringMatching(message) })
    }
    expect([await ids(), await cache.get(`${key}:id:good`)]).toEqual([['n1'], undefined])
  })

  test('payloads are values, and a page returns them in order', async () => {
    const listData = scored(1, 2, 3).map((record) => ({ ...record, at: new Date(record.score) }))
    await insert(listData, { cachePayload: true })
    expect(await subject.other.get(`${key}:id:n2`)).toStrictEqual(listData[1])
    expect(await records({ page: '2', sizePerPage: 2 })).toStrictEqual({
      items: [listData[0]],
      total: 3,
      page: 2,
      pages: 2,
    })
    await subject.cache.del(`${key}:id:n2`)
    expect((await records()).items).toStrictEqual([listData[2], listData[0]])
  })

  test('loadMissing is called once, for the payloads that are not cached', async () => {
    const cacheDataPrefix = `${unique()}/`
    await insert(scored(2), { cachePayload: true, cacheDataPrefix })
    await insert(scored(1, 3, 4))
    const loadMissing = jest.fn(async (_ids: string[]) => scored(1, 4))
    expect((await records({ cacheDataPrefix, loadMissing })).items).toEqual(scored(4, 2, 1))
    expect((await records({ cacheDataPrefix, loadMissing })).items).toEqual(scored(4, 2, 1))
    expect(loadMissing.mock.calls).toEqual([[['n4', 'n3', 'n1']], [['n3']]])
  })

  test('a slow loadMissing overtaken by set or del does not store its old records', async () => {
    await insert(scored(1, 2, 3))
    const load = held()
    const slow = records({ loadMissing: load.run })
    await load.started
    await Promise.all([subject.cache.set(`${key}:id:n1`, 'new'), subject.cache.del(`${key}:id:n2`)])
    load.finish(scored(1, 2, 3))
    await slow
    expect((await records()).items).toEqual([...scored(3), 'new'])
  })

  test('reading with updateScoreInPaginatedList keeps the list in order of use', async () => {
    const read = (id: string, options: object) =>
      subject.cache.getOrRefreshDataInPaginatedList({
        key: key + id,
        listKey: key,
        cacheRefreshHandler: () => ({ id }),
        updateScoreInPaginatedList: true,
        ...options,
      })
    await read('a', { score: 1 })
    await read('b', { score: 2, id: 'named' })
    await read('c', { updateScoreInPaginatedList: false })
    expect(await ids()).toEqual(['named', 'a'])
    expect(await read('a', { cacheRefreshHandler: undefined })).toEqual({ id: 'a' })
    expect(await ids()).toEqual(['a', 'named'])
  })

  test('a list and its payloads end with their expiries', async () => {
    await insert(scored(1), { cachePayload: true, cachePayloadExpiry: '30ms' })
    await eventually(async () => expect(await records()).toMatchObject({ items: [], total: 1 }))
    await subject.cache.insertToPaginatedList({ key, id: 'a', listExpiry: '30ms' })
    await eventually(async () => expect(await ids()).toEqual([]))
  })
}
