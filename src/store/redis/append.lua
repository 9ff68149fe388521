-- Argument: `record`.

local refusal = check_permissions() or load()
if refusal then
  return refusal
end

if stored.records == cursor.records then
  redis.call('RPUSH', records, args.record)
  stored.id = cursor.id
  save_head()
end
return redis.status_reply('OK')
