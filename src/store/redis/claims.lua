-- Adding claims to a cell. Each `claim` function reads the claims in `args.events` from `at`, and
-- returns whether they changed the cell.

local events, cap = args.events, tonumber(args.cap)
local TICKET, MAX_AMOUNT = 16, 9e15

local function add_number(cell, kind, amount)
  if amount ~= 0 then
    add(cell, kind, text(amount))
  end
end

-- Remembers a list of tickets. A lower score replaces a higher, so on time replaces late. Returns
-- where the list ends, how many were new, and how many replaced a late one.
local function remember(at, score)
  local count, first = struct.unpack('<d', events, at)
  local new, replaced, after = 0, 0, first + TICKET * count
  local step = TICKET * CHUNK / 2
  for from = first, after - 1, step do
    local members, n = {}, 0
    for i = from, math.min(from + step, after) - 1, TICKET do
      members[n + 1], members[n + 2], n = score, string.sub(events, i, i + TICKET - 1), n + 2
    end
    local before = redis.call('ZCARD', tickets)
    local changes = redis.call('ZADD', tickets, 'LT', 'CH', unpack(members))
    local added = redis.call('ZCARD', tickets) - before
    new, replaced = new + added, replaced + changes - added
  end
  return after, new, replaced
end

-- Without values there are two lists: the tickets on time, and the late ones.
local function claim_conversions(cell, slot, at)
  local first_late, new, replaced = remember(at, text(2 * slot))
  local _, late = remember(first_late, text(2 * slot + 1))
  add_number(cell, 2, new + replaced)
  add_number(cell, 3, late - replaced)
  return new + replaced + late > 0
end

-- An item is its largest amounts within the window and at any time. The first is NONE if all were late.
local NONE = -math.huge

-- The items of a view, by number. Each is stored as it is sent: its number as text, and two doubles.
local function parse_items(saved)
  if not string.find(saved, '\0', 1, true) then
    -- Format 2 had only item 0, as text, with -1 for NONE.
    local within, any = string.match(saved, '^(%S+) (%S+)$')
    return { ['0'] = { within == '-1' and NONE or tonumber(within), tonumber(any) } }
  end
  local items, at = {}, 1
  while at <= #saved do
    local number, within, any
    number, within, any, at = struct.unpack('<sdd', saved, at)
    items[number] = { within, any }
  end
  return items
end

local function pack_items(items)
  local parts = {}
  for number, item in pairs(items) do
    parts[#parts + 1] = struct.pack('<sdd', number, item[1], item[2])
  end
  return table.concat(parts)
end

-- The clamped sum of one of the two amounts. A partial sum could pass 2^53, where doubles round, so
-- the high and the low bits are summed apart.
local function sum(items, which)
  local high, low = 0, 0
  for _, item in pairs(items) do
    local amount = item[which]
    if amount ~= NONE then
      local rest = amount % 2^26
      high, low = high + (amount - rest), low + rest
    end
  end
  return math.max(0, math.min(high + low, MAX_AMOUNT))
end

-- What a view adds to each total: `Claims::counts`, operation for operation.
local function terms(items)
  local value, full_value, first = sum(items, 1), sum(items, 2), items['0']
  local on_time = value > 0 or (first and first[1] == 0)
  local ever = full_value > 0 or (first and first[2] == 0)
  local share = math.min(value, cap) / cap
  local full_share = math.min(full_value / cap, 4096)
  return {
    0, on_time and 1 or 0, ever and not on_time and 1 or 0, value, math.min(value, cap),
    math.ceil(share * share * 2^32), math.floor(share * share * share * 2^32),
    full_value, math.ceil(full_share * full_share * 2^20),
  }
end

-- With values there is each ticket and the number of its claims, and then each claim's item.
local function claim_values(cell, slot, at, after)
  local nothing, score = { 0, 0, 0, 0, 0, 0, 0, 0, 0 }, text(2 * slot)
  local sums, is_changed = { unpack(nothing) }, false
  -- The first `n` of each are the arguments for the tickets that have yet to be written.
  local scored, packed, n = {}, {}, 0
  while at < after do
    local ticket, count
    ticket, count, at = struct.unpack('<c16d', events, at)
    local saved = redis.call('HGET', values, ticket)
    local items = saved and parse_items(saved) or {}
    local old, is_new = saved and terms(items) or nothing, false
    for _ = 1, count do
      local number, within, any
      number, within, any, at = struct.unpack('<sdd', events, at)
      local item = items[number]
      if not item then
        items[number], is_new = { within, any }, true
      elseif within > item[1] or any > item[2] then
        items[number], is_new = { math.max(within, item[1]), math.max(any, item[2]) }, true
      end
    end
    if is_new then
      scored[n + 1], scored[n + 2], packed[n + 1], packed[n + 2] = score, ticket, ticket, pack_items(items)
      n = n + 2
      local new = terms(items)
      for kind = 2, #TOTALS do
        local rise = new[kind] - old[kind]
        if rise ~= 0 then
          -- A double is exact only below 2^53, so a sum that would pass it goes to Redis first.
          if math.abs(sums[kind] + rise) >= 2^53 then
            add_number(cell, kind, sums[kind])
            sums[kind] = 0
          end
          sums[kind], is_changed = sums[kind] + rise, true
        end
      end
    end
    if n == CHUNK or (n > 0 and at == after) then
      redis.call('ZADD', tickets, unpack(scored, 1, n))
      redis.call('HSET', values, unpack(packed, 1, n))
      n = 0
    end
  end
  for kind, amount in ipairs(sums) do
    add_number(cell, kind, amount)
  end
  return is_changed
end

