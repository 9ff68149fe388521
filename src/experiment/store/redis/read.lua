-- Argument after the cursor: the page size.

local page = tonumber(ARGV[4])
local found = redis.call('ZRANGE', changed, '(' .. text(cursor.version), '+inf',
  'BYSCORE', 'LIMIT', '0', text(page), 'WITHSCORES')

local cells = {}
for i = 1, #found, 2 do
  local cell = found[i]
  local slot, period, arm = string.match(cell, '^(%d+):(%d+):(%d+)$')
  local totals = redis.call('HMGET', counts, 'v' .. cell, 'c' .. cell, 'l' .. cell)
  cells[#cells + 1] = {
    tonumber(found[i + 1]), slot, period, arm, totals[1] or 0, totals[2] or 0, totals[3] or 0,
  }
end

local last = cursor.records + page - 1
local new_records = redis.call('LRANGE', records, text(cursor.records), text(last))
return { now(), stored.id, new_records, cells }
