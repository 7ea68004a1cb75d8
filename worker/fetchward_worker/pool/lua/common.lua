-- The script is the names in keys.py, this file, the others in job_store.py's order, and one call of an operation.
-- ARGV is the operation's name, the worker and its settings, the operation's request, and any payloads.

local me, operations = cjson.decode(ARGV[2]), {}
local FIRST_PAYLOAD = 4

-- Redis's clock alone times leases and waits, so workers' clocks need not agree. In milliseconds it survives tostring.
local clock = redis.call('TIME')
local now = (clock[1] * 1000 + math.floor(clock[2] / 1000)) / 1000

local held = HELD .. me.worker
local faults = {}  -- The errors that `attempt` caught, for the worker's log.

-- For work on keys that a client may have spoilt. That would fail for ever, so it must not stop the rest.
local function attempt(work, ...)
  local is_fine, result = pcall(work, ...)
  if is_fine then return result end
  faults[#faults + 1] = type(result) == 'table' and result.err or result
end

local function holder(job)
  return me.worker .. ' ' .. job.id
end

-- A slot or a lock lapses with its job, so a dead worker's come back when its jobs do.
local function is_running(owner)
  local worker, id = string.match(owner, '^(%S+) (.*)')
  return redis.call('HEXISTS', HELD .. worker, id) == 1
end

local function is_bulk(step)
  return step >= BULK_STEP
end

local function step_of(message)
  local is_fine, priority = pcall(function() return tonumber(cjson.decode(message).properties.priority) end)
  if not (is_fine and priority and priority > 0) then return 0 end
  return math.floor(math.min(priority, 9) / 3)
end

-- Puts a message at the front of its queue.
local function requeue(message, step)
  redis.call('RPUSH', QUEUES[(step or step_of(message)) + 1], message)
end

-- The bytes that Redis has used and may use, and what it does when they are equal.
local function memory()
  local info = redis.call('INFO', 'memory')
  local function field(name) return string.match(info, '\n' .. name .. ':(%S+)') end
  local used = (field('used_memory') or 0) - (field('mem_not_counted_for_evict') or 0)
  local most = tonumber(field('maxmemory')) or 0
  return used, most > 0 and most or math.huge, field('maxmemory_policy') or 'noeviction'
end

-- Clients are refused at `maxmemory`. Results may go some way beyond it, or a full Redis could never empty its queue.
local function require_room(used, most)
  if used > most + math.max(most / 4, 32 * 2 ^ 20) then
    error({err = 'OOM results wait for room: raise maxmemory, or lower result_ttl'})
  end
end
