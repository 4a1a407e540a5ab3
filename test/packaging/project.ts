import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { projectRoot } from '../../scripts/lib/paths.cjs'
import { run } from '../support/run'

export const tool = (name: string) => join(projectRoot, 'node_modules/.bin', name)

/** The ```ts blocks of a Markdown file, each with the line of its opening fence. */
export function examplesIn(file: string) {
  const text = readFileSync(join(projectRoot, file), 'utf8')
  return [...text.matchAll(/^( *)```(?:ts|typescript)\n([^]*?)^\1```/gm)].map((match) => ({
    line: text.slice(0, match.index).split('\n').length,
    code: match[2]!,
  }))
}

/** A user's project, in an empty folder outside this one. */
export class Project {
  readonly folder = mkdtempSync(join(tmpdir(), 'freshgoose-project-'))

  constructor() {
    this.write('package.json', '{ "private": true }')
  }

  write(file: string, content: string) {
    mkdirSync(dirname(join(this.folder, file)), { recursive: true })
    writeFileSync(join(this.folder, file), content)
    return file
  }

  async run(program: string, args: string[], env?: NodeJS.ProcessEnv) {
    return (await run(program, args, { cwd: this.folder, env })).stdout
  }

  install(...packages: string[]) {
    return this.run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...packages])
  }

  /** Resolves to what the compiler printed, which is nothing if it found no error. */
  typeCheck(files: string[], options: object = {}): Promise<string> {
    const nodeTypes = { types: ['node'], typeRoots: [join(projectRoot, 'node_modules/@types')] }
    const defaults = { strict: true, noEmit: true, skipLibCheck: true, module: 'node20', lib: ['es2023'], ...nodeTypes }
    this.write('tsconfig.json', JSON.stringify({ files, compilerOptions: { ...defaults, ...options } }))
    return this.run(tool('tsc'), []).catch((error) => error.message)
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true })
  }
}
