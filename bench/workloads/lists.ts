import { loadFreshgoose } from '../contenders/freshgoose'
import { createFaker } from '../datasets/faker'
import type { Operation } from './timing'

export const RECORDS = 1000
const PAGE_SIZE = 20

const fake = createFaker('lists')
const records = fake.several(RECORDS, (index) => ({ id: `record${index}`, score: index, text: fake.words(12) }))

const insert = (listKey: string, listData: typeof records) =>
  loadFreshgoose().insertRecordsToPaginatedList({ listKey, listData, cachePayload: true })

export const insertAtOnce = (): Operation => (n) => insert(`batch:${n}`, records)

export const insertOneByOne = (): Operation => (n) =>
  insert(`single:${Math.floor(n / RECORDS)}`, [records[n % RECORDS]!])

export const pageOf =
  (method: 'getPaginatedListByPage' | 'getPaginatedRecordsByPage') => async (): Promise<Operation> => {
    await insert('feed', records)
    const getPage = loadFreshgoose()[method]
    return async (n) => {
      const page = await getPage({ key: 'feed', page: 1 + (n % (RECORDS / PAGE_SIZE)), sizePerPage: PAGE_SIZE })
      if ((page.items ?? page).length !== PAGE_SIZE) throw new Error('A page came back short.')
    }
  }
