// Another program: the bare driver, with its default write concern.
const { MongoClient, ObjectId } = require('mongoose').mongo

let client

exports.setRank = async (url, id, rank) => {
  client ??= await MongoClient.connect(url)
  await client
    .db()
    .collection('posts')
    .updateOne({ _id: new ObjectId(id) }, { $set: { rank } })
}
