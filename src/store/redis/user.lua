-- Argument: `user`.

return load(true) or redis.call('HGET', users, args.user)
