-- Arguments: `last_record`, `user` and the offered `view`; `retired`, which has the first two bytes
-- of each view that is to be replaced; and the `cell` and `slot`, if the view is to be counted.

local refusal = load(true) or check_last(args.last_record)
if refusal then
  return refusal
elseif args.cell and tonumber(args.slot) <= stored.horizon then
  return redis.error_reply('RESET the slot is settled')
end

local view = redis.call('HGET', users, args.user)
for i = 1, #args.retired, 2 do
  if view and string.sub(view, 1, 2) == string.sub(args.retired, i, i + 1) then
    view = nil
  end
end
if view then
  return view
end

refusal = check_permissions() or load()
if refusal then
  return refusal
end
redis.call('HSET', users, args.user, args.view)
if args.cell then
  add(args.cell, 1, '1')
  touch(args.cell)
end
save_head()
return args.view
