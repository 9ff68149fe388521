-- Argument after the cursor: the user.

return load(true) or redis.call('HGET', users, ARGV[4])
