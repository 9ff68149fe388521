-- What the scripts that write share.

-- Returns an error unless this user may run every command that a script might run once it has
-- begun to write. Half a write could not be undone.
local function check_permissions()
  local commands = {
    { 'HSET', head, 'f', '0' }, { 'HINCRBY', head, 'f', '0' }, { 'HGET', head, 'f' },
    { 'HMGET', head, 'f' }, { 'HDEL', head, 'f' }, { 'RPUSH', records, '0' },
    { 'ZADD', tickets, '0', 'm' }, { 'ZCARD', tickets }, { 'ZRANGE', tickets, '0', '0' },
    { 'ZREMRANGEBYRANK', tickets, '0', '0' }, { 'TYPE', head },
  }
  for _, command in ipairs(commands) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM this user may not run ' .. command[1])
    end
  end
end

-- Returns an error unless the last of the cursor's records is `record`.
local function check_last(record)
  if redis.call('LRANGE', records, text(cursor.records - 1), text(cursor.records - 1))[1] ~= record then
    return redis.error_reply('RESET a record was replaced')
  end
end

local function touch(cell)
  stored.version = stored.version + 1
  redis.call('ZADD', changed, text(stored.version), cell)
end

local function add_views(cell, views)
  redis.call('HINCRBY', counts, TOTALS[1] .. cell, views)
  redis.call('HINCRBY', head, 'views', views)
end

local function save_head()
  redis.call('HSET', head, 'format', text(FORMAT), 'id', stored.id,
    'version', text(stored.version), 'forgotten', text(stored.horizon))
  redis.call('HSET', head, 'shape', shape())
end
