import { Stored } from '../../../core/store'

/** Lua cannot pass many more arguments to one call. */
const MOST_ARGUMENTS = 2000

/** A list is a plain sorted set of ids. It is the application's data, so garbage in its place is never deleted. */
export const LISTS = `
step('listAdd', 3, 'keep', function(key, cap, lifeMs, json)
  if isFull(key) then return { ${Stored.full} } end
  local items, added = cjson.decode(json), 0
  for at = 1, #items, ${MOST_ARGUMENTS} do
    added = added + call('ZADD', key, unpack(items, at, math.min(at + ${MOST_ARGUMENTS - 1}, #items)))
  end
  if added > 0 then call('ZREMRANGEBYRANK', key, 0, -cap - 1) end
  if lifeMs ~= '0' then call('PEXPIRE', key, lifeMs) end
  return { ${Stored.yes} }
end)

step('listPage', 3, 'keep', function(key, offset, count, ascending)
  local total = call('ZCARD', key)
  local reply, last = { ${Stored.yes}, total }, math.min(offset + count, total) - 1
  if last < tonumber(offset) then return reply end
  for _, id in ipairs(call(ascending == '1' and 'ZRANGE' or 'ZREVRANGE', key, offset, last)) do reply[#reply + 1] = ':' .. id end
  return reply
end)

step('listEdit', 2, 'keep', function(key, id, score)
  if not call('ZSCORE', key, id) then return { ${Stored.refused} } end
  isFull(key)
  if score == '' then call('ZREM', key, id) else call('ZADD', key, score, id) end
  return { ${Stored.yes} }
end)

step('listDelete', 0, 'keep', function(key)
  isFull(key)
  call('UNLINK', key)
  return {}
end)
`
