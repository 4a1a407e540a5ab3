import { LEASE_MS } from '../../../core/leases/lease'

const LONGEST_LEASE_MS = 2 * LEASE_MS

/**
 * The registry of leases is one hash.
 *   t            its token
 *   b            when it was created
 *   n            the number of the latest announcement
 *   h<holder>    'deadline seen'
 */
export const LEASES = `
local function readRegistry(key)
  isFull(key)
  local fields, registry = call('HGETALL', key), { holders = {} }
  for at = 1, #fields, 2 do
    local name, value = fields[at], fields[at + 1]
    if #name == 1 then
      registry[name] = name == 't' and value or tonumber(value)
    else
      local deadline, seen = string.match(value, '^(%d+) (%d+)$')
      local leftMs = deadline - nowMs()
      if leftMs > ${LONGEST_LEASE_MS} then error('a deadline that no holder could have set') end
      if leftMs > 0 then
        registry.holders[string.sub(name, 2)] = { deadline = tonumber(deadline), seen = tonumber(seen) }
      else
        call('HDEL', key, name)
      end
    end
  end
  if isOurs(registry.t) and registry.n and registry.b and registry.b <= nowMs() then return registry end
  registry = { t = newToken(), b = nowMs(), n = 0, holders = {} }
  call('UNLINK', key)
  call('HSET', key, 't', registry.t, 'b', registry.b, 'n', 0)
  return registry
end

step('lease', 4, 'reset', function(key, holder, token, seen, ms)
  local registry = readRegistry(key)
  -- Only a holder with no lease is excused from earlier announcements: a request to start afresh may arrive late.
  local lease = registry.holders[holder] or { deadline = 0, seen = registry.n }
  if token == registry.t then lease.seen = math.max(lease.seen, seen) end
  if ms ~= '0' then lease.deadline = nowMs() + ms + 1 end
  if lease.deadline > 0 then call('HSET', key, 'h' .. holder, lease.deadline .. ' ' .. lease.seen) end
  return { registry.t, registry.n }
end)

step('announce', 3, 'reset', function(key, holder, channel, slots)
  local registry, longestMs = readRegistry(key), 0
  local number = call('HINCRBY', key, 'n', 1)
  for id, lease in pairs(registry.holders) do
    if id ~= holder then longestMs = math.max(longestMs, lease.deadline - nowMs()) end
  end
  if longestMs > 0 then call('PUBLISH', channel, registry.t .. ' ' .. number .. ' ' .. holder .. slots) end
  return { registry.t, number, longestMs, math.max(0, nowMs() - registry.b - 1) }
end)

step('awaited', 3, 'reset', function(key, holder, token, number)
  local registry = readRegistry(key)
  if token ~= registry.t then return { 1 } end
  for id, lease in pairs(registry.holders) do
    if id ~= holder and lease.seen < tonumber(number) then return { 1 } end
  end
  return { 0 }
end)
`
