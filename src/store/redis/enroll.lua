-- Arguments after the cursor: the last record, the user, the offered view, its cell and its slot.
-- Then the first two bytes of each view that is to be replaced.

local user, offer, cell, slot = ARGV[5], ARGV[6], ARGV[7], tonumber(ARGV[8])

local refusal = load(true) or check_last(ARGV[4])
if refusal then
  return refusal
elseif slot <= stored.horizon then
  return redis.error_reply('RESET the slot is settled')
end

local view = redis.call('HGET', users, user)
for i = 9, #ARGV do
  if view and string.sub(view, 1, 2) == ARGV[i] then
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
redis.call('HSET', users, user, offer)
add_views(cell, '1')
touch(cell)
save_head()
return offer
