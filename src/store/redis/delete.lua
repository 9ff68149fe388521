-- Deletes an experiment or a log, even if some keys are missing, since that is the way to start again.

local fields = head_fields('format', 'id')
local format = tonumber(fields[1])
if format and format > FORMAT then
  return redis.error_reply('NEWER ' .. text(format))
elseif not redis.acl_check_cmd('UNLINK', head) then
  return redis.error_reply('NOPERM this user may not run UNLINK')
end

if fields[2] then
  redis.call('SADD', deleted, fields[2])
end
-- Unlike DEL, this frees a large key on another thread.
redis.call('UNLINK', unpack(KEYS, 1, #KEYS - 1))
return redis.status_reply('OK')
