import { mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { examplesIn, Project } from './project'

const project = new Project()
afterAll(() => project.remove())

test('every TypeScript example in the README and the docs compiles', async () => {
  // From examples/, `freshgoose` is the built package and every other import is one of its dependencies.
  mkdirSync(join(project.folder, 'examples/node_modules'), { recursive: true })
  symlinkSync(projectRoot, join(project.folder, 'examples/node_modules/freshgoose'), 'junction')
  symlinkSync(join(projectRoot, 'node_modules'), join(project.folder, 'node_modules'), 'junction')

  const docs = readdirSync(join(projectRoot, 'docs')).filter((name) => name.endsWith('.md'))
  const files = ['README.md', ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    // Padded, so that an error's line is its line in the page.
    examplesIn(page).map(({ line, code }) => project.write(`examples/${page}.${line}.mts`, '\n'.repeat(line) + code)),
  )
  expect(files.length).toBeGreaterThan(5)
  expect(await project.typeCheck(files, { experimentalDecorators: true, types: ['node', 'jest'] })).toBe('')
}, 300_000)
