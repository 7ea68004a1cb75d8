-- What every worker does several times a second: renew its lease, and put back on its way whatever has stuck.

local GRACE = 'fetchward:grace'  -- Exists for a while after an outage, when every lease looks expired.
local SWEPT = 'fetchward:swept'  -- Exists for a while after ARRIVING was emptied.

local function move_all(source, from, to)
  while redis.call('LMOVE', source, QUEUE, from, to) do end
end

-- Returns a worker's jobs to the queue, but for those in `kept`, and those begun after `until_time`.
local function give_back(worker, kept, until_time)
  local entries = redis.call('HGETALL', HELD .. worker)
  for index = 1, #entries, 2 do
    local begun, message = string.match(entries[index + 1], '^(%S+) (.*)')
    if not kept[entries[index]] and tonumber(begun) <= until_time then
      redis.call('RPUSH', QUEUE, message)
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
  move_all(ARRIVING, 'LEFT', 'RIGHT')
end

-- Gives how many jobs wait, which of this worker's to cancel, and the parked ones that their clients have ended.
function operations.tick(request)
  redis.call('ZADD', WORKERS, now + me.lease, me.worker)
  if request.is_first or redis.call('EXISTS', LIMITS) == 0 then
    redis.call('HSET', LIMITS, 'max_queue', me.max_queue, 'result_ttl', me.result_ttl)
  end
  local last_pulse = tonumber(redis.call('SET', PULSE, now, 'EX', me.lease, 'GET')) or 0
  if now - last_pulse > me.lease / 2 then redis.call('SET', GRACE, 1, 'EX', 3) end
  if redis.call('EXISTS', GRACE) == 0 then sweep(request.running) end
  if redis.call('SET', SWEPT, 1, 'NX', 'EX', 2) then operations.return_arrivals() end

  local withdrawn, cancelled = {}, {}
  for _, id in ipairs(redis.call('LPOP', WITHDRAWN, 2000) or {}) do
    local message = unpark(id)
    if message then withdrawn[#withdrawn + 1] = {message, ending(redis.call('HGET', JOB .. id, 'result'))} end
  end
  for _, id in ipairs(request.running) do
    local is_over = redis.call('EXISTS', JOB .. id) == 0 or redis.pcall('HEXISTS', JOB .. id, 'result') == 1
    if is_over then cancelled[#cancelled + 1] = id end
  end
  for _, gate in ipairs(redis.call('ZRANGE', DUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, 500)) do open_gate(gate) end
  for _, priority in ipairs({3, 6, 9}) do  -- kombu keeps these in lists of their own. Here all jobs are equal.
    move_all(QUEUE .. '\006\022' .. priority, 'RIGHT', 'LEFT')
  end
  if cached_bytes() > 0 then shrink_cache(cache_allowance(memory())) end
  return {redis.call('LLEN', QUEUE) + redis.call('HLEN', PARKED), cancelled, withdrawn}
end

function operations.retire()
  dismiss(me.worker)
end
