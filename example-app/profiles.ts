import { cacheRepository } from 'freshgoose'
import { User } from './models'
import { cacheIsOn } from './trace'

/** Knows nothing of the cache, and could as well call SQL or an HTTP service. */
class ProfileRepository {
  async find(userId: string) {
    return User.findById(userId).select('name bio').lean()
  }

  async setBio(userId: string, bio: string) {
    await User.updateOne({ _id: userId }, { bio })
  }
}

const uncached = new ProfileRepository()

// Each user is a scope: a write invalidates the reads of its own scope and no other.
export const profiles = cacheRepository(uncached, {
  prefix: 'profiles',
  reads: { find: (userId) => userId },
  writes: { setBio: (userId) => userId },
})

export const findProfile = (userId: string) => (cacheIsOn() ? profiles : uncached).find(userId)
