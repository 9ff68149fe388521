-- The start of every script: names the keys, and refuses data that is not ours or not whole.
-- Redis does not roll back a script that fails, so all that can fail is checked before any write.

local FORMAT = 1

local head = KEYS[1]      -- hash: format, id, version, forgotten, shape
local records = KEYS[2]   -- list
local counts = KEYS[3]    -- hash: "v", "c" or "l", then the cell -> views, conversions or late
local changed = KEYS[4]   -- sorted set: cells, by version
local tickets = KEYS[5]   -- sorted set: converted views, by twice the slot, plus 1 if late
local receipts = KEYS[6]  -- hash: replica -> "sequence horizon" of its last batch
local replicas = KEYS[7]  -- sorted set: replicas, by the last slot that they sent

-- Lua's numbers are doubles. Times and versions fit them; ids and counts stay strings.
local cursor = { id = ARGV[1], records = tonumber(ARGV[2]), version = tonumber(ARGV[3]) }

-- Left to itself, Lua writes a large number with an exponent.
local function text(number)
  return string.format('%d', number)
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- The keys' types. Saved after each write, it shows when one has been evicted or deleted.
local function shape()
  local types = {}
  for i, key in ipairs(KEYS) do
    types[i] = redis.call('TYPE', key).ok
  end
  return table.concat(types, ' ')
end

local stored = { id = '0', records = 0, version = 0, forgotten = 0 }
if redis.call('EXISTS', unpack(KEYS)) > 0 then
  local fields = redis.pcall('HMGET', head, 'format', 'id', 'version', 'forgotten', 'shape')
  local format = tonumber(fields[1])
  if format and format > FORMAT then
    return redis.error_reply('NEWER ' .. text(format))
  elseif format ~= FORMAT or fields[5] ~= shape() then
    return redis.error_reply(cursor.records > 0 and 'RESET keys are missing' or 'FOREIGN keys')
  end
  stored.id, stored.version, stored.forgotten = fields[2], tonumber(fields[3]), tonumber(fields[4])
  stored.records = redis.call('LLEN', records)
end

if cursor.records > 0
  and (stored.id ~= cursor.id or stored.records < cursor.records or stored.version < cursor.version)
then
  return redis.error_reply('RESET writes are missing')
end

local function save_head()
  redis.call('HSET', head, 'format', text(FORMAT), 'id', stored.id,
    'version', text(stored.version), 'forgotten', text(stored.forgotten))
  redis.call('HSET', head, 'shape', shape())
end
