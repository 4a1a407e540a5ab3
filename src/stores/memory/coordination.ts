import type { Reply } from '../../core/store'
import { now } from '../../core/time'
import type { Steps } from './steps'

const REGISTRY = 'memory'

/** A memory store serves one cache, which therefore holds every lease, leads everything and waits for nobody. */
export class MemoryCoordination implements Steps<'lease' | 'announce' | 'awaited' | 'lead'> {
  private readonly positions = new Map<string, { position: string; savedAt: number }>()
  private announcements = 0

  lease(): Reply<'lease'> {
    return [REGISTRY, this.announcements]
  }

  announce(): Reply<'announce'> {
    return [REGISTRY, ++this.announcements, 0, Infinity]
  }

  awaited(): Reply<'awaited'> {
    return [0]
  }

  lead(key: string, _candidate: string, _holdMs: number, position: string): Reply<'lead'> {
    if (position !== '') this.positions.set(key, { position, savedAt: now() })
    const saved = this.positions.get(key)
    return [1, `:${saved?.position ?? ''}`, saved ? now() - saved.savedAt : -1]
  }
}
