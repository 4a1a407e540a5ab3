import { $, h } from './dom.js'
import { api } from './panel.js'

let userId
let latestRender = 0

/** An event handler that shows its failure on the page. */
const action = (work) => async (event) => {
  event?.preventDefault()
  $('#error').textContent = ''
  try {
    await work(event)
  } catch (error) {
    $('#error').textContent = error.message
    $('#error').scrollIntoView({ block: 'center' })
  }
}

/** Submits one request at a time, so that a double click writes once. */
function form(submit, buttonText, ...fields) {
  const button = h('button', {}, buttonText)
  const onsubmit = action(({ target }) => {
    button.disabled = true
    return submit(Object.fromEntries(new FormData(target))).finally(() => (button.disabled = false))
  })
  return h('form', { onsubmit }, ...fields, button)
}

const field = (label, tag, properties) => h('label', {}, label, h(tag, { required: true, ...properties }))
const tag = (name, count) => h('span.tag', {}, name, count && h('small', {}, count.toLocaleString('en')))

function byline({ author, createdAt, likes, draft, tags }) {
  const date = new Date(createdAt).toLocaleDateString('en', { dateStyle: 'medium' })
  const facts = [author.name, date, `♥ ${likes}`].filter(Boolean).join(' · ')
  return h(
    'p.byline',
    {},
    draft && h('span.badge.miss', {}, 'private draft'),
    facts,
    tags.map((name) => tag(name)),
  )
}

const summary = (post) =>
  h(
    'article.card',
    {},
    h('h2', {}, h('a', { href: `#/post/${post._id}` }, post.title)),
    h('p.excerpt', {}, post.body),
    byline(post),
  )

async function feed(pageText = '1') {
  const page = Number(pageText)
  const [{ posts, pages }, tags] = await Promise.all([api(`/feed?page=${page}`), api('/tags')])
  const link = (to, text) => h('a', to >= 1 && to <= pages ? { href: `#/feed/${to}` } : {}, text)
  return [
    h('h1', {}, 'Latest posts'),
    h(
      'p.tags',
      {},
      tags.map(({ _id, count }) => tag(_id, count)),
    ),
    ...posts.map(summary),
    h('p.row.pager', {}, link(page - 1, '← Newer'), `Page ${page} of ${pages}`, link(page + 1, 'Older →')),
  ]
}

async function post(id) {
  const post = await api(`/posts/${id}`)
  const like = action(() => api(`/posts/${id}/likes`, 'POST').then(render))
  const comment = (input) => api(`/posts/${id}/comments`, 'POST', input).then(render)
  const edit = post.author._id === userId && h('a', { href: `#/write/${id}` }, 'Edit')
  return [
    h(
      'article.card',
      {},
      h('h1', {}, post.title),
      byline(post),
      h('p.text', {}, post.body),
      h('p.row', {}, h('button', { onclick: like }, 'Like'), edit),
    ),
    h(
      'section.card',
      {},
      h('h2', {}, 'Comments'),
      post.comments.map(({ author, text }) => h('p.comment', {}, h('b', {}, author.name), text)),
      userId
        ? form(comment, 'Add comment', field('Your comment', 'input', { name: 'text', maxLength: 1000 }))
        : h('p.byline', {}, 'Log in to comment.'),
    ),
  ]
}

async function mine() {
  const [posts, profile] = await Promise.all([api('/me/posts'), api('/me/profile')])
  const saveBio = (input) => api('/me/profile', 'PUT', input).then(render)
  const bio = field('Bio', 'input', { name: 'bio', value: profile.bio, maxLength: 200 })
  return [h('h1', {}, profile.name), h('section.card', {}, form(saveBio, 'Save bio', bio)), ...posts.map(summary)]
}

async function write(id) {
  if (!userId) throw new Error('Log in first.')
  const { title = '', body = '', tags = [], draft = false } = id ? await api(`/posts/${id}`) : {}
  async function save(input) {
    const post = { ...input, tags: [...new Set(input.tags.match(/[^\s,]+/g))], draft: 'draft' in input }
    const saved = await (id ? api(`/posts/${id}`, 'PUT', post) : api('/posts', 'POST', post))
    location.hash = `/post/${saved._id}`
  }
  const fields = [
    field('Title', 'input', { name: 'title', value: title, maxLength: 120 }),
    field('Text', 'textarea', { name: 'body', value: body, maxLength: 10_000, rows: 8 }),
    field('Tags', 'input', { name: 'tags', value: tags.join(', '), required: false }),
    h('label.switch', {}, h('input', { type: 'checkbox', name: 'draft', checked: draft }), 'Private draft'),
  ]
  return [h('h1', {}, id ? 'Edit post' : 'New post'), h('section.card', {}, form(save, 'Save', ...fields))]
}

async function render() {
  const turn = ++latestRender
  const [, name, argument] = location.hash.split('/')
  const view = new Map(Object.entries({ post, mine, write })).get(name) ?? feed
  const content = await view(argument).catch((error) => [h('p.card', {}, error.message)])
  if (turn === latestRender) $('#view').replaceChildren(...content)
}

async function start() {
  const session = await api('/session')
  userId = session.userId
  const choices = session.users.map(({ _id, name }) => new Option(name, _id, false, _id === userId))
  $('#user').replaceChildren(new Option(userId ? 'Log out' : 'Log in as…', ''), ...choices)
  await render()
}

$('#user').onchange = action(({ target: { value } }) =>
  (value ? api('/session', 'PUT', { userId: value }) : api('/session', 'DELETE')).then(start),
)
$('#use-cache').onchange = action(render)
// A link to the page that is already shown reads it again, which is the quickest way to see a hit.
$('nav').onclick = action(({ target: { hash } }) =>
  hash === location.hash ? render() : hash && (location.hash = hash),
)
window.onhashchange = action(() => render().then(() => scrollTo(0, 0)))
action(start)()
