-- Argument after the cursor: the retention. This only frees memory, so it may run when none is left.

forget(horizon_for(tonumber(ARGV[4])))
save_head()
return redis.status_reply('OK')
