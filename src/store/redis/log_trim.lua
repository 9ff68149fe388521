-- Arguments: the checkpoint's `state`, `free_through` and `forget_through`. This frees more memory
-- than it takes, as a rule, so it may run when none is left.

local refusal = check_permissions() or load() or check_writers() or check_position()
if refusal then
  return refusal
elseif at.entries <= stored.checkpoint then
  return redis.status_reply('OK')
end

local trimmed = math.max(stored.trimmed, math.min(tonumber(args.free_through), at.entries))
local forgotten = math.max(stored.forgotten, math.min(tonumber(args.forget_through), trimmed))
for from = stored.trimmed, trimmed - 1, CHUNK do
  local fields = {}
  for number = from, math.min(from + CHUNK, trimmed) - 1 do
    fields[#fields + 1] = entry_field(number)
  end
  redis.call('HDEL', head, unpack(fields))
end
while remove_lowest(writers, text(forgotten), head) > 0 do end
redis.call('HSET', head, 'trimmed', text(trimmed), 'forgotten', text(forgotten))
save_checkpoint()
return redis.status_reply('OK')
