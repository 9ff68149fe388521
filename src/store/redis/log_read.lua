-- Arguments: `writer`, and the `page` size.

local is_first = at.id == '0' and at.entries == 0 and at.digest == 0
local refusal = load() or (not is_first and check_position())
if refusal then
  return refusal
elseif not stored then
  return { now(), '0', 0, 0, false, {}, {} }
end

local checkpoint, entries = {}, {}
if is_first or at.entries < stored.trimmed then
  checkpoint = redis.call('HMGET', head, 'checkpoint_digest', 'state')
elseif at.entries < stored.entries then
  local fields = {}
  for number = at.entries, math.min(at.entries + args.page, stored.entries) - 1 do
    fields[#fields + 1] = entry_field(number)
  end
  entries = redis.call('HMGET', head, unpack(fields))
end
local _, sequence = last_entry()
return { now(), stored.id, stored.entries, stored.checkpoint, sequence or false, checkpoint, entries }
