import type { Dataset } from './dataset'

/** About 500 bytes, with two subdocuments. */
export const blog: Dataset = {
  fields: {
    body: String,
    tags: [String],
    comments: [{ text: String, likes: Number, postedAt: Date }],
  },
  generate: (fake) => ({
    body: fake.words(14),
    tags: fake.several(3, () => fake.words(1)),
    comments: fake.several(2, () => ({
      _id: fake.objectId(),
      text: fake.words(4),
      likes: fake.below(100),
      postedAt: fake.date(),
    })),
  }),
}
