-- What every worker does several times a second: renew its lease, and put back on its way whatever has stuck.

-- Returns a worker's jobs to the queue, but for those in `kept`, and those begun after `until_time`.
local function give_back(worker, kept, until_time)
  local entries = redis.call('HGETALL', HELD .. worker)
  for index = 1, #entries, 2 do
    local begun, message = string.match(entries[index + 1], '^(%S+) (.*)')
    if not kept[entries[index]] and tonumber(begun) <= until_time then
      requeue(message)
      redis.call('HDEL', HELD .. worker, entries[index])
    end
  end
end

local function dismiss(worker)
  give_back(worker, {}, math.huge)
  redis.call('ZREM', WORKERS, worker)
end

local function sweep(running)
  for _, worker in ipairs(redis.call('ZRANGE', WORKERS, '-inf', now, 'BYSCORE')) do dismiss(worker) end
  if redis.call('HLEN', held) > #running then  -- A lost reply has left this worker a job that it knows nothing of.
    local known = {}
    for _, id in ipairs(running) do known[id] = true end
    give_back(me.worker, known, now - 5)
  end
end

-- A live worker whose message is taken from it here is told 'gone', and no harm is done.
function operations.return_arrivals()
  for _ = 1, redis.call('LLEN', ARRIVING) do requeue(redis.call('LPOP', ARRIVING)) end
end

local function publish_settings(is_first, restrictions)
  if is_first or redis.call('HEXISTS', LIMITS, 'timeout') == 0 then
    redis.call('HSET', LIMITS, 'max_queue', me.max_queue, 'result_ttl', me.result_ttl, 'timeout', me.timeout)
  end
  if redis.call('EXPIRE', RESTRICTIONS .. me.worker, 60) == 0 then
    redis.call('SET', RESTRICTIONS .. me.worker, restrictions, 'EX', 60)
  end
end

-- Gives the message and the verdict of each parked job that its client has ended.
local function drop_withdrawn()
  local dropped = {}
  for _, id in ipairs(redis.call('LPOP', WITHDRAWN, 2000) or {}) do
    local message = is_over(id) and unpark(id)
    if message then
      redis.call('DEL', PROGRESS .. id)
      dropped[#dropped + 1] = {message, ending(redis.call('HGET', JOB .. id, 'result'))}
    end
  end
  return dropped
end

-- The payload is the worker's restrictions. Gives how many jobs wait, which of this worker's to cancel, the parked
-- ones that were dropped, and Redis's eviction policy.
function operations.heartbeat(request)
  local used, most, eviction = memory()  -- First: a worker that could store no result must not look alive.
  renew_lease()
  publish_settings(request.is_first, ARGV[FIRST_PAYLOAD])
  local last_pulse = tonumber(redis.call('SET', PULSE, now, 'EX', me.lease, 'GET')) or 0
  if now - last_pulse > me.lease / 2 then redis.call('SET', GRACE, 1, 'EX', 3) end
  if redis.call('EXISTS', GRACE) == 0 then sweep(request.running) end
  if redis.call('SET', SWEPT, 1, 'NX', 'EX', 2) then operations.return_arrivals() end

  local dropped, cancelled = attempt(drop_withdrawn) or {}, {}
  for _, id in ipairs(request.running) do
    if is_over(id) then cancelled[#cancelled + 1] = id end
  end
  open_due_gates()
  trim_cache(used, most)
  local waiting = redis.call('HLEN', PARKED)
  for _, queue in ipairs(QUEUES) do waiting = waiting + redis.call('LLEN', queue) end
  return {waiting, cancelled, dropped, eviction}
end

function operations.retire()
  dismiss(me.worker)
end
