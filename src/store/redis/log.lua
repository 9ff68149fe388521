-- What the scripts on a log share. Arguments: the `id`, `entries` and `digest` of a position.
--
-- The head holds all that matters, so Redis can lose only the whole log. Beside the fields of
-- `stored` and the checkpoint, it has `e` and a number for each entry, which starts with the digest
-- before it, and `w` and an id for each writer's "entries sequence".

local writers = KEYS[2] -- sorted set: the writers' fields, by their last entry

local at = { id = args.id, entries = tonumber(args.entries), digest = tonumber(args.digest) }

-- The log's head, once `load` has found one.
local stored

-- Fills in `stored`, and returns an error if the data is not ours.
local function load()
  local fields = head_fields('format', 'id', 'entries', 'digest', 'trimmed', 'forgotten', 'checkpoint')
  local refusal = check_head(tonumber(fields[1]), fields[2])
  if refusal then
    return refusal
  elseif fields[1] and fields[7] then
    stored = {
      id = fields[2], entries = tonumber(fields[3]), digest = tonumber(fields[4]),
      trimmed = tonumber(fields[5]), forgotten = tonumber(fields[6]), checkpoint = tonumber(fields[7]),
    }
  elseif redis.call('EXISTS', head) == 1 then
    return redis.error_reply('FOREIGN keys')
  end
end

-- Returns an error if the index of writers is not ours, since writing to it would fail half way.
local function check_writers()
  local kind = redis.call('TYPE', writers).ok
  if kind ~= 'zset' and kind ~= 'none' then
    return redis.error_reply('FOREIGN keys')
  end
end

local function entry_field(number)
  return 'e' .. text(number)
end

-- Returns an error unless the log has the caller's position.
local function check_position()
  if stored and stored.id == at.id and at.entries <= stored.entries then
    local digest = stored.digest
    if at.entries < stored.trimmed then
      return
    elseif at.entries < stored.entries then
      digest = struct.unpack('<d', redis.call('HGET', head, entry_field(at.entries)))
    end
    if digest == at.digest then
      return
    end
  end
  return redis.error_reply('RESET entries are missing')
end

-- The number of entries up to the last of `args.writer`, and its sequence number, if it has one.
local function last_entry()
  return string.match(redis.call('HGET', head, 'w' .. args.writer) or '', '^(%d+) (%d+)$')
end

local function save_checkpoint()
  redis.call('HSET', head, 'checkpoint', args.entries, 'checkpoint_digest', args.digest,
    'state', args.state)
end

