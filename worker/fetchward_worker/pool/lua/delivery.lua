-- Delivery. A message moves from a queue to ARRIVING, and on to PARKED or a worker's HELD, each time in one step.
-- It leaves HELD only once its result is stored, so no crash can lose it.

local MAX_STARTS = 5
local SUSPECT_STARTS = 3  -- From here a job runs with no other suspect, so that only the guilty one runs out.
local SUSPECT_LOCK = 'suspect:' .. me.worker

local function renew_lease()
  if (tonumber(redis.call('ZSCORE', WORKERS, me.worker)) or 0) < now then
    redis.call('SET', LAPSED .. me.worker, now, 'EX', 2 * LONGEST_JOB)
  end
  redis.call('ZADD', WORKERS, now + me.lease, me.worker)
end

local function has_thread(step, free_threads)
  return free_threads > (is_bulk(step) and me.reserved_threads or 0)
end

-- Moves messages to ARRIVING, the most urgent first, while the worker has threads for them.
function operations.take(request)
  local messages = {}
  for index, queue in ipairs(QUEUES) do
    while #messages < request.most and has_thread(index - 1, request.free_threads - #messages) do
      local message = redis.call('LMOVE', queue, ARRIVING, 'RIGHT', 'LEFT')
      if not message then break end
      messages[#messages + 1] = message
    end
  end
  return messages
end

-- How a client ended its job.
local function ending(result)
  return string.find(result or '', '"timeout"', 1, true) and 'late' or 'cancelled'
end

local function is_revoked(job)
  if job.is_native then return false end  -- `revoke` gives it a result instead.
  local state = redis.pcall('GETRANGE', CELERY_RESULT .. job.id, 0, 40)
  return redis.call('ZSCORE', REVOKED, job.id) or (type(state) == 'string' and string.find(state, '"REVOKED"', 1, true))
end

local function may_send_callbacks(job)
  for _, queue in ipairs(job.callback_queues or {}) do
    if not redis.acl_check_cmd('LPUSH', queue, '') then return false end
  end
  return true
end

-- A job follows an equal one once at most, and only one that must end within the follower's own timeout.
local function follows(job, flight)
  return job.reads_cache and not job.has_started and redis.call('PTTL', LOCK .. flight) <= job.timeout * 1000
    and redis.call('HSETNX', JOB .. job.id, 'followed', 1) == 1
end

-- Gives a verdict, or false and the gate to wait at.
local function decide(job, starts, has_claim, is_hit)
  if is_revoked(job) then return 'revoked' end
  if starts >= MAX_STARTS then return 'poison' end
  if not may_send_callbacks(job) then return 'forbidden' end
  if job.is_late then return 'run' end
  if job.eta and job.eta > now then return false, 'time' end
  if not job.host then return 'run' end
  local is_suspect = starts >= SUSPECT_STARTS
  if is_suspect and is_locked(SUSPECT_LOCK) then return false, 'lock:' .. SUSPECT_LOCK end

  local verdict = is_hit and 'run' or 'slot'
  if verdict == 'slot' then
    local flight = job.key and 'flight:' .. job.key
    local has_leader = flight and is_locked(flight)
    if has_leader and follows(job, flight) then return false, 'lock:' .. flight end
    if not try_slot(job, job.host, has_claim) then return false, 'host:' .. job.host end
    if flight and not has_leader then
      redis.call('SET', LOCK .. flight, holder(job), 'PX', math.ceil(job.timeout * 1000))
    end
  end
  if is_suspect then redis.call('SET', LOCK .. SUSPECT_LOCK, holder(job), 'EX', LONGEST_JOB) end
  return verdict
end

-- Turns a job that was parked in mid-run to the host that it waited for. The state belongs to one message: a client
-- that sends another under the same id cannot make it go on from there.
local function resume(job, message)
  local digest, host, state = unpack(redis.call('HMGET', PROGRESS .. job.id, 'digest', 'host', 'state'))
  if job.host and digest and digest == redis.sha1hex(message) then
    job.host, job.has_started = host, true
    return state
  end
end

-- Gives the verdict, the host of any slot, any state to resume from, and the job's keys that are in the cache.
local function begin(job, message, free_threads)
  if redis.call('LREM', ARRIVING, 1, message) == 0 then return {'gone'} end
  if not has_thread(job.step, free_threads) then
    requeue(message, job.step)
    return {'waits'}
  end
  local record, state = JOB .. job.id, resume(job, message)
  local known, result, finished, starts, owner =
    unpack(redis.call('HMGET', record, 'v', 'result', 'finished', 'starts', 'owner'))
  local has_claim = job.host and drop_claim(job, job.host)
  local cached, is_hit = probe_cache(job)
  local verdict, gate
  if owner and is_running(owner .. ' ' .. job.id) then
    verdict = 'gone'
  elseif finished or result or (job.is_native and not known) then
    verdict = (result and not finished) and ending(result) or 'gone'
    redis.call('DEL', PROGRESS .. job.id)
  else
    starts = tonumber(starts) or 0
    verdict, gate = decide(job, starts, has_claim, is_hit)
    redis.call('HSET', record, 'v', known or 1, 'taken', 1)
    redis.call('EXPIRE', record, JOB_TTL)
    if verdict then
      redis.call('HSET', record, 'starts', starts + 1, 'owner', me.worker)
      redis.call('HSET', held, job.id, now .. ' ' .. message)
    else
      park(job, message, gate, job.eta)
    end
  end
  if has_claim and verdict ~= 'slot' then open_gate('host:' .. job.host) end  -- The next may have its place.
  return {verdict or 'waits', verdict == 'slot' and job.host, state or false, cached}
end

-- The payloads are the jobs' messages. Gives the time, which names this run of each job, each queue's length, and
-- what was decided for each job.
function operations.begin(request)
  renew_lease()  -- Whoever holds a job must be on the list that is swept.
  local decisions, lengths = {}, {}
  local most_held = redis.call('HLEN', held) + request.free_threads
  for index, job in ipairs(request.jobs) do
    local free_threads = most_held - redis.call('HLEN', held)
    decisions[index] = attempt(begin, job, ARGV[FIRST_PAYLOAD + index - 1], free_threads) or {'gone'}
  end
  for index, queue in ipairs(QUEUES) do lengths[index] = redis.call('LLEN', queue) end
  return {tostring(now), lengths, decisions}
end
