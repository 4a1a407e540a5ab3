import type { Row, Suite } from '../harness/suite'
import { CLIENTS, type Page, REQUESTS, responseTime } from '../workloads/example-app'

const rowsFor = (page: Page, title: string): Row[] =>
  [50, 99].flatMap((percentile) => {
    const row = (useCache: boolean): Row => ({
      name: `${title}, p${percentile}, cache ${useCache ? 'on' : 'off'}`,
      unit: 'ms',
      lowerIsBetter: true,
      // One sample is already a quantile of many requests.
      untimed: true,
      workload: responseTime(page, useCache, percentile / 100),
    })
    return [row(false), { ...row(true), relativeTo: row(false).name }]
  })

export const exampleApp: Suite = {
  scenarios: () => [
    {
      contenders: ['freshgoose-m9'],
      // Asks for a database of its own, which the blog then seeds.
      posts: 1,
      writes: true,
      rows: [...rowsFor('feed', 'feed'), ...rowsFor('post', 'post with comments')],
    },
  ],
  tables: [
    {
      title: `The example blog over HTTP: ${REQUESTS} requests from ${CLIENTS} clients, cache on against off`,
      subject: 'freshgoose-m9',
    },
  ],
}
