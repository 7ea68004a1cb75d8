-- How a run ends: with a result, parked, or not at all because the job is no longer this worker's.

-- Gives the job's message while this run still holds it.
local function held_message(job)
  local begun, message = string.match(redis.call('HGET', held, job.id) or '', '^(%S+) (.*)')
  return begun == job.begun and message or nil
end

-- Whether the worker could have been taken for dead at any time since the job began.
local function has_lapsed(job)
  local lease_end = tonumber(redis.call('ZSCORE', WORKERS, me.worker)) or 0
  return lease_end < now or tonumber(job.begun) < (tonumber(redis.call('GET', LAPSED .. me.worker)) or 0)
end

local function free_slot_and_locks(job)
  free_slot(job)
  if job.key then unlock(job, 'flight:' .. job.key) end
  unlock(job, SUSPECT_LOCK)
end

-- Whether nobody waits for a job any more.
local function is_over(id)
  local fields = redis.pcall('HMGET', JOB .. id, 'v', 'result', 'finished')
  return not fields[1] or fields[2] or fields[3]
end

-- Gives a job of our own client's its result, and wakes the calls that wait for it. The first result stands.
local function deliver(id, result)
  local record = JOB .. id
  if redis.call('EXISTS', record) == 0 or redis.call('HSETNX', record, 'result', result) == 0 then return end
  redis.call('EXPIRE', record, me.result_ttl)
  for _, name in ipairs(redis.call('HKEYS', record)) do
    local inbox, call = string.match(name, '^wake:(%x+):(%x+)$')
    if inbox then
      redis.call('RPUSH', INBOX .. inbox, call .. ':' .. id)
      redis.call('EXPIRE', INBOX .. inbox, INBOX_TTL)
    end
  end
end

-- Notes that a job has ended, so that a copy of its message is dropped.
local function mark_finished(job)
  local record = JOB .. job.id
  if redis.call('EXISTS', record) == 0 then return end
  redis.call('HSET', record, 'finished', 1)
  redis.call('EXPIRE', record, me.result_ttl, 'LT')
end

local function close(job, is_held)
  attempt(mark_finished, job)
  redis.call('DEL', PROGRESS .. job.id)
  if is_held then redis.call('HDEL', held, job.id) end
end

-- Ends a fetch. The payloads are the result and then any cache entry. A job of our own client's gets its result and
-- is acknowledged here too. For a Celery producer's, Celery does both next. Gives 0 if the outcome is to be dropped.
function operations.finish(job)
  local used, most = memory()
  local message = held_message(job)
  if message then free_slot_and_locks(job) end
  if job.is_failure and (not message or has_lapsed(job)) then
    -- Whatever cost the worker its lease may have caused the failure, which must not beat a healthy run's page.
    if message then
      requeue(message, job.step)
      redis.call('HDEL', held, job.id)
    end
    return 0
  end
  update_cache(job, FIRST_PAYLOAD + 1, used, most)
  if job.is_native then
    require_room(used, most)
    attempt(deliver, job.id, ARGV[FIRST_PAYLOAD])
    close(job, message)
  elseif redis.pcall('HEXISTS', JOB .. job.id, 'finished') == 1 then  -- Another run has sent the callbacks.
    close(job, message)
    return 0
  end
  return 1
end

-- Celery is done with a job.
function operations.acknowledge(job)
  local message = held_message(job)
  if message then free_slot_and_locks(job) end
  redis.call('ZREM', REVOKED, job.id)
  close(job, message)
end

-- Parks a running job at `job.host`, or for `job.delay` seconds. The payload is the state to resume from.
function operations.park(job)
  local message = held_message(job)
  if not message then return end
  free_slot_and_locks(job)
  redis.call('HDEL', held, job.id)
  if is_over(job.id) or is_revoked(job) then return requeue(message, job.step) end  -- `begin` knows what to do.
  job.has_started = true
  redis.pcall('HINCRBY', JOB .. job.id, 'starts', -1)  -- This start has harmed no worker.
  redis.call('HSET', PROGRESS .. job.id,
    'digest', redis.sha1hex(message), 'host', job.host, 'state', ARGV[FIRST_PAYLOAD])
  redis.call('EXPIRE', PROGRESS .. job.id, JOB_TTL)
  if job.delay > 0 then return park(job, message, 'time', now + job.delay) end
  park(job, message, 'host:' .. job.host)
  open_gate('host:' .. job.host)  -- A slot may have come free since the job asked.
end

-- Celery's own record of a revoke lasts only as long as a result, and a job may wait longer than that.
-- The payload is the result for jobs of our own client's, which alone have the field `deadline`.
-- Gives the ids of those that another worker holds.
function operations.revoke(ids)
  local elsewhere = {}
  for _, id in ipairs(ids) do
    local owner = redis.pcall('HGET', JOB .. id, 'owner')
    if type(owner) == 'string' and owner ~= me.worker and attempt(is_running, owner .. ' ' .. id) then
      elsewhere[#elsewhere + 1] = id
    end
    if redis.pcall('HEXISTS', JOB .. id, 'deadline') == 1 then
      attempt(deliver, id, ARGV[FIRST_PAYLOAD])
    else
      redis.call('ZADD', REVOKED, now, id)
    end
    wake(id)
  end
  redis.call('ZREMRANGEBYSCORE', REVOKED, '-inf', now - JOB_TTL)
  redis.call('ZREMRANGEBYRANK', REVOKED, 0, -me.max_queue - 1)
  redis.call('EXPIRE', REVOKED, JOB_TTL)
  return elsewhere
end

-- Celery's writes come through the next two, since a full Redis would refuse them as plain commands.
function operations.store_result(key)
  require_room(memory())
  redis.call('SET', key, ARGV[FIRST_PAYLOAD], 'EX', me.result_ttl)
  return redis.call('PUBLISH', key, ARGV[FIRST_PAYLOAD])
end

function operations.send_message(queue)
  require_room(memory())
  redis.call('LPUSH', queue, ARGV[FIRST_PAYLOAD])
end

function operations.publish_again(result_keys)
  for _, key in ipairs(result_keys) do
    local result = redis.call('MGET', key)[1]
    if result then redis.call('PUBLISH', key, result) end
  end
end
