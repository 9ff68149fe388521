-- Arguments: the fields of a `Batch`, with its `last_slot`. Its `events` are one argument, since a
-- hosted server may take only a few thousand. For each cell they hold its name, its slot, its
-- additions as text, and the length of its claims, which follow.

local refusal = check_permissions() or load() or check_last(args.last_record)
if refusal then
  return refusal
end

local sequence, horizon = tonumber(args.sequence), stored.horizon
local receipt = redis.call('HGET', receipts, args.replica)
if receipt then
  local last_sequence, last_horizon = string.match(receipt, '^(%d+) (%d+)$')
  if sequence <= tonumber(last_sequence) then
    return tonumber(last_horizon)
  elseif sequence > last_sequence + 1 then
    return redis.error_reply('RESET a batch is missing')
  end
elseif tonumber(args.acknowledged_slot) > horizon then
  return redis.error_reply('RESET every batch is missing')
end
redis.call('HSET', receipts, args.replica, args.sequence .. ' ' .. text(horizon))
redis.call('ZADD', replicas, 'GT', args.last_slot, args.replica)

local at, has_values = 1, cap > 0
while at <= #events do
  local cell, slot, additions, length, claims = struct.unpack('<sdsd', events, at)
  at = claims + length
  if slot > horizon then
    for kind, amount in string.gmatch(additions, '(%d)=(%d+)') do
      add(cell, tonumber(kind), amount)
      has_values = has_values or tonumber(kind) > 3
    end
    local claim = cap > 0 and claim_values or claim_conversions
    if (length > 0 and claim(cell, slot, claims, at)) or additions ~= '' then
      touch(cell)
    end
  end
end

if has_values and not stored.has_values then
  redis.call('HSET', head, 'values', '1')
end
if args.checkpoint then
  redis.call('HSET', head, 'checkpoint', args.checkpoint,
    'checkpoint_records', args.checkpoint_records, 'checkpoint_version', args.checkpoint_version)
end
stored.horizon = math.max(horizon, tonumber(args.horizon))
save_head()
return horizon
