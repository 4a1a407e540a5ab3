module.exports = async () => {
  if (!globalThis.replicaSet) return
  await globalThis.replicaSet.stop()
  // In watch mode the next run shares this process, and must start a server of its own.
  delete globalThis.replicaSet
  delete process.env.FRESHGOOSE_TEST_MONGO_URL
}
