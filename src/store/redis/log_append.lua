-- Arguments: `acknowledged`; and the entry's `writer`, `sequence`, `stamp` and `bytes`.

local refusal = check_permissions() or load() or check_writers() or check_position()
if refusal then
  return refusal
end

local sequence, entries, last_sequence = tonumber(args.sequence), last_entry()
if entries then
  if sequence <= tonumber(last_sequence) then
    return tonumber(entries)
  elseif sequence > last_sequence + 1 then
    return redis.error_reply('RESET an entry is missing')
  end
elseif tonumber(args.acknowledged) > stored.forgotten or at.entries < stored.forgotten then
  return redis.error_reply('RESET the writer is unknown')
end

entries = text(stored.entries + 1)
local writer = 'w' .. args.writer
redis.call('HSET', head,
  entry_field(stored.entries), struct.pack('<d', stored.digest) .. args.bytes,
  writer, entries .. ' ' .. args.sequence,
  'entries', entries,
  'digest', text((3 * stored.digest + args.stamp) % 2^50))
redis.call('ZADD', writers, entries, writer)
return stored.entries + 1
