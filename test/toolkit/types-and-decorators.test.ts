import { cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { Project } from '../packaging/project'

const project = new Project()
afterAll(() => project.remove())

beforeAll(() => {
  const modules = join(project.folder, 'node_modules')
  mkdirSync(modules)
  symlinkSync(projectRoot, join(modules, 'freshgoose'), 'junction')
  symlinkSync(join(projectRoot, 'node_modules/zod'), join(modules, 'zod'), 'junction')
  cpSync(join(__dirname, 'programs'), project.folder, { recursive: true })
})

test.each([
  ['standard decorators, with the signatures of the wrappers', ['signatures.cts'], { experimentalDecorators: false }],
  ['experimentalDecorators', [], { experimentalDecorators: true }],
])(
  'a service compiles under strict and runs: %s',
  async (_name, files, options) => {
    const emitting = { ...options, noEmit: false, target: 'es2022', outDir: 'out' }
    expect(await project.typeCheck(['decorated.cts', ...files], emitting)).toBe('')
    expect(await project.run(process.execPath, ['out/decorated.cjs'])).toBe('passed\n')
  },
  180_000,
)
