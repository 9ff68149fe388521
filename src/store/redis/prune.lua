-- Argument: `horizon`. Raises the horizon to it, frees some of what lies before, and returns how many
-- entries that was. This only frees memory, so it may run when none is left.

local refusal = check_permissions() or load()
if refusal then
  return refusal
end
stored.horizon = math.max(stored.horizon, tonumber(args.horizon))

local freed = remove_lowest(tickets, text(2 * stored.horizon + 1), values)
  + remove_lowest(replicas, text(stored.horizon), receipts)
save_head()
return freed
