-- What the scripts that write to an experiment share.

-- Returns an error unless the last of the cursor's records is `record`.
local function check_last(record)
  local last = text(cursor.records - 1)
  if cursor.records == 0 or redis.call('LRANGE', records, last, last)[1] ~= record then
    return redis.error_reply('RESET a record was replaced')
  end
end

local function touch(cell)
  stored.version = stored.version + 1
  redis.call('ZADD', changed, text(stored.version), cell)
end

-- Adds the text of a number to one of a cell's totals, which stays from 0 to the most that Redis can
-- hold.
local function add(cell, kind, amount)
  local field = TOTALS[kind] .. cell
  local total = redis.pcall('HINCRBY', counts, field, amount)
  if type(total) == 'table' or total < 0 then
    redis.call('HSET', counts, field, type(total) == 'table' and '9223372036854775807' or '0')
  end
  if kind == 1 then
    redis.call('HINCRBY', head, 'views', amount)
  end
end

local function save_head()
  redis.call('HSET', head, 'format', text(FORMAT), 'id', stored.id,
    'version', text(stored.version), 'forgotten', text(stored.horizon))
  redis.call('HSET', head, 'shape', shape())
end
