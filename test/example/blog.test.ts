import { type Browser, chromium, type Page } from 'playwright-core'
import { ensureChromium } from '../../scripts/lib/chromium.cjs'
import { eventually } from '../support/eventually'
import { type ExampleApp, startExampleApp } from '../support/example-app'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'

jest.setTimeout(120_000)

const USER_A = '1'.padStart(24, '0')
const USER_B = '2'.padStart(24, '0')

let mongo: TestMongo
let redis: TestRedis
let app: ExampleApp
let browser: Browser

const servers = () => ({ MONGO_URL: mongo.url, REDIS_URL: redis.url })
const count = (collection: string) => mongo.connection.collection(collection).countDocuments()

beforeAll(async () => {
  const executablePath = ensureChromium()
  ;[mongo, redis] = await Promise.all([connectMongo(), startRedis()])
  await mongo.connection.collection('posts').insertOne({ title: 'Belongs to another application' })
  ;[app, browser] = await Promise.all([startExampleApp(servers()), chromium.launch({ executablePath })])
}, 300_000)

afterAll(async () => {
  await Promise.all([browser?.close(), app?.stop()])
  await Promise.all([mongo.close(), redis.stop()])
})

test('it seeds 10,000 posts and prints a miss, a hit, a write and the fresh read', async () => {
  const steps = [...app.output.matchAll(/^ +(\w+) +[\d.]+ ms {2}(.*)$/gm)]
  expect(steps.map(([, outcome]) => outcome)).toEqual(['miss', 'hit', 'write', 'miss'])
  expect(steps.map(([, , text]) => text!.includes('Written just now'))).toEqual([false, false, false, true])
  expect(await count('example_posts')).toBe(10_000)
})

describe('in Chromium', () => {
  let problems: string[]
  beforeEach(() => void (problems = []))
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()))
    expect(problems).toEqual([])
  })

  async function logIn(name: string, width = 1200) {
    const page = await browser.newPage({ viewport: { width, height: 800 } })
    page.on('pageerror', (error) => problems.push(error.message))
    await page.goto(app.url)
    await page.getByRole('heading', { name: 'Latest posts' }).waitFor()
    await page.getByLabel('Log in as').selectOption({ label: name })
    await page.getByRole('option', { name: 'Log out' }).waitFor({ state: 'attached' })
    return page
  }

  /** Does something, and gives the panel's line for the request that it causes. */
  async function lineAfter(page: Page, request: string, act: () => Promise<unknown>) {
    await page.locator('#requests').evaluate((list: any) => list.replaceChildren())
    await act()
    const line = page.locator('#requests li', { hasText: request }).first()
    return (await line.innerText()).replace(/\s+/g, ' ')
  }

  const follow = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).first().click()
  const heading = (page: Page, name: string) => page.getByRole('heading', { name, exact: true }).first().waitFor()

  async function save(page: Page, title: string, { draft = false } = {}) {
    await page.getByLabel('Title').fill(title)
    await page.getByLabel('Text').fill(`The text of ${title}`)
    await page.getByLabel('Private draft').setChecked(draft)
    await page.getByRole('button', { name: 'Save' }).click()
    await heading(page, title)
  }

  test('a user sees a miss, then a hit, and an edit at once; the switch turns the cache off', async () => {
    const page = await logIn('Demo user B')
    const openMyPosts = () => lineAfter(page, '/me/posts', () => follow(page, 'My posts'))
    expect(await openMyPosts()).toMatch(/^miss GET \/me\/posts [\d.]+ ms/)
    expect(await openMyPosts()).toMatch(/^hit GET \/me\/posts [\d.]+ ms/)

    await page.locator('article a').first().click()
    await follow(page, 'Edit')
    await save(page, 'An edited title')
    expect(await openMyPosts()).toMatch(/^miss/)
    await heading(page, 'An edited title')
    await follow(page, 'Feed')
    await heading(page, 'Latest posts')
    expect(await page.locator('article h2').allInnerTexts()).toContain('An edited title')

    await eventually(async () => expect(await page.locator('#hit-rate').innerText()).toMatch(/^\d+%$/))
    await eventually(async () => expect(Number(await page.locator('#invalidations').innerText())).toBeGreaterThan(0))
    expect(await lineAfter(page, '/feed', () => page.getByLabel('Cache', { exact: true }).uncheck())).toMatch(
      /^bypass .* cache off$/,
    )
  })

  test("a second user never sees the first one's draft, even when it is cached", async () => {
    const [first, second] = await Promise.all([logIn('Demo user A'), logIn('Demo user C')])
    await follow(first, 'Write')
    await save(first, 'A secret plan', { draft: true })
    const draftUrl = first.url()
    expect(await lineAfter(first, 'GET /posts/', () => first.reload())).toMatch(/^hit/)
    await follow(first, 'My posts')
    await heading(first, 'Demo user A')
    expect(await first.locator('main').innerText()).toContain('A secret plan')

    for (const [link, title] of Object.entries({ 'My posts': 'Demo user C', Feed: 'Latest posts' })) {
      await follow(second, link)
      await heading(second, title)
      expect(await second.locator('main').innerText()).not.toContain('secret')
    }
    await second.goto(draftUrl)
    await second.getByText('There is no such post.').waitFor()
  })

  test('markup in a title or a comment stays text, and the page fits a phone', async () => {
    const markup = `<img src=x onerror="throw new Error('ran')"><b>${'w'.repeat(60)}</b>`
    const page = await logIn('Demo user A', 375)
    await follow(page, 'Write')
    await save(page, markup)
    await page.getByLabel('Your comment').fill(markup)
    await page.getByRole('button', { name: 'Add comment' }).click()
    expect(await page.locator('.comment').innerText()).toBe(`Demo user A\n${markup}`)
    await follow(page, 'Feed')
    await heading(page, 'Latest posts')
    expect(await page.locator('article h2').first().innerText()).toBe(markup)
    expect(await page.locator('main img, main h2 b').count()).toBe(0)
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375)
  })
})

