const { Cache } = require('freshgoose')

let cache

exports.open = async (options) => void (cache = await Cache.create(options))

/** Each inserter adds its scores in turn. Gives the longest that the list was seen to be. */
exports.insert = async (key, scoresOfInserters) => {
  let longest = 0
  const insertAll = async (scores) => {
    for (const score of scores) {
      await cache.insertToPaginatedList({ key, id: score, score })
      const length = await cache.getPaginatedListTotalItems(key)
      longest = Math.max(longest, length)
    }
  }
  await Promise.all(scoresOfInserters.map(insertAll))
  return longest
}
