-- The start of every script.
-- Redis does not roll back a script that fails, so all that can fail is checked before any write.

local FORMAT = 3

-- The most values for one command, which suits `unpack` and the limits of hosted servers.
local CHUNK = 2000

-- The arguments come as names and values. Lua's numbers are doubles: times, versions and amounts fit
-- them, while ids and totals stay strings.
local args = {}
for i = 1, #ARGV, 2 do
  args[ARGV[i]] = ARGV[i + 1]
end

local head = KEYS[1]
local deleted = KEYS[#KEYS] -- set: the ids that have been deleted under this name

-- Left to itself, Lua writes a large number with an exponent, and `%d`, which is quicker than
-- `%.0f`, overflows on a 32-bit server.
local function text(number)
  return string.format(-2^31 < number and number < 2^31 and '%d' or '%.0f', number)
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Reads fields of the head. If the key is not a hash, it has none of them.
local function head_fields(...)
  local fields = redis.pcall('HMGET', head, ...)
  if fields.err and not string.find(fields.err, 'WRONGTYPE') then
    error(fields)
  end
  return fields
end

-- Returns an error if the head is a newer release's, or if the caller's id has been deleted.
local function check_head(format, id)
  if format and format > FORMAT then
    return redis.error_reply('NEWER ' .. text(format))
  elseif id ~= args.id and redis.call('SISMEMBER', deleted, args.id) == 1 then
    return redis.error_reply('DELETED by name')
  end
end

-- Returns an error unless this user may run every command that a script might run once it has
-- begun to write. Half a write could not be undone.
local function check_permissions()
  local commands = {
    { 'HSET', head, 'f', '0' }, { 'HINCRBY', head, 'f', '0' }, { 'HGET', head, 'f' },
    { 'HMGET', head, 'f' }, { 'HDEL', head, 'f' }, { 'RPUSH', head, '0' },
    { 'ZADD', head, '0', 'm' }, { 'ZCARD', head }, { 'ZRANGE', head, '0', '0' },
    { 'ZREMRANGEBYRANK', head, '0', '0' }, { 'TYPE', head },
  }
  for _, command in ipairs(commands) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM this user may not run ' .. command[1])
    end
  end
end

-- Removes some members of `index` whose score is at most `most`, and their fields in `hash`. Returns
-- how many.
local function remove_lowest(index, most, hash)
  local old = redis.call('ZRANGE', index, '-inf', most, 'BYSCORE', 'LIMIT', '0', text(CHUNK))
  if #old > 0 then
    redis.call('HDEL', hash, unpack(old))
    redis.call('ZREMRANGEBYRANK', index, '0', text(#old - 1))
  end
  return #old
end

