/** What the mixed workload knows of a post. `touchedAt` orders posts as `updatedAt` does. */
export interface PostState {
  id: string
  owner: string
  rank: number
  title: string
  views: number
  touchedAt: number
}

/** The state that a write leaves a post in; none after a delete. */
export interface Change {
  id: string
  after?: PostState
}

/** Two answers are the same when these are: the workload changes no other field on its own. */
export function fingerprint(answer: any): string {
  if (Array.isArray(answer)) return answer.map(fingerprint).join()
  return answer?.title === undefined ? String(answer ?? null) : `${answer.rank}/${answer.title}/${answer.views}`
}

/** The collection, kept in memory: asking MongoDB to judge every read would take far longer than the workload. */
export class PostsModel {
  readonly #acknowledged: Map<string, PostState>
  readonly #inFlight = new Map<Change, Promise<void>>()

  constructor(posts: PostState[]) {
    this.#acknowledged = new Map(posts.map((post) => [post.id, post]))
  }

  get writesInFlight(): Promise<void>[] {
    return [...this.#inFlight.values()]
  }

  /** The post as it is once no write to it is in flight, so that writes to one post have a known order. */
  async settled(id: string): Promise<PostState | undefined> {
    for (const [change, done] of this.#inFlight) if (change.id === id) await done
    return this.#acknowledged.get(id)
  }

  track(change: Change, write: Promise<unknown>): void {
    const done = write.then(() => {
      apply(this.#acknowledged, change)
      this.#inFlight.delete(change)
    })
    this.#inFlight.set(change, done)
  }

  /** What a read that begins now may return: each write in flight may or may not show. The first shows none. */
  allowedAnswers(answer: (posts: Map<string, PostState>) => unknown): string[] {
    let states = [this.#acknowledged]
    for (const change of this.#inFlight.keys()) {
      states = [...states, ...states.map((state) => apply(new Map(state), change))]
    }
    return states.map((state) => fingerprint(answer(state)))
  }
}

function apply(posts: Map<string, PostState>, { id, after }: Change) {
  if (after) posts.set(id, after)
  else posts.delete(id)
  return posts
}
