import type { Dataset } from './dataset'

/** An order, six levels deep, with arrays inside arrays. */
export const nested: Dataset = {
  fields: {
    customer: { contact: { address: { city: String, geo: { point: [Number], checkedAt: Date } } } },
    shipments: [
      {
        carrier: String,
        parcels: [{ size: { weight: { value: Number, unit: String } }, scans: { last: { place: String, at: Date } } }],
      },
    ],
  },
  generate: (fake) => ({
    customer: {
      contact: {
        address: { city: fake.words(1), geo: { point: fake.several(2, fake.fraction), checkedAt: fake.date() } },
      },
    },
    shipments: fake.several(2, () => ({
      _id: fake.objectId(),
      carrier: fake.words(1),
      parcels: fake.several(2, () => ({
        _id: fake.objectId(),
        size: { weight: { value: fake.below(5000), unit: 'g' } },
        scans: { last: { place: fake.words(1), at: fake.date() } },
      })),
    })),
  }),
}
