// One instance serves `require` and `import`: this entry only passes on the CommonJS one.
export * from './index.js'
export { cachePlugin as default } from './index.js'
