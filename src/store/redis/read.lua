-- Arguments: the `page` size, and `is_first`, which is 1 to start from any checkpoint.

local refusal = load(cursor.records > 0)
if refusal then
  return refusal
end

local page, checkpoint = tonumber(args.page), ''
if args.is_first == '1' then
  local saved = redis.call('HMGET', head, 'checkpoint', 'checkpoint_records', 'checkpoint_version')
  -- A checkpoint that is ahead of the experiment has counts that the store has lost.
  if saved[1] and tonumber(saved[2]) <= stored.records and tonumber(saved[3]) <= stored.version then
    checkpoint, cursor.records, cursor.version = saved[1], tonumber(saved[2]), tonumber(saved[3])
  end
end

-- Each cell is its version, slot, period, arm and totals.
local cells = {}
if stored.version > cursor.version then
  local found = redis.call('ZRANGE', changed, '(' .. text(cursor.version), '+inf',
    'BYSCORE', 'LIMIT', '0', text(page), 'WITHSCORES')
  for i = 1, #found, 2 do
    local name, fields = found[i], {}
    for kind = 1, stored.has_values and #TOTALS or 3 do
      fields[kind] = TOTALS[kind] .. name
    end
    local cell = { tonumber(found[i + 1]), string.match(name, '^(%d+):(%d+):(%d+)$') }
    for kind, total in ipairs(redis.call('HMGET', counts, unpack(fields))) do
      cell[4 + kind] = total or 0
    end
    cells[#cells + 1] = cell
  end
end

local new_records = {}
if stored.records > cursor.records then
  new_records = redis.call('LRANGE', records, text(cursor.records), text(cursor.records + page - 1))
end

return {
  now(), stored.id, stored.horizon, stored.views, cursor.records, cursor.version, checkpoint,
  new_records, cells,
}
