import { clearCache } from 'freshgoose'
import { Post } from './models'
import { postsOf } from './queries'
import { USERS } from './seed'
import { traced } from './trace'

const print = (label: string, ms: number, text: string) =>
  console.log(`  ${label.padEnd(6)}${ms.toFixed(1).padStart(7)} ms  ${text}`)

/** Prints a miss, a hit, a write and the read that sees it. */
export async function tour() {
  const author = USERS[0]!._id.toString()
  async function read() {
    const { outcome, ms, result } = await traced(() => postsOf(author))
    print(outcome, ms, `${result.length} posts, the newest is "${result[0]?.title}"`)
  }

  console.log('\nPost.find({ author }).sort("-createdAt").limit(20).cache({ key: author })\n')
  await clearCache(author)
  await read()
  await read()
  const write = await traced(() => Post.create({ author, title: 'Written just now', body: 'Hello', draft: true }))
  print('write', write.ms, 'Post.create(...), with no call to the cache')
  await read()
  await write.result.deleteOne()
}
