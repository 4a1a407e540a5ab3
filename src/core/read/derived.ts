import { encode, type OnSharedCopy } from '../codec/encode'
import type { Copy } from './copy'

/**
 * A copy of a value that was computed from `parts` alone, and so is valid exactly while all of them are. It stays in
 * this process. Undefined if the value cannot be kept.
 */
export function deriveCopy(
  parts: readonly Copy[],
  value: unknown,
  shared: ReadonlyMap<object, OnSharedCopy | undefined>,
  maxBytes: number,
): Copy | undefined {
  const first = parts[0]!
  const least = (of: (part: Copy) => number): number => Math.min(...parts.map(of))
  const partBytes = parts.reduce((sum, { bytes }) => sum + bytes, 0)
  if (partBytes > maxBytes || parts.some(({ token }) => first.bucket !== undefined && token !== first.token))
    return undefined
  try {
    const template = encode(value, { maxBytes, shared })
    const partOverhead = parts.reduce((sum, part) => sum + part.template.overheadBytes, 0)
    return {
      ...first,
      template,
      // Its strings are its parts', which may be evicted before it is.
      bytes: partBytes - partOverhead + template.overheadBytes,
      dependencies: parts.flatMap(({ dependencies }) => dependencies),
      checkedAt: least(({ checkedAt }) => checkedAt),
      loadedAt: least(({ loadedAt }) => loadedAt),
      storedAt: least(({ storedAt }) => storedAt),
      freshMs: least(({ freshMs }) => freshMs),
      expiresAt: least(({ expiresAt }) => expiresAt),
    }
  } catch {
    return undefined
  }
}
