-- What a store may forget, for the scripts that do.

local CHUNK = 1000         -- `unpack` fails at a few thousand values
local FORGET_LIMIT = 20000 -- twice what a batch can add, yet brief to delete

local function horizon_for(retention)
  return math.max(now() - retention, stored.forgotten)
end

-- Removes members of `key` whose slot, which is their score over `scale`, is past the horizon.
local function trim(key, scale, limit, horizon)
  local old = redis.call('ZCOUNT', key, '-inf', '(' .. text((horizon + 1) * scale))
  local count = math.min(old, limit)
  if count > 0 then
    local last = text(count - 1)
    local slot = math.floor(redis.call('ZRANGE', key, last, last, 'WITHSCORES')[2] / scale)
    stored.forgotten = math.max(stored.forgotten, slot)
    if key == replicas then
      redis.call('HDEL', receipts, unpack(redis.call('ZRANGE', key, '0', last)))
    end
    redis.call('ZREMRANGEBYRANK', key, '0', last)
  end
end

local function forget(horizon)
  trim(tickets, 2, FORGET_LIMIT, horizon)
  trim(replicas, 1, CHUNK, horizon)
end
