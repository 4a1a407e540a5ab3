import { Stored } from '../../../core/store'

/** Begins every script. ARGV[1] is a nonce; ARGV[2] is '1' where the server must tell its replication id. */
export const OPENING = `
-- A restart or a failover may rewind the data, and always changes the replication id. Epochs and tokens carry it.
local origin = ''
local info = redis.pcall('INFO', 'replication')
if type(info) == 'string' then
  if string.find(info, 'role:slave', 1, true) then return redis.error_reply('READONLY the client is connected to a replica') end
  local at = string.find(info, 'master_replid:', 1, true)
  if at then origin = string.sub(info, at + 14, at + 25) end
elseif ARGV[2] == '1' and (string.find(info.err, 'ACL', 1, true) or string.find(info.err, "can't run", 1, true)) then
  return redis.error_reply('NOPERM the Redis user needs +info, which shows a restart or a failover')
end
local originMark = origin .. '.'

local function isOurs(token)
  return token and string.sub(token, 1, #originMark) == originMark
end

-- Adding 0 changes nothing, but is a write, so it also shows that Redis takes writes and has room.
local full
local function isUnchanged(key, head, marked)
  if marked ~= '0' or not isOurs(head) or type(redis.pcall('ZADD', key, 'XX', 'INCR', '0', head)) ~= 'string' then return false end
  full = full or false
  return true
end
`

/** Most checks find only unchanged clocks, and end before any step has been defined. */
export const NO_NEWS = `
local nothing = {}
for index, key in ipairs(KEYS) do
  local at = 3 * index
  if ARGV[at] ~= 'sync' or not isUnchanged(key, ARGV[at + 1], ARGV[at + 2]) then break end
  nothing[index] = {}
end
if #nothing == #KEYS then return nothing end
`

/** Helpers for every step. */
export const PRELUDE = `
local call, steps = redis.call, {}

local microseconds
local function nowUs()
  if not microseconds then
    local time = call('TIME')
    microseconds = time[1] * 1000000 + time[2]
  end
  return microseconds
end

local function nowMs()
  return math.floor(nowUs() / 1000)
end

local issued = 0
local function newToken()
  issued = issued + 1
  return string.format('%sx%sx%.0fx%d', originMark, ARGV[1], nowUs(), issued)
end

-- Call before any write. A full Redis lets a script write freely once it has deleted, so that invalidations go
-- through; steps that add data have to know what the answer was before that.
-- Call before vouching for an entry too: a Redis that refuses all writes, as after a failed save, misses invalidations.
local function isFull(key)
  if full == nil then
    local reply = redis.pcall('SETNX', key, '')
    if type(reply) == 'table' and not string.find(reply.err, 'OOM ', 1, true) then error(reply) end
    full = type(reply) == 'table'
    if reply == 1 then call('UNLINK', key) end
    if full then redis.pcall('HDEL', key, '') end
  end
  return full
end

-- 'reset' starts the key afresh after any error, 'retype' when it has the wrong type, and 'keep' never.
local function step(name, arity, onGarbage, run)
  steps[name] = { arity, onGarbage, run }
end
`

/** Runs the steps named in ARGV, one for each key. */
export const DISPATCH = `
local replies, at = {}, 3
for index, key in ipairs(KEYS) do
  local arity, onGarbage, run = unpack(steps[ARGV[at]])
  local ok, reply = pcall(run, key, unpack(ARGV, at + 1, at + arity))
  if not ok then
    local message = type(reply) == 'table' and reply.err or tostring(reply)
    local wrongType = string.find(message, 'WRONGTYPE', 1, true)
    if onGarbage == 'keep' and wrongType then
      reply = { ${Stored.damaged}, 0 }
    elseif wrongType or onGarbage == 'reset' then
      isFull(key)
      call('UNLINK', key)
      reply = run(key, unpack(ARGV, at + 1, at + arity))
    else
      return redis.error_reply(message)
    end
  end
  replies[index] = reply
  at = at + arity + 1
end
return replies
`
