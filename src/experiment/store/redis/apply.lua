-- Arguments after the cursor: replica, sequence, retention and last slot. Then for each cell: its
-- name, its slot, its views, the numbers of its claims on time and late, and those claims' tickets.

local replica, sequence, retention, last_slot = ARGV[4], ARGV[5], tonumber(ARGV[6]), ARGV[7]

local receipt = redis.call('HGET', receipts, replica)
if receipt then
  local last_sequence, last_horizon = string.match(receipt, '^(%d+) (%d+)$')
  if tonumber(sequence) <= tonumber(last_sequence) then
    return tonumber(last_horizon)
  elseif tonumber(sequence) > last_sequence + 1 then
    return redis.error_reply('RESET a batch is missing')
  end
end
local horizon = horizon_for(retention)
redis.call('HSET', receipts, replica, sequence .. ' ' .. text(horizon))
redis.call('ZADD', replicas, 'GT', last_slot, replica)

-- Remembers the tickets in ARGV[first..last]. A lower score replaces a higher, so on time replaces
-- late. Returns how many were new, and how many replaced a late one.
local function claim(first, last, score)
  local new, replaced = 0, 0
  for from = first, last, CHUNK do
    local members = {}
    for i = from, math.min(from + CHUNK - 1, last) do
      members[#members + 1] = score
      members[#members + 1] = ARGV[i]
    end
    local before = redis.call('ZCARD', tickets)
    local changes = redis.call('ZADD', tickets, 'LT', 'CH', unpack(members))
    local added = redis.call('ZCARD', tickets) - before
    new, replaced = new + added, replaced + changes - added
  end
  return new, replaced
end

local at = 8
while at <= #ARGV do
  local cell, slot, views = ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2]
  local first_late = at + 5 + tonumber(ARGV[at + 3])
  local next_cell = first_late + tonumber(ARGV[at + 4])
  if slot > horizon then
    local new, replaced = claim(at + 5, first_late - 1, text(2 * slot))
    local late = claim(first_late, next_cell - 1, text(2 * slot + 1))
    local touched = false
    local added = { v = views, c = text(new + replaced), l = text(late - replaced) }
    for kind, amount in pairs(added) do
      if amount ~= '0' then
        redis.call('HINCRBY', counts, kind .. cell, amount)
        touched = true
      end
    end
    if touched then
      stored.version = stored.version + 1
      redis.call('ZADD', changed, text(stored.version), cell)
    end
  end
  at = next_cell
end

forget(horizon)
save_head()
return horizon
