// Sends requests, and shows what the cache did for each of them.
import { $, h } from './dom.js'

const SECONDS = 60
const seconds = []
let readTimes = []
let previous

const milliseconds = (ms) => `${ms.toFixed(ms < 100 ? 1 : 0)} ms`

function log(method, path, headers) {
  const outcome = headers.get('X-Cache')
  const ms = Number(headers.get('Server-Timing').split('=')[1])
  const entry = h(
    'li',
    {},
    h(`span.badge.${outcome}`, {}, outcome),
    h('code', {}, `${method} ${path.replace(/[0-9a-f]{20}([0-9a-f]{4})/, '…$1')}`),
    h('b', {}, milliseconds(ms)),
    h('small', {}, headers.get('X-Cache-Detail')),
  )
  $('#requests').replaceChildren(entry, ...[...$('#requests').children].slice(0, 6))
  if (method !== 'GET') return
  readTimes = [...readTimes.slice(-19), ms]
  $('#median').textContent = milliseconds(readTimes.toSorted((a, b) => a - b)[readTimes.length >> 1])
}

export async function api(path, method = 'GET', body) {
  const headers = { 'Content-Type': 'application/json', 'X-Use-Cache': $('#use-cache').checked ? 'on' : 'off' }
  const response = await fetch(`api${path}`, { method, headers, body: JSON.stringify(body) })
  const result = await response.json()
  if (!response.ok) throw new Error(result.error)
  if (response.headers.has('X-Cache')) log(method, path, response.headers)
  return result
}

function draw() {
  const total = (name) => seconds.reduce((sum, second) => sum + second[name], 0)
  const x = (index) => (SECONDS - seconds.length + index) * 5 + 2.5
  const tallest = Math.max(5, ...seconds.map((second) => second.invalidations))
  const points = seconds.flatMap(({ hits, reads }, index) => (reads ? `${x(index)} ${66 - (62 * hits) / reads}` : []))
  const bars = seconds.map(({ invalidations }, index) => `M${x(index)} 66v${(-40 * invalidations) / tallest}`)
  $('#line').setAttribute('d', points.length ? `M${points[0]}L${points.join('L')}` : '')
  $('#bars').setAttribute('d', bars.join(''))
  $('#hit-rate').textContent = total('reads') ? `${Math.round((100 * total('hits')) / total('reads'))}%` : '–'
  $('#invalidations').textContent = total('invalidations')
}

async function sample() {
  const { hits, misses, bypasses, invalidations } = await api('/stats')
  const now = { hits, invalidations, reads: Object.values(bypasses).reduce((sum, n) => sum + n, hits + misses) }
  const since = ([name, count]) => [name, Math.max(0, count - (previous ?? now)[name])]
  seconds.push(Object.fromEntries(Object.entries(now).map(since)))
  if (seconds.length > SECONDS) seconds.shift()
  previous = now
  draw()
}

/** Reads a page of the feed and one of its posts, and sometimes likes it. */
async function visit() {
  if (!$('#traffic').checked) return
  const { posts } = await api(`/feed?page=${1 + Math.floor(Math.random() * 2)}`)
  const path = `/posts/${posts[Math.floor(Math.random() * posts.length)]._id}`
  await api(path)
  if (Math.random() < 0.1) await api(`${path}/likes`, 'POST')
}

/** Carries on after a failure, since the server may only be restarting. */
async function repeat(task, pauseMs) {
  await task().catch(() => {})
  setTimeout(repeat, pauseMs, task, pauseMs)
}

$('#use-cache').addEventListener('change', () => (readTimes = []))
repeat(sample, 1000)
repeat(visit, 150)
