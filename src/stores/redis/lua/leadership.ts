import { LIMITS } from '../../../core/store'

const LONGEST_HOLD_MS = 5000

/** One hash: the leader and its deadline, and the position it last saved and when. */
export const LEADERSHIP = `
step('lead', 3, 'reset', function(key, candidate, holdMs, position)
  local leader, deadline, saved, savedAt = unpack(call('HMGET', key, 'leader', 'deadline', 'position', 'savedAt'))
  -- Times too far ahead are garbage, or the server's clock was set back.
  local leftMs = (deadline or 0) - nowMs()
  local leading = leader == candidate or leftMs <= 0 or leftMs > ${LONGEST_HOLD_MS}
  if leading then
    isFull(key)
    if leader == candidate and position ~= '' then
      saved, savedAt = position, nowMs()
      call('HSET', key, 'position', saved, 'savedAt', savedAt)
    end
    call('HSET', key, 'leader', candidate, 'deadline', nowMs() + holdMs)
    call('PEXPIRE', key, ${LIMITS.idleClockMs})
  end
  return { leading and 1 or 0, ':' .. (saved or ''), savedAt and math.max(-1, nowMs() - savedAt) or -1 }
end)
`
