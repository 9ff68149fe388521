-- Argument: `user`. This only frees memory, so it may run when none is left.

local refusal = check_permissions() or load()
if refusal then
  return refusal
end

if redis.call('HDEL', users, args.user) > 0 then
  save_head()
end
return redis.status_reply('OK')
