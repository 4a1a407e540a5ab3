// The newest posts: their order is a paginated list in Redis, and their content is a cached query.
import {
  deletePaginatedList,
  FreshgooseError,
  getOrRefresh,
  getPaginatedListByPage,
  insertRecordsToPaginatedList,
  insertToPaginatedList,
  removeItemFromPaginatedList,
} from 'freshgoose'
import { Post } from './models'
import { cacheIsOn } from './trace'

const key = 'feed'
const sizePerPage = 8
export const FEED_PAGES = 25

const newestFirst = () => Post.find({ draft: false }).sort('-createdAt')

/** Lists live in Redis alone, so they reject while it is down. MongoDB still has everything. */
function ignoreOutage(error: unknown): undefined {
  if (!(error instanceof FreshgooseError && error.code.startsWith('REDIS_'))) throw error
}

async function rebuild() {
  await deletePaginatedList(key)
  const posts = await newestFirst()
    .select('createdAt')
    .limit(FEED_PAGES * sizePerPage)
  const listData = posts.map(({ _id, createdAt }) => ({ _id, score: createdAt }))
  await insertRecordsToPaginatedList({ listKey: key, listData })
  return true
}

/** Rebuilding now and then repairs a list that Redis lost, or that missed a change during an outage. */
export const buildFeed = (forceRefresh = false) =>
  getOrRefresh({ key: 'feed:built', expiry: '5m', cacheRefreshHandler: rebuild, forceRefresh }).catch(ignoreOutage)

async function idsOnPage(page: number) {
  if (!cacheIsOn() || !(await buildFeed())) return undefined
  return getPaginatedListByPage({ key, page, sizePerPage }).catch(ignoreOutage)
}

export async function feedPage(page: number) {
  const ids = await idsOnPage(page)
  const posts = newestFirst().limit(sizePerPage).populate('author', 'name').lean().cache(cacheIsOn())
  return ids ? posts.in('_id', ids) : posts.skip((page - 1) * sizePerPage)
}

export async function placeInFeed({ id, draft, createdAt }: InstanceType<typeof Post>) {
  const change = draft ? removeItemFromPaginatedList({ key, id }) : insertToPaginatedList({ key, id, score: createdAt })
  await change.catch(ignoreOutage)
}
