import { setTimeout as sleep } from 'node:timers/promises'
import { createFaker } from '../datasets/faker'
import { generatePost, generatePosts, ownerOf, postId, userId } from '../datasets/posts'
import type { Context, Sample, Workload } from '../harness/suite'
import { fingerprint, PostsModel, type PostState } from './mixed-model'

export const MIXED_POSTS = 260
const OPERATIONS = 4000
const OPERATIONS_PER_WRITE = 20
const PAGE_SIZE = 10

// Tells a read's commands from those that a peer sends for a write running at the same time.
const READ_COMMENT = 'mixed read'

export interface Variant {
  deletes?: boolean
  /** How many writes may be in flight while reads go on. */
  concurrentWrites?: number
  sortByUpdatedAt?: boolean
}

const stateOf = ({ _id, owner, rank, title, views }: any): PostState => {
  return { id: String(_id), owner: String(owner), rank, title, views, touchedAt: rank - MIXED_POSTS }
}

/** One seeded sequence of reads and writes, the same for every contender. */
class MixedRun {
  readonly #fake = createFaker('mixed')
  readonly #model: PostsModel
  readonly #lastAnswers = new Map<string, string>()
  readonly #tally = { idealHits: 0, hits: 0, wrong: 0 }
  #posts = MIXED_POSTS
  #readCommands = 0

  constructor(
    private readonly context: Context,
    private readonly variant: Variant,
  ) {
    this.#model = new PostsModel(generatePosts(context.dataset, MIXED_POSTS).map(stateOf))
    context.mongoose.connection.getClient().on('commandStarted', ({ command }) => {
      if (command.comment === READ_COMMENT) this.#readCommands++
    })
  }

  async run(): Promise<Sample> {
    for (let step = 1; step <= OPERATIONS; step++) {
      await (step % OPERATIONS_PER_WRITE === 0 ? this.#write(step) : this.#read())
    }
    await Promise.all(this.#model.writesInFlight)
    const { hits, idealHits, wrong } = this.#tally
    return { value: (100 * hits) / idealHits, note: `${wrong} wrong`, marks: wrong > 0 ? ['wrong'] : [] }
  }

  #anyOwner = () => userId(ownerOf(this.#fake.below(MIXED_POSTS)))
  #anyId = () => postId(this.#fake.below(this.#posts))

  #nextRead(): { key: string; query: any; answer(posts: Map<string, PostState>): unknown } {
    const { Post } = this.context
    const kind = this.#fake.pick(['id', 'id', 'id', 'page', 'page', 'count'])
    if (kind === 'id') {
      const id = this.#anyId()
      return { key: id, query: Post.findById(id).lean(), answer: (posts) => posts.get(id) }
    }

    const owner = this.#anyOwner()
    const key = `${kind} ${owner}`
    const owned = (posts: Map<string, PostState>) => [...posts.values()].filter((post) => post.owner === owner)
    if (kind === 'count') return { key, query: Post.countDocuments({ owner }), answer: (posts) => owned(posts).length }

    const [sort, order] = this.variant.sortByUpdatedAt
      ? ['-updatedAt', 'touchedAt' as const]
      : ['-rank', 'rank' as const]
    return {
      key,
      query: Post.find({ owner }).sort(sort).limit(PAGE_SIZE).lean(),
      answer: (posts) =>
        owned(posts)
          .sort((a, b) => b[order] - a[order])
          .slice(0, PAGE_SIZE),
    }
  }

  async #read() {
    const { key, query, answer } = this.#nextRead()
    const allowed = this.#model.allowedAnswers(answer)
    const commandsBefore = this.#readCommands
    const returned = fingerprint(await this.context.cache.query(query.comment(READ_COMMENT)))
    const wasHit = this.#readCommands === commandsBefore
    if (wasHit && !this.#lastAnswers.has(key)) throw new Error('A first read sent no command that could be recognised.')

    const isRight = allowed.includes(returned)
    const truth = isRight ? returned : allowed[0]!
    if (!isRight) this.#tally.wrong++
    // An all-knowing cache hits whenever the answer is what it was the last time.
    if (this.#lastAnswers.get(key) === truth) {
      this.#tally.idealHits++
      if (wasHit && isRight) this.#tally.hits++
    }
    this.#lastAnswers.set(key, truth)
  }

  async #write(step: number) {
    const kind = this.#fake.pick(['insert', 'update', 'save', ...(this.variant.deletes ? ['delete'] : [])])
    const post = kind === 'insert' ? undefined : await this.#model.settled(this.#anyId())
    if (post) await this.#change(kind, post, step)
    else this.#insert(step)

    while (this.#model.writesInFlight.length > (this.variant.concurrentWrites ?? 0)) {
      await Promise.race(this.#model.writesInFlight)
    }
    // Two writes in one millisecond would leave their order open.
    if (this.variant.sortByUpdatedAt) await sleep(2)
  }

  #insert(step: number) {
    const { Post, dataset } = this.context
    const { updatedAt: _, ...generated } = generatePost(dataset, this.#posts++, this.#fake)
    // Through JSON, because these ObjectIds are Mongoose 8's and the contender may be on 9.
    const post = JSON.parse(JSON.stringify({ ...generated, owner: this.#anyOwner() }))
    this.#model.track({ id: post._id, after: { ...stateOf(post), touchedAt: step } }, Post.create(post))
  }

  async #change(kind: string, post: PostState, step: number) {
    const { Post, PlainPost } = this.context
    const { id } = post
    const changed = (fields: Partial<PostState>) => ({ id, after: { ...post, ...fields, touchedAt: step } })

    if (kind === 'delete') {
      this.#model.track({ id }, Post.deleteOne({ _id: id }).exec())
    } else if (kind === 'update') {
      const update = Post.updateOne({ _id: id }, { $inc: { views: 1 } })
      this.#model.track(changed({ views: post.views + 1 }), update.exec())
    } else {
      const title = `title ${step}`
      const document = Post.hydrate(await PlainPost.findById(id).lean())
      this.#model.track(changed({ title }), document.set({ title }).save())
    }
  }
}

/** Under 5% writes: right hits, as a percentage of the hits that an all-knowing cache would get. */
export const mixed =
  (variant: Variant): Workload =>
  async (context) =>
  () =>
    new MixedRun(context, variant).run()
