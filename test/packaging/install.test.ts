import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { version as mongoose8 } from 'mongoose8/package.json'
import { version as mongoose9 } from 'mongoose/package.json'
import { ModuleKind, ScriptTarget, transpile } from 'typescript'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { connectMongo, type TestMongo } from '../support/mongo'
import { startRedis, type TestRedis } from '../support/redis'
import { run } from '../support/run'
import { examplesIn, Project, tool } from './project'

jest.setTimeout(600_000)

const projects: Project[] = []
const newProject = () => projects[projects.push(new Project()) - 1]!

let mongo: TestMongo
let redis: TestRedis
let tarball: string
let packedFiles: string[]

beforeAll(async () => {
  ;[mongo, redis] = await Promise.all([connectMongo(), startRedis()])
  const { folder } = newProject()
  const { stdout } = await run('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', folder])
  const [{ filename, files }] = JSON.parse(stdout)
  tarball = join(folder, filename)
  packedFiles = files.map(({ path }: { path: string }) => path)
})

afterAll(async () => {
  for (const project of projects) project.remove()
  await Promise.all([mongo.close(), redis.stop()])
})

/** A repository of the working tree as it is, committed or not, and with nothing built. */
async function gitUrl() {
  const repository = newProject()
  const filter = (path: string) => !['.git', 'node_modules', 'dist'].includes(basename(path))
  for (const name of readdirSync(projectRoot)) {
    cpSync(join(projectRoot, name), join(repository.folder, name), { recursive: true, filter })
  }
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((s) => ['-c', s])
  for (const args of ['init', 'add .', 'commit -m test']) await repository.run('git', [...settings, ...args.split(' ')])
  return `git+${pathToFileURL(repository.folder)}`
}

test('the tarball holds the compiled package and its papers, and nothing else', () => {
  const others = packedFiles.filter((path) => !/^dist\/.*\.(m?js|d\.m?ts)$/.test(path) && path !== 'CHANGELOG.md')
  expect(others.sort()).toEqual(['LICENSE', 'README.md', 'package.json'])
})

test('publint and Are the Types Wrong pass', async () => {
  const [publint, attw] = await Promise.all([
    run(tool('publint'), ['run', tarball, '--strict', '--level', 'warning']),
    run(tool('attw'), [tarball, '--no-definitely-typed']),
  ])
  expect(publint.stdout).toContain('All good')
  expect(attw.stdout).toContain('No problems found')
})

test('with no optional peer installed, the root loads and its declarations compile', async () => {
  const project = newProject()
  await project.install(tarball)
  const peers = ['mongoose', '@nestjs', '@opentelemetry', '@upstash']
  expect(peers.filter((name) => existsSync(join(project.folder, 'node_modules', name)))).toEqual([])

  const code = `
    import { closeCache, getOrRefresh, init } from 'freshgoose'
    init({ store: 'memory' })
    getOrRefresh({ key: 'answer', cacheRefreshHandler: () => 42 }).then(console.log).then(closeCache)`
  expect(await project.run(process.execPath, [project.write('values.mjs', code)], { FORCE_COLOR: '0' })).toBe('42\n')
  const files = ['values.cts', 'values.mts'].map((file) => project.write(file, code))
  expect(await project.typeCheck(files, { skipLibCheck: false })).toBe('')
})

describe.each([
  ['the tarball', mongoose9, () => tarball],
  ['a git URL', mongoose8, gitUrl],
])('installed from %s beside Mongoose %s', (_, version, source) => {
  let project: Project

  beforeAll(async () => {
    project = newProject()
    await project.install(await source(), `mongoose@${version}`, 'ioredis')
  })

  test.each([
    ['readme.cjs', ModuleKind.CommonJS],
    ['readme.mjs', ModuleKind.ESNext],
  ])("the README's example runs as %s, and exits by itself", async (file, module) => {
    // The example keeps the default deadline for Redis, which a busy machine could miss.
    const example = examplesIn('README.md')[0]!.code.replace('init({', 'init({ timeout: 5000,')
    project.write(file, transpile(example, { module, target: ScriptTarget.ES2022 }))
    const env = { MONGO_URL: mongo.url, REDIS_URL: redis.url, FORCE_COLOR: '0' }
    expect(await project.run(process.execPath, [file], env)).toBe('Hello 1\nFresh\n')
  })

  test('require and import give one instance', async () => {
    const code = `
      import { createRequire } from 'node:module'
      import * as imported from 'freshgoose'
      const required = createRequire(import.meta.url)('freshgoose')
      const differing = Object.keys(required).filter((name) => imported[name] !== required[name])
      console.log(JSON.stringify([differing, imported.default === required.cachePlugin]))`
    expect(await project.run(process.execPath, [project.write('both.mjs', code)])).toBe('[[],true]\n')
  })

  test('.cache() is typed and changes no result type', async () => {
    const code = readFileSync(join(__dirname, 'result-types.cts'), 'utf8')
    expect(await project.typeCheck(['types.cts', 'types.mts'].map((file) => project.write(file, code)))).toBe('')
  })
})

test('the subpaths load both ways as one instance, and the root loads none of their peers', async () => {
  const code = `
    import { createRequire } from 'node:module'
    const require = createRequire(process.cwd() + '/')
    require('freshgoose')
    const peers = Object.keys(require.cache).filter((file) => /@nestjs|@opentelemetry/.test(file))
    const [{ FreshgooseModule }, { instrumentCache }] = [await import('freshgoose/nestjs'), await import('freshgoose/otel')]
    console.log(JSON.stringify([
      peers,
      FreshgooseModule.forRoot().module === require('freshgoose/nestjs').FreshgooseModule,
      typeof instrumentCache === 'function' && instrumentCache === require('freshgoose/otel').instrumentCache,
    ]))`
  expect((await run(process.execPath, ['--input-type=module', '--eval', code])).stdout).toBe('[[],true,true]\n')
})
