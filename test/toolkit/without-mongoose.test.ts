import { cpSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { Project } from '../packaging/project'
import { AWKWARD_NAMES } from '../support/sample-values'
import { useServers } from '../support/stores'

const servers = useServers()
const project = new Project()
afterAll(() => project.remove())

beforeAll(() => {
  const modules = join(project.folder, 'node_modules')
  for (const part of ['dist', 'package.json']) {
    cpSync(join(projectRoot, part), join(modules, 'freshgoose', part), { recursive: true })
  }
  for (const name of [...Object.keys(require('../../package.json').dependencies), 'ioredis']) {
    symlinkSync(join(projectRoot, 'node_modules', name), join(modules, name), 'junction')
  }
  cpSync(join(__dirname, 'programs/bare.cjs'), join(project.folder, 'bare.cjs'))
})

test.each(['memory', 'Redis'])('a program with no Mongoose and no code generation runs on %s', async (store) => {
  const args = ['--disallow-code-generation-from-strings', 'bare.cjs', JSON.stringify(AWKWARD_NAMES)]
  const output = await project.run(process.execPath, args, { REDIS_URL: store === 'Redis' ? servers.redis.url : '' })
  expect(JSON.parse(output)).toEqual({ items: [{ id: 1 }], counts: [1, 1, 2] })
})
