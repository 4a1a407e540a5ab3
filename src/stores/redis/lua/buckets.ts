import { ANY_VERSION, Fetched, LIMITS, Stored } from '../../../core/store'
import { MARK_MS } from '../../../core/write/change'

/**
 * A bucket is one hash.
 *   t            the token; deleting the hash voids every copy and every load in flight
 *   d<field>     an entry's text
 *   h<field>     its header, 'version storedAt expiresAt origin'; expiresAt is 0 for never
 *   c<field>     the claim to load it, 'id deadline'
 *   x            the latest expiresAt
 *   y            the latest load to begin, 'id deadline', which keeps the hash alive
 *   l            locks, 'id deadline' one after another
 */
export const BUCKET_CHECKS = `
step('token', 0, 'retype', function(key)
  local token = call('HGET', key, 't')
  if not isOurs(token) then return { '' } end
  isFull(key)
  return { token }
end)
`

/** Each fill looks at this many fields, which keeps the expired ones to about one in as many. */
const PRUNE_SAMPLE = 6
/** No claim or held lock reaches this far ahead, unless it is garbage or the server's clock was set back. */
const LONGEST_HOLD_MS = 2 * Math.max(MARK_MS, LIMITS.loadGraceMs)

export const BUCKET_WRITES = `
local function liveHeader(header)
  local version, storedAt, expiresAt, from = string.match(header or '', '^(%d+) (%d+) (%d+) (%w*)$')
  expiresAt = tonumber(expiresAt)
  if expiresAt and (expiresAt == 0 or expiresAt > nowMs()) then return tonumber(version), tonumber(storedAt), expiresAt, from end
end

local function liveOwners(text)
  local owners = {}
  for id, deadline in string.gmatch(text or '', '(%S+) (%d+)') do
    local leftMs = deadline - nowMs()
    if leftMs > 0 and (leftMs <= ${LONGEST_HOLD_MS} or id == '*') then owners[id] = tonumber(deadline) end
  end
  return owners
end

local function expireAt(key, deadline)
  call('PEXPIREAT', key, math.min(deadline, ${Number.MAX_SAFE_INTEGER}))
end

local function expireWithLastUse(key)
  local latest, loading = unpack(call('HMGET', key, 'x', 'y'))
  if latest == '0' then return call('PERSIST', key) end
  local _, loadDeadline = next(liveOwners(loading))
  expireAt(key, math.max(tonumber(string.match(latest or '', '^%d+$')) or 0, loadDeadline or 0))
end

local function storeEntry(key, field, version, lifeMs, text, latest)
  local expiresAt = lifeMs == '0' and 0 or nowMs() + lifeMs
  if latest == nil or expiresAt == 0 or (latest ~= 0 and expiresAt > latest) then latest = expiresAt end
  local header = string.format('%.0f %.0f %.0f %s', version, nowMs(), expiresAt, origin)
  call('HSET', key, 'h' .. field, header, 'd' .. field, text, 'x', latest)
end

local function pruneExpired(key)
  if call('HLEN', key) <= ${PRUNE_SAMPLE} then return end
  for _, name in ipairs(call('HRANDFIELD', key, ${PRUNE_SAMPLE})) do
    local field = string.sub(name, 2)
    local header, claim = unpack(call('HMGET', key, 'h' .. field, 'c' .. field))
    if not liveHeader(header) and not next(liveOwners(claim)) then call('HDEL', key, 'h' .. field, 'd' .. field, 'c' .. field) end
  end
end

step('fetch', 5, 'retype', function(key, field, skipVersion, claim, claimMs, rotate)
  local token, locks, header, claimed = unpack(call('HMGET', key, 't', 'l', 'h' .. field, 'c' .. field))
  if next(liveOwners(locks)) then return { ${Fetched.locked}, '', nowUs() } end
  local version, storedAt, expiresAt, from = liveHeader(header)
  local text = version and skipVersion ~= '${ANY_VERSION}' and version ~= tonumber(skipVersion) and call('HGET', key, 'd' .. field)
  if not text and claim == '' then return { ${Fetched.absent}, '', nowUs() } end
  if isFull(key) and not text then return { ${Fetched.full}, '', nowUs() } end

  local isNew = rotate == '1' or not isOurs(token)
  if isNew then
    token = isFull(key) and '' or newToken()
    if token ~= '' then call('HSET', key, 't', token) end
  end
  if text then
    local leftMs = expiresAt == 0 and 0 or expiresAt - nowMs()
    return { ${Fetched.found}, token, nowUs(), version, math.max(0, nowMs() - storedAt), leftMs, from == origin and 0 or 1, text }
  end

  local owner = next(liveOwners(claimed))
  if owner and owner ~= claim and not isNew then
    return { ${Fetched.busy}, token, nowUs(), tonumber(string.sub(redis.sha1hex(owner), 1, 7), 16) }
  end
  call('HSET', key, 'c' .. field, claim .. ' ' .. nowMs() + claimMs, 'y', claim .. ' ' .. nowMs() + ${LIMITS.loadGraceMs})
  expireWithLastUse(key)
  return { ${Fetched.claimed}, token, nowUs() }
end)

step('fill', 7, 'retype', function(key, field, claim, token, version, lifeMs, rotate, text)
  local current, header, claimed, latest, loading = unpack(call('HMGET', key, 't', 'h' .. field, 'c' .. field, 'x', 'y'))
  local status, storedVersion = ${Stored.yes}, liveHeader(header)
  if text == '' or current ~= token or not isOurs(token) then
    status = ${Stored.refused}
  elseif storedVersion and storedVersion >= tonumber(version) and storedVersion <= nowUs() then
    status = ${Stored.refused}
  elseif isFull(key) then
    status = ${Stored.full}
  end

  local function isMine(owner) return string.match(owner or '', '^%S+') == claim end
  isFull(key)
  if isMine(claimed) then call('HDEL', key, 'c' .. field) end
  if isMine(loading) then call('HDEL', key, 'y') end
  if status == ${Stored.yes} then
    storeEntry(key, field, version, lifeMs, text, rotate == '0' and tonumber(latest) or nil)
    if rotate == '1' then
      token = newToken()
      call('HSET', key, 't', token)
    end
    pruneExpired(key)
  end
  if status == ${Stored.yes} or isMine(loading) then expireWithLastUse(key) end
  return { status, token }
end)

step('put', 3, 'retype', function(key, field, lifeMs, text)
  if isFull(key) then return { ${Stored.full} } end
  call('UNLINK', key)
  call('HSET', key, 't', newToken())
  storeEntry(key, field, nowUs(), lifeMs, text)
  expireWithLastUse(key)
  return { ${Stored.yes} }
end)

-- Locks that only linger are merged under '*', so that their number follows the writes in flight.
step('clear', 3, 'retype', function(key, lock, holdMs, lingerMs)
  local locks = liveOwners(call('HGET', key, 'l'))
  if lock ~= '' then locks[lock] = holdMs ~= '0' and nowMs() + holdMs or nil end
  if lingerMs ~= '0' then locks['*'] = math.max(locks['*'] or 0, nowMs() + lingerMs) end
  local words, latest = {}, 0
  for id, deadline in pairs(locks) do
    words[#words + 1] = id .. ' ' .. deadline
    latest = math.max(latest, deadline)
  end
  isFull(key)
  call('UNLINK', key)
  if latest > 0 then
    call('HSET', key, 'l', table.concat(words, ' '))
    expireAt(key, latest)
  end
  return {}
end)
`
