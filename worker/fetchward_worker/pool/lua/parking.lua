-- Where a job waits without holding a thread: at a gate. That is `host:<host>` for a host with no room,
-- `lock:<name>` for a lock that another job has, or `time` for a scheduled job or a retry. When a gate opens, its
-- jobs go to the front of their queues. If nothing opens it, a heartbeat looks again when it is due.

local MOST_WOKEN = 1000  -- In one step, so that Redis stays quick.

-- A place in a line is decided by priority, then by whether the job has started, then by its ticket.
local RANK = 2 ^ 44

local function place(job, ticket)
  return (job.step * 2 + (job.has_started and 0 or 1)) * RANK + (ticket or RANK - 1)
end

local function step_at(score)
  return math.max(0, math.floor(score / RANK / 2))
end

-- A job keeps its ticket, so losing a race for a slot does not send it to the back.
local function ticket_of(job)
  local ticket = tonumber(redis.call('HGET', JOB .. job.id, 'ticket'))
  return ticket and ticket > 0 and ticket < RANK and ticket or nil
end

local function new_ticket(job)
  local ticket = redis.call('INCR', TICKETS)
  redis.call('EXPIRE', TICKETS, JOB_TTL)
  redis.call('HSET', JOB .. job.id, 'ticket', ticket)
  return ticket
end

local function park(job, message, gate, until_time)
  if redis.call('HSETNX', PARKED, job.id, gate .. ' ' .. message) == 0 then return end  -- A second copy.
  if gate == 'time' then
    redis.call('ZADD', SCHEDULED, until_time, job.id)
  else
    redis.call('ZADD', LINE .. gate, place(job, ticket_of(job) or new_ticket(job)), job.id)
    redis.call('ZADD', DUE, 'NX', now, gate)
  end
end

-- Gives the job's message, if it was parked.
local function unpark(id)
  local gate, message = string.match(redis.call('HGET', PARKED, id) or '', '^(%S+) (.*)')
  if gate then
    redis.call('HDEL', PARKED, id)
    redis.call('ZREM', gate == 'time' and SCHEDULED or LINE .. gate, id)
  end
  return message
end

local function wake(id, step)
  local message = unpark(id)
  if message then requeue(message, step) end
end

local function is_locked(name)
  local owner = redis.call('GET', LOCK .. name)
  return owner and is_running(owner)
end

local function first_in_line(gate, count)
  local found, jobs = redis.call('ZRANGE', LINE .. gate, 0, math.min(count, MOST_WOKEN) - 1, 'WITHSCORES'), {}
  for index = 1, #found, 2 do jobs[#jobs + 1] = {id = found[index], step = step_at(found[index + 1])} end
  return jobs
end

-- Claims a slot for as many waiting jobs as a host has room for. Gives them, and when there may be more room.
local function claim_for_line(gate, host)
  local free, delay = room(host)
  local chosen = {}
  for _, job in ipairs(free > 0 and first_in_line(gate, free) or {}) do
    if claims_ahead(job, host, false) >= free then break end
    claim(host, job.step, job.id, 5)
    chosen[#chosen + 1] = job
  end
  return chosen, delay
end

local function open_gate(gate)
  local waiting = redis.call('ZCARD', LINE .. gate)
  local kind, name = string.match(gate, '^(%a+):(.*)')
  local chosen, delay = {}, 0
  if waiting > 0 and kind == 'host' then
    chosen, delay = claim_for_line(gate, name)
  elseif waiting > 0 and not is_locked(name) then
    chosen = first_in_line(gate, waiting)
  end
  for index = #chosen, 1, -1 do wake(chosen[index].id, chosen[index].step) end
  if #chosen < waiting then
    -- A gate that only a job's end can open is opened by that end. The half second is for a job that dies instead.
    redis.call('ZADD', DUE, now + ((delay > 0 or #chosen > 0) and delay or 0.5), gate)
  else
    redis.call('ZREM', DUE, gate)
  end
end

local function open_due_gates()
  for _, gate in ipairs(redis.call('ZRANGE', DUE, '-inf', now, 'BYSCORE', 'LIMIT', 0, 500)) do open_gate(gate) end
  local ids = redis.call('ZRANGE', SCHEDULED, '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_WOKEN)
  for index = #ids, 1, -1 do
    redis.call('ZREM', SCHEDULED, ids[index])
    wake(ids[index])
  end
end

-- Takes a slot, unless the host has no room or others come first.
local function try_slot(job, host, has_claim)
  local first = redis.call('ZRANGE', LINE .. 'host:' .. host, 0, 0, 'WITHSCORES')[2]
  if first and tonumber(first) < place(job, ticket_of(job)) then return false end
  if room(host) - claims_ahead(job, host, has_claim) < 1 then return false end
  take_slot(job, host)
  return true
end

local function free_slot(job)
  if job.slot then
    redis.call('ZREM', SLOTS .. job.slot, holder(job))
    open_gate('host:' .. job.slot)
  end
end

local function unlock(job, name)
  if redis.call('GET', LOCK .. name) == holder(job) then
    redis.call('DEL', LOCK .. name)
    open_gate('lock:' .. name)
  end
end

-- Trades a running job's slot for one at `job.host`. Gives '0' with the slot, or else the seconds until asking again
-- makes sense. A job that waits in its thread stays ahead of the whole line, since it holds more than they do.
function operations.acquire(job)
  job.has_started = true
  redis.call('ZREM', SLOTS .. job.host, holder(job))  -- From the last hop, or from this call if its reply was lost.
  local free, delay = room(job.host)
  local has_slot = false
  if job.can_park then
    has_slot = try_slot(job, job.host, false)
  elseif free > 0 then
    drop_claim(job, job.host)
    take_slot(job, job.host)
    has_slot = true
  else
    claim(job.host, job.step, job.id, 2)
  end
  if job.slot ~= job.host or not has_slot then free_slot(job) end
  return has_slot and '0' or tostring(math.min(1, math.max(delay, 0.03)))
end

-- Gives up a running job's slot, and keeps all jobs off its host for `job.pause` seconds.
function operations.release(job)
  if job.pause > 0 then pause_host(job.slot, job.pause) end
  free_slot(job)
end
