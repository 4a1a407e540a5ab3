/** @jest-config-loader-options {"transpileOnly": true} */
import type { Config } from 'jest'

const transpile: [string, Record<string, unknown>] = [
  'ts-jest',
  { tsconfig: { module: 'commonjs', moduleResolution: 'bundler', isolatedModules: true, allowJs: true } },
]

// Driver 7 loads `os` with import(), which Jest's sandbox refuses. Transpiling that one file makes it a require().
const driverFileWithImport = String.raw`mongodb[\\/]lib[\\/]runtime_adapters\.js$`

const project = (displayName: string, tests: string, aliases: Record<string, string> = {}) => ({
  displayName,
  roots: ['<rootDir>/src', '<rootDir>/test'],
  testMatch: [`<rootDir>/${tests}/**/*.test.ts`],
  transform: { '\\.ts$': transpile, [driverFileWithImport]: transpile },
  transformIgnorePatterns: [String.raw`node_modules[\\/](?!${driverFileWithImport})`],
  moduleNameMapper: {
    '^freshgoose$': '<rootDir>/src/index.ts',
    '^freshgoose/([a-z-]+)$': '<rootDir>/src/integrations/$1.ts',
    ...aliases,
  },
})

const config: Config = {
  projects: [project('mongoose9', 'test'), project('mongoose8', 'test/mongoose', { '^mongoose$': 'mongoose8' })],
  globalSetup: '<rootDir>/test/support/global-setup.cjs',
  globalTeardown: '<rootDir>/test/support/global-teardown.cjs',
  testTimeout: 30_000,
  // Tests mostly wait for servers, so the usual core left free would only be idle.
  maxWorkers: '100%',
}

export default config
