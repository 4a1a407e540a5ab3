import { connectMongo, type TestMongo } from '../support/mongo'
import { STORES, unique, useServers } from '../support/stores'
import { clearsContract } from './clears'
import { functionsContract } from './functions'
import { listsContract } from './lists'
import { queriesContract } from './queries'
import { LIST_CAP, type Subject } from './subject'
import { valuesContract } from './values'

const servers = useServers()

describe.each(STORES)('on %s', (_name, storeOn) => {
  const subject = { open: (options) => servers.open({ ...storeOn(servers), ...options }) } as Subject
  let mongo: TestMongo

  beforeAll(async () => {
    const options = { prefix: unique(), maxPaginatedItems: LIST_CAP }
    subject.cache = await subject.open(options)
    subject.other = storeOn(servers).store ? subject.cache : await subject.open({ ...options, localTTL: 2000 })
    mongo = await connectMongo({ autoCreate: false, autoIndex: false })
  })
  // An outage would hide a fault behind the fall-through to the source.
  afterEach(() => expect(subject.cache.cacheStats().errors + subject.other.cacheStats().errors).toBe(0))
  afterAll(() => mongo.close())

  describe('values', () => valuesContract(subject))
  describe('lists', () => listsContract(subject))
  describe('functions', () => functionsContract(subject))
  describe('clears', () => clearsContract(subject))
  describe('queries', () => queriesContract(subject, () => mongo))
})
