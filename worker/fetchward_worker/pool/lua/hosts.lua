-- What a host may be sent: `host_rate` requests a second, `host_concurrency` at once, and none during a pause.

local LONGEST_JOB = 135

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

local function pause_host(host, seconds)
  update_host(host, 'paused', math.max(now + seconds, (select(2, bucket(host)))))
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

local function take_token(host)
  update_host(host, 'tokens', bucket(host) - 1, 'at', now)
end

-- For a request that needs no slot. The bucket may go below zero, which later requests wait out.
operations.count = take_token

local function take_slot(job, host)
  take_token(host)
  redis.call('ZADD', SLOTS .. host, now + LONGEST_JOB, holder(job))
  redis.call('EXPIRE', SLOTS .. host, LONGEST_JOB)
end

-- A claim keeps a slot for a job that is on its way back to a worker. A bulk job may wait long for a thread, so its
-- claim holds only against other bulk jobs.
local function claims_key(host, step)
  return (is_bulk(step) and BULK_CLAIMS or CLAIMS) .. host
end

local function count_claims(key)
  return redis.call('ZCOUNT', key, now, '+inf')
end

local function claim(host, step, id, seconds)
  local key = claims_key(host, step)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
  redis.call('ZADD', key, now + seconds, id)
  redis.call('EXPIRE', key, 10)
end

-- Gives whether the job had a claim.
local function drop_claim(job, host)
  return redis.call('ZREM', claims_key(host, job.step), job.id) == 1
end

local function claims_ahead(job, host, has_claim)
  local own_kind = has_claim and 0 or count_claims(claims_key(host, job.step))
  return own_kind + (is_bulk(job.step) and count_claims(CLAIMS .. host) or 0)
end