describe('over HTTP', () => {
  async function client(userId?: string) {
    let cookie = ''
    async function send(method: string, path: string, body?: unknown) {
      const headers = { 'Content-Type': 'application/json', cookie }
      const response = await fetch(`${app.url}/api${path}`, { method, headers, body: JSON.stringify(body) })
      cookie ||= response.headers.getSetCookie().reduce((all, line) => `${all}${line.split(';')[0]};`, '')
      return {
        status: response.status,
        cache: response.headers.get('X-Cache'),
        body: JSON.parse(await response.text()),
      }
    }
    if (userId) await send('PUT', '/session', { userId })
    return send
  }

  const post = { title: 'A title', body: 'A text' }

  test.each([
    ['POST', '/posts', { ...post, title: ' ' }, 400, 'title: must not be empty'],
    ['POST', '/posts', { ...post, title: { $gt: '' } }, 400, 'title: '],
    ['POST', '/posts', { ...post, body: 'x'.repeat(200_000) }, 413, 'too large'],
    ['POST', '/posts', 'not an object', 400, 'JSON'],
    ['PUT', '/session', { userId: { $ne: null } }, 400, 'userId: '],
    ['PUT', '/session', { userId: 'f'.repeat(24) }, 404, 'no such user'],
    ['GET', '/posts/7', undefined, 400, 'must be an id'],
    ['GET', '/feed?page=0', undefined, 400, 'page: '],
    ['GET', '/nothing', undefined, 404, 'no such page'],
  ])('bad input %# to %s %s gets a clear error', async (method, path, body, status, message) => {
    const send = await client(USER_A)
    expect(await send(method, path, body)).toMatchObject({ status, body: { error: expect.stringContaining(message) } })
  })

  test('only its author can change a post, and one taken back leaves every cached read', async () => {
    const [author, other, visitor] = await Promise.all([client(USER_A), client(USER_B), client()])
    const { body: created } = await author('POST', '/posts', { ...post, author: USER_B })
    const path = `/posts/${created._id}`
    expect((await other('PUT', path, post)).status).toBe(404)
    expect((await visitor('PUT', path, post)).status).toBe(401)
    expect((await visitor('GET', path)).body.author.name).toBe('Demo user A')
    expect((await visitor('GET', '/feed')).body.posts[0]._id).toBe(created._id)

    await author('PUT', path, { ...post, draft: true })
    expect((await visitor('GET', path)).status).toBe(404)
    expect((await visitor('POST', `${path}/likes`)).status).toBe(404)
    expect((await other('POST', `${path}/comments`, { text: 'Hello' })).status).toBe(404)
    expect((await visitor('GET', '/feed')).body.posts[0]._id).not.toBe(created._id)
  })

  test('the repository hits until its write', async () => {
    const send = await client(USER_A)
    await send('GET', '/me/profile')
    expect((await send('GET', '/me/profile')).cache).toBe('hit')
    await send('PUT', '/me/profile', { bio: 'A new bio' })
    expect((await send('GET', '/me/profile')).body.bio).toBe('A new bio')
  })

  test('a second start keeps the data, and explains a busy port', async () => {
    const before = await count('example_posts')
    const PORT = new URL(app.url).port
    await expect(startExampleApp({ ...servers(), PORT })).rejects.toThrow(/ended with 1:[^]*Port \d+ is in use/)
    expect([await count('example_posts'), await count('posts')]).toEqual([before, 1])
  })

  test('the feed outlives a flush and an outage of Redis, and Ctrl-C ends the process', async () => {
    const send = await client(USER_A)
    const { body: feed } = await send('GET', '/feed?page=2')
    expect(feed.posts).toHaveLength(8)
    await redis.command('FLUSHALL')
    expect((await send('GET', '/feed?page=2')).body).toEqual(feed)

    await redis.kill()
    const { body: created } = await send('POST', '/posts', post)
    const during = await send('GET', '/feed')
    expect([during.cache, during.body.posts[0]._id]).toEqual(['bypass', created._id])
    expect(await app.stop()).toBe(0)
  })
})
