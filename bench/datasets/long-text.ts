import type { Dataset } from './dataset'

/** An article of about 6 KB, with quotes, line breaks and characters beyond ASCII. */
export const longText: Dataset = {
  fields: { summary: String, body: String },
  generate: (fake) => ({
    summary: fake.words(30),
    body: fake.several(12, () => `${fake.words(40)}: "${fake.words(10)}" — café ${fake.words(20)}.`).join('\n\n'),
  }),
}
