-- Delivery. A message moves from QUEUE to ARRIVING, and on to PARKED or a worker's HELD, each time in one step.
-- It leaves HELD in the step that stores its result, so no crash can lose it.

local MAX_STARTS = 5
local SUSPECT_STARTS = 3  -- From here a job runs with no other suspect, so that only the guilty one runs out.
local held = HELD .. me.worker  -- Each value is `<time> <message>`.

function operations.take(request)
  local messages = {}
  for index = 1, request.count do
    messages[index] = redis.call('LMOVE', QUEUE, ARRIVING, 'RIGHT', 'LEFT') or nil
    if not messages[index] then break end
  end
  return messages
end

local function ending(result)
  return string.find(result or '', '"timeout"', 1, true) and 'late' or 'cancelled'
end

-- Gives a verdict, or false and the gate to wait at.
local function decide(job, record, starts, has_claim)
  if starts >= MAX_STARTS then return 'poison' end
  if not job.host or job.is_late then return 'run' end
  local is_suspect, suspect = starts >= SUSPECT_STARTS, 'suspect:' .. me.worker
  if is_suspect and is_locked(suspect) then return false, 'lock:' .. suspect end

  local verdict = job.reads_cache and is_cached(job) and 'cached' or 'turn'
  if verdict == 'turn' then
    -- A job follows an equal one once at most, and only one that must end within the follower's own timeout.
    local flight = job.key and 'flight:' .. job.key
    local has_leader = flight and is_locked(flight)
    if has_leader and job.reads_cache and redis.call('PTTL', LOCK .. flight) <= job.timeout * 1000
        and redis.call('HSETNX', record, 'followed', 1) == 1 then
      return false, 'lock:' .. flight
    end
    local count = room(job.host)
    if not has_claim then
      count = redis.call('EXISTS', LINE .. 'host:' .. job.host) == 1 and 0 or count - claims(job.host)
    end
    if count < 1 then return false, 'host:' .. job.host end
    take_turn(job, job.host)
    if flight and not has_leader then
      redis.call('SET', LOCK .. flight, holder(job), 'PX', math.ceil(job.timeout * 1000))
    end
  end
  if is_suspect then redis.call('SET', LOCK .. suspect, holder(job), 'EX', LONGEST_JOB) end
  return verdict
end

local function begin(job, message)
  if redis.call('LREM', ARRIVING, 1, message) == 0 then return 'gone' end
  local record = JOB .. job.id
  local known, result, finished, starts, owner =
    unpack(redis.call('HMGET', record, 'v', 'result', 'finished', 'starts', 'owner'))
  local has_claim = job.host and redis.call('ZREM', CLAIMS .. job.host, job.id) == 1
  local verdict, gate
  if finished or (job.is_native and not known) or (owner and is_running(owner .. ' ' .. job.id)) then
    verdict = 'gone'
  elseif result then
    verdict = ending(result)
  else
    starts = tonumber(starts) or 0
    verdict, gate = decide(job, record, starts, has_claim)
    redis.call('HSET', record, 'v', known or 1, 'taken', 1)
    redis.call('EXPIRE', record, JOB_TTL, 'NX')
    if verdict then
      redis.call('HSET', record, 'starts', starts + 1, 'owner', me.worker)
      redis.call('HSET', held, job.id, now .. ' ' .. message)
    else
      park(gate, job, message, has_claim)
    end
  end
  if has_claim and verdict ~= 'turn' then open_gate('host:' .. job.host) end  -- The next may have its place.
  return verdict or 'parked'
end

-- The messages follow in ARGV. Gives the queue's length, and a verdict for each job.
function operations.begin(jobs)
  redis.call('ZADD', WORKERS, now + me.lease, me.worker)  -- Whoever holds a job must be on the list that is swept.
  local verdicts = {}
  for index, job in ipairs(jobs) do
    local is_fine, verdict = pcall(begin, job, ARGV[3 + index])  -- It fails only on a record that is not ours.
    verdicts[index] = is_fine and verdict or 'gone'
  end
  return {redis.call('LLEN', QUEUE), verdicts}
end

local function deliver(job, result)
  local record = JOB .. job.id
  if job.is_native and redis.call('EXISTS', record) == 0 then return end
  redis.call('HSET', record, 'finished', 1)
  if redis.call('HSETNX', record, 'result', job.is_native and result or '') == 0 then return end
  redis.call('EXPIRE', record, me.result_ttl)
  if not job.is_native then  -- Where Celery's own Redis backend looks.
    redis.call('SET', 'celery-task-meta-' .. job.id, result, 'EX', me.result_ttl)
    redis.call('PUBLISH', 'celery-task-meta-' .. job.id, result)
  end
  for _, name in ipairs(redis.call('HKEYS', record)) do
    local inbox, call = string.match(name, '^wake:(%x+):(%x+)$')
    if inbox then
      redis.call('RPUSH', INBOX .. inbox, call .. ':' .. job.id)
      redis.call('EXPIRE', INBOX .. inbox, INBOX_TTL)
    end
  end
end

-- ARGV goes on with the result and any cache entry. Gives 0 if the result must wait for room.
-- Clients are refused at `maxmemory`. Results may go beyond it, or a full Redis could never empty its queue.
function operations.finish(job)
  local used, most = memory()
  for _, key in ipairs(job.dropped) do forget(key) end
  if job.stored then remember(job.stored, 5, used, most) end
  end_turn(job)
  if job.key then unlock(job, 'flight:' .. job.key) end
  unlock(job, 'suspect:' .. me.worker)
  if used > most + math.max(most / 4, 32 * 2 ^ 20) then return 0 end
  pcall(deliver, job, ARGV[4])  -- It fails only on keys that are not ours, and then would for ever.
  redis.call('HDEL', held, job.id)
  return 1
end
