-- Where a job waits without holding a thread: at a host that has no room, or at a lock that another job holds.
-- A gate's name is `host:<host>` or `lock:<name>`. Its jobs go back to the front of the queue when it opens. If
-- nothing opens it, a worker's tick looks again when it is due.

local LINE = 'fetchward:line:'      -- Sorted set: the ids at a gate, in order. PARKED has `<gate> <message>` for each.
local DUE = 'fetchward:due'         -- Sorted set: gates, by when to look at them.
local HOST = 'fetchward:host:'      -- Hash: the token bucket, and the end of a pause.
local SLOTS = 'fetchward:slots:'    -- Sorted set: the jobs that have a turn, as `<worker> <id>`, by expiry.
local CLAIMS = 'fetchward:claims:'  -- Sorted set: jobs that come before parked ones, by expiry.
local LOCK = 'fetchward:lock:'      -- String: `<worker> <id>`.
local LONGEST_JOB = 135

local function holder(job)
  return me.worker .. ' ' .. job.id
end

-- A turn or a lock lapses with its job, so a dead worker's come back when its jobs do.
local function is_running(owner)
  local worker, id = string.match(owner, '^(%S+) (.*)')
  return redis.call('HEXISTS', HELD .. worker, id) == 1
end

local function bucket(host)
  local tokens, at, paused = unpack(redis.call('HMGET', HOST .. host, 'tokens', 'at', 'paused'))
  local burst = math.max(1, me.host_rate)
  tokens = tokens and math.min(burst, tokens + math.max(0, now - at) * me.host_rate) or burst
  return tokens, tonumber(paused) or 0
end

local function update_host(host, ...)
  redis.call('HSET', HOST .. host, ...)
  redis.call('EXPIRE', HOST .. host, math.ceil(61 + 1 / me.host_rate))
end

local function free_slots(host)
  local slots = SLOTS .. host
  if redis.call('ZCARD', slots) >= me.host_concurrency then
    redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
    for _, owner in ipairs(redis.call('ZRANGE', slots, 0, 255)) do
      if not is_running(owner) then redis.call('ZREM', slots, owner) end
    end
  end
  return me.host_concurrency - redis.call('ZCARD', slots)
end

-- How many requests may start at a host now, and in how many seconds time alone would let one more.
local function room(host)
  local tokens, paused = bucket(host)
  if paused > now then return 0, paused - now end
  return math.min(math.floor(tokens), free_slots(host)), math.max(0, 1 - tokens) / me.host_rate
end

local function claims(host)
  return redis.call('ZCOUNT', CLAIMS .. host, now, '+inf')
end

local function claim(host, id, seconds)
  redis.call('ZREMRANGEBYSCORE', CLAIMS .. host, '-inf', now)
  redis.call('ZADD', CLAIMS .. host, now + seconds, id)
  redis.call('EXPIRE', CLAIMS .. host, 10)
end

local function take_turn(job, host)
  update_host(host, 'tokens', bucket(host) - 1, 'at', now)
  redis.call('ZADD', SLOTS .. host, now + LONGEST_JOB, holder(job))
  redis.call('EXPIRE', SLOTS .. host, LONGEST_JOB)
end

local function is_locked(name)
  local owner = redis.call('GET', LOCK .. name)
  return owner and is_running(owner)
end

local function park(gate, job, message, in_front)
  if redis.call('HSETNX', PARKED, job.id, gate .. ' ' .. message) == 0 then return end  -- A second copy.
  local edge = in_front and 0 or -1
  local place = tonumber(redis.call('ZRANGE', LINE .. gate, edge, edge, 'WITHSCORES')[2]) or 0
  redis.call('ZADD', LINE .. gate, place + (in_front and -1 or 1), job.id)
  redis.call('ZADD', DUE, 'NX', now, gate)
end

-- Gives the job's message, if it was parked.
local function unpark(id)
  local gate, message = string.match(redis.call('HGET', PARKED, id) or '', '^(%S+) (.*)')
  if gate then
    redis.call('HDEL', PARKED, id)
    redis.call('ZREM', LINE .. gate, id)
  end
  return message
end

local function open_gate(gate)
  local waiting = redis.call('ZCARD', LINE .. gate)
  local kind, name = string.match(gate, '^(%a+):(.*)')
  local count, delay = 0, 0
  if waiting > 0 and kind == 'host' then
    count, delay = room(name)
    count = count - claims(name)
  elseif waiting > 0 and not is_locked(name) then
    count = waiting
  end
  count = math.max(0, math.min(count, waiting, 1000))
  local ids = count > 0 and redis.call('ZRANGE', LINE .. gate, 0, count - 1) or {}
  for index = count, 1, -1 do
    redis.call('RPUSH', QUEUE, unpark(ids[index]))
    if kind == 'host' then claim(name, ids[index], 5) end
  end
  if count < waiting then
    -- A gate that only a job's end can open is opened by that end. This is for a job that dies instead.
    redis.call('ZADD', DUE, now + ((delay > 0 or count > 0) and delay or 0.5), gate)
  else
    redis.call('ZREM', DUE, gate)
  end
end

local function end_turn(job)
  if job.turn then
    redis.call('ZREM', SLOTS .. job.turn, holder(job))
    open_gate('host:' .. job.turn)
  end
end

local function unlock(job, name)
  if redis.call('GET', LOCK .. name) == holder(job) then
    redis.call('DEL', LOCK .. name)
    open_gate('lock:' .. name)
  end
end

-- A later hop or a retry, which waits in its thread. Gives '0' with the turn, or the seconds to wait.
function operations.enter(job)
  claim(job.host, job.id, 2)
  end_turn(job)
  redis.call('ZREM', SLOTS .. job.host, holder(job))  -- In case this call's reply was lost before.
  local count, delay = room(job.host)
  if count < 1 then return tostring(math.min(1, math.max(delay, 0.03))) end
  redis.call('ZREM', CLAIMS .. job.host, job.id)
  take_turn(job, job.host)
  return '0'
end

function operations.leave(job)
  if job.pause > 0 then
    update_host(job.turn, 'paused', math.max(now + job.pause, (select(2, bucket(job.turn)))))
  end
  end_turn(job)
end

function operations.count(request)
  update_host(request.host, 'tokens', bucket(request.host) - 1, 'at', now)
end
