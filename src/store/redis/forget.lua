-- Argument after the cursor: the horizon. Frees some of what lies before it, and returns how many
-- entries that was. This only frees memory, so it may run when none is left.

local LIMIT = 4000 -- brief to delete, and few enough for `unpack`

local refusal = check_permissions() or load()
if refusal then
  return refusal
end
stored.horizon = math.max(stored.horizon, tonumber(ARGV[4]))

-- Removes members of `index` whose slot, which is their score over `scale`, is past the horizon,
-- and their fields in `hash`.
local function trim(index, scale, hash)
  local old = redis.call('ZRANGE', index, '-inf', '(' .. text((stored.horizon + 1) * scale),
    'BYSCORE', 'LIMIT', '0', text(LIMIT))
  if #old > 0 then
    redis.call('HDEL', hash, unpack(old))
    redis.call('ZREMRANGEBYRANK', index, '0', text(#old - 1))
  end
  return #old
end

local freed = trim(tickets, 2, values) + trim(replicas, 1, receipts)
save_head()
return freed
