-- Argument: the checkpoint's `state`.

local refusal = check_permissions() or load()
if refusal then
  return refusal
end

if not stored then
  redis.call('HSET', head, 'format', text(FORMAT), 'id', args.id, 'entries', args.entries,
    'digest', args.digest, 'trimmed', args.entries, 'forgotten', '0')
  save_checkpoint()
  -- The index of a head that was evicted may remain.
  redis.pcall('ZREMRANGEBYRANK', writers, '0', '-1')
end
return redis.status_reply('OK')
