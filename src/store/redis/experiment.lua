-- What the scripts on an experiment share. Arguments: the `id`, `records` and `version` of a cursor.
-- The head is a hash of the fields of `stored`, the shape, and the checkpoint.

local records = KEYS[2]   -- list
local counts = KEYS[3]    -- hash: a letter of TOTALS, then the cell -> that total
local changed = KEYS[4]   -- sorted set: cells, by version
local tickets = KEYS[5]   -- sorted set: converted views, by twice the slot, plus 1 if late
local receipts = KEYS[6]  -- hash: replica -> "sequence horizon" of its last batch
local replicas = KEYS[7]  -- sorted set: replicas, by the last slot that they sent
local values = KEYS[8]    -- hash: ticket -> its items
local users = KEYS[9]     -- hash: keyed hash of a user's id -> their view
local DATA_KEYS = 9

-- In the order of `Counts::to_array`. An experiment with no values has only the first three.
local TOTALS = { 'v', 'c', 'l', 'a', 'k', 's', 'u', 'f', 'g' }

local cursor = { id = args.id, records = tonumber(args.records), version = tonumber(args.version) }

-- The experiment's head, once `load` has read it.
local stored = { id = '0', records = 0, version = 0, horizon = 0, views = '0' }

-- The keys' types, as one text. It is saved after each write, so a later difference shows that a
-- key has been evicted or deleted.
local function shape()
  local types = {}
  for i = 1, DATA_KEYS do
    types[i] = redis.call('TYPE', KEYS[i]).ok
  end
  return table.concat(types, ' ')
end

-- Fills in `stored`, and returns an error if the data is not ours, not whole, or not the cursor's.
-- A `quick` check counts the keys and does not look at their types.
local function load(quick)
  local fields = head_fields('format', 'id', 'version', 'forgotten', 'shape', 'views', 'values')
  local format, saved = tonumber(fields[1]), fields[5]
  local refusal = check_head(format, fields[2])
  if refusal then
    return refusal
  end

  local present = redis.call('EXISTS', unpack(KEYS, 1, DATA_KEYS))
  if present > 0 then
    if format == 1 and saved then
      -- Later formats only add keys and fields, so the first write upgrades by saving the head.
      saved = saved .. ' none none'
    end
    local is_whole = format and saved and format >= 1
    if is_whole and quick then
      is_whole = present + select(2, string.gsub(saved, 'none', '')) == DATA_KEYS
    elseif is_whole then
      is_whole = saved == shape()
    end
    if not is_whole then
      return redis.error_reply('FOREIGN keys')
    end
    stored.id, stored.version, stored.horizon = fields[2], tonumber(fields[3]), tonumber(fields[4])
    -- Replicas of format 1 add views without adding to the total, so until the upgrade there is none.
    stored.views, stored.has_values = format > 1 and (fields[6] or '0'), fields[7]
    stored.records = redis.call('LLEN', records)
  end

  if cursor.records > 0 and (stored.id ~= cursor.id
    or stored.records < cursor.records or stored.version < cursor.version)
  then
    return redis.error_reply('RESET writes are missing')
  end
end
