import { LIMITS } from '../../../core/store'
import { MARK_MS } from '../../../core/write/change'

/**
 * A clock is one sorted set, so that it is evicted whole or not at all.
 *   score +inf        the head, 'epoch:sequence:revision'; any change moves the revision
 *   score sequence    a log record, 'from to tags'; a gap between records counts as a write of everything
 *   score -deadline   a mark, 'id tags'
 */
export const CLOCK_CHECKS = `
local function saveHead(key, clock)
  local replaced = clock.head
  clock.revision = clock.revision + 1
  clock.head = clock.epoch .. ':' .. clock.sequence .. ':' .. clock.revision
  call('ZADD', key, '+inf', clock.head)
  -- Removed last: an emptied key would lose its expiry.
  if replaced then call('ZREM', key, replaced) end
end

local function parseHead(head)
  local epoch, sequence, revision = string.match(head or '', '^([%w.]+):(%d+):(%d+)$')
  return { head = head, epoch = epoch, sequence = tonumber(sequence), revision = tonumber(revision) }
end

-- Marks stay: their writes are still running.
local function newEpoch(key)
  local clock = { epoch = newToken(), sequence = 0, revision = 0 }
  call('ZREMRANGEBYSCORE', key, 0, '+inf')
  saveHead(key, clock)
  call('PEXPIRE', key, ${LIMITS.idleClockMs})
  return clock
end

local function readClock(key)
  local clock = parseHead(call('ZRANGE', key, -1, -1)[1])
  return isOurs(clock.epoch) and clock or newEpoch(key)
end

local function logWrite(key, clock, tags)
  local from = clock.sequence
  local _, spaces = string.gsub(tags, ' ', ' ')
  clock.sequence = from + math.max(spaces + 1, ${LIMITS.leastStep})
  call('ZADD', key, clock.sequence, from .. ' ' .. clock.sequence .. ' ' .. tags)
  if clock.sequence <= ${LIMITS.logLength} or math.floor(from / 512) == math.floor(clock.sequence / 512) then return false end
  call('ZREMRANGEBYSCORE', key, 0, clock.sequence - ${LIMITS.logLength})
  return true
end

-- A mark whose time is up counts as a write. So does one whose deadline no writer could have set.
local function lapseMarks(key, clock)
  local lapsed = false
  for _, range in ipairs({ { -nowMs(), '(0' }, { '-inf', -nowMs() - ${2 * MARK_MS} } }) do
    for _, mark in ipairs(call('ZRANGE', key, range[1], range[2], 'BYSCORE')) do
      call('ZREM', key, mark)
      logWrite(key, clock, string.match(mark, ' (.*)$') or '')
      lapsed = true
    end
  end
  if lapsed then saveHead(key, clock) end
end

local function lines(opening, members)
  return #members == 0 and opening or opening .. '\\n' .. table.concat(members, '\\n')
end

step('sync', 2, 'reset', function(key, head, marked)
  if isUnchanged(key, head, marked) then return {} end
  isFull(key)
  local clock, known = readClock(key), parseHead(head)
  if known.epoch == clock.epoch and known.revision > clock.revision then clock = newEpoch(key) end
  local marks = call('ZRANGE', key, '-inf', '(0', 'BYSCORE', 'LIMIT', 0, ${LIMITS.listedMarks + 1})
  if #marks > 0 then
    local before = clock.head
    lapseMarks(key, clock)
    if clock.head ~= before then marks = call('ZRANGE', key, '-inf', '(0', 'BYSCORE', 'LIMIT', 0, ${LIMITS.listedMarks + 1}) end
  end
  if clock.head == head then return {} end
  if #marks > ${LIMITS.listedMarks} then marks = { 'many' } end

  local since = known.epoch == clock.epoch and '(' .. known.sequence
  if not since then
    local oldest = call('ZRANGE', key, '(+inf', '(0', 'BYSCORE', 'REV', 'LIMIT', ${LIMITS.firstSyncRecords}, 1)[1]
    since = '(' .. (oldest and call('ZSCORE', key, oldest) or 0)
  end
  return { clock.head, lines('log', call('ZRANGE', key, since, '(+inf', 'BYSCORE')), lines('marks', marks) }
end)
`

export const CLOCK_WRITES = `
step('mark', 2, 'reset', function(key, mark, ms)
  isFull(key)
  saveHead(key, readClock(key))
  call('ZADD', key, -nowMs() - ms, mark)
  call('PEXPIRE', key, ${LIMITS.idleClockMs})
  return {}
end)

step('advance', 2, 'reset', function(key, mark, tags)
  isFull(key)
  local clock = readClock(key)
  if mark ~= '' then call('ZREM', key, mark) end
  local trimmed = tags ~= '' and logWrite(key, clock, tags)
  saveHead(key, clock)
  local head = clock.head
  -- Checks lapse marks too; this covers a collection that nobody reads.
  if trimmed then lapseMarks(key, clock) end
  return { head }
end)
`
