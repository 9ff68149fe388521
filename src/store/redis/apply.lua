-- Arguments after the cursor: the ten named below. Then for each cell: its name, its slot, its
-- views, and the lengths of two lists that follow. With no cap, those are the tickets on time and
-- the late ones. With a cap, the first has three arguments for each claim: the ticket, its total
-- within the window or -1, and its total at any time.

local last_record, replica, sequence, last_slot = ARGV[4], ARGV[5], ARGV[6], ARGV[7]
local cap, next_horizon = tonumber(ARGV[8]), tonumber(ARGV[9])
local checkpoint, checkpoint_records, checkpoint_version = ARGV[10], ARGV[11], ARGV[12]
local acknowledged_slot = tonumber(ARGV[13])
local FIRST_CELL = 14

local CHUNK = 1000 -- `unpack` fails at a few thousand values

local refusal = check_permissions() or load() or check_last(last_record)
if refusal then
  return refusal
end

local receipt = redis.call('HGET', receipts, replica)
if receipt then
  local last_sequence, last_horizon = string.match(receipt, '^(%d+) (%d+)$')
  if tonumber(sequence) <= tonumber(last_sequence) then
    return tonumber(last_horizon)
  elseif tonumber(sequence) > last_sequence + 1 then
    return redis.error_reply('RESET a batch is missing')
  end
elseif acknowledged_slot > stored.horizon then
  return redis.error_reply('RESET every batch is missing')
end
local horizon = stored.horizon
redis.call('HSET', receipts, replica, sequence .. ' ' .. text(horizon))
redis.call('ZADD', replicas, 'GT', last_slot, replica)

-- Adds to one of a cell's totals, which stops at the most that Redis can hold.
local function add(cell, kind, amount)
  local field = TOTALS[kind] .. cell
  if amount ~= 0 and type(redis.pcall('HINCRBY', counts, field, text(amount))) == 'table' then
    redis.call('HSET', counts, field, '9223372036854775807')
  end
end

-- Remembers the tickets in ARGV[first..last]. A lower score replaces a higher, so on time replaces
-- late. Returns how many were new, and how many replaced a late one.
local function remember(first, last, score)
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

-- Each of the two `claim` functions returns whether it changed the cell.

local function claim_conversions(cell, slot, first, first_late, last)
  local new, replaced = remember(first, first_late - 1, text(2 * slot))
  local late = remember(first_late, last, text(2 * slot + 1))
  add(cell, 2, new + replaced)
  add(cell, 3, late - replaced)
  return new + replaced + late > 0
end

-- What a view adds to each total: `Claimed::counts`, operation for operation.
local function terms(in_window, at_any_time)
  local on_time, value = in_window >= 0 and 1 or 0, math.max(in_window, 0)
  local share = math.min(value, cap) / cap
  local full_share = math.min(at_any_time / cap, 4096)
  return {
    0, on_time, 1 - on_time, value, math.min(value, cap), math.ceil(share * share * 2^32),
    math.floor(share * share * share * 2^32), at_any_time, math.ceil(full_share * full_share * 2^20),
  }
end

local function claim_values(cell, slot, first, last)
  local nothing = { 0, 0, 0, 0, 0, 0, 0, 0, 0 }
  local sums, is_changed = { unpack(nothing) }, false
  for i = first, last, 3 do
    local ticket, in_window, at_any_time = ARGV[i], tonumber(ARGV[i + 1]), tonumber(ARGV[i + 2])
    local before, old = redis.call('HGET', values, ticket), nothing
    if before then
      local old_in_window, old_at_any_time = string.match(before, '^(%S+) (%S+)$')
      old = terms(tonumber(old_in_window), tonumber(old_at_any_time))
      in_window = math.max(in_window, old_in_window)
      at_any_time = math.max(at_any_time, old_at_any_time)
    else
      redis.call('ZADD', tickets, text(2 * slot), ticket)
    end
    local after = text(in_window) .. ' ' .. text(at_any_time)
    if after ~= before then
      is_changed = true
      redis.call('HSET', values, ticket, after)
      for kind, term in ipairs(terms(in_window, at_any_time)) do
        local rise = term - old[kind]
        -- A double is exact only below 2^53, so a sum that would pass it goes to Redis first.
        if sums[kind] + rise >= 2^53 then
          add(cell, kind, sums[kind])
          sums[kind] = 0
        end
        sums[kind] = sums[kind] + rise
      end
    end
  end
  for kind, sum in ipairs(sums) do
    add(cell, kind, sum)
  end
  return is_changed
end

local at = FIRST_CELL
while at <= #ARGV do
  local cell, slot, views = ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2]
  local second_list = at + 5 + tonumber(ARGV[at + 3])
  local next_cell = second_list + tonumber(ARGV[at + 4])
  if slot > horizon then
    local is_changed
    if cap > 0 then
      is_changed = claim_values(cell, slot, at + 5, next_cell - 1)
    else
      is_changed = claim_conversions(cell, slot, at + 5, second_list, next_cell - 1)
    end
    if views ~= '0' then
      add_views(cell, views)
    end
    if is_changed or views ~= '0' then
      touch(cell)
    end
  end
  at = next_cell
end

if cap > 0 and not stored.has_values then
  redis.call('HSET', head, 'values', '1')
end
if checkpoint ~= '' then
  redis.call('HSET', head, 'checkpoint', checkpoint,
    'checkpoint_records', checkpoint_records, 'checkpoint_version', checkpoint_version)
end
stored.horizon = math.max(horizon, next_horizon)
save_head()
return horizon
