-- Admits one job of a team, or says which of its limits stands in the way. All replicas share Redis's clock.
-- Gives nothing, or {"rate", seconds to wait}, or {"concurrency"}. A refused call uses up nothing.
local rate_key, places_key, swept_key = KEYS[1], KEYS[2], KEYS[3]
local job_id, job_prefix = ARGV[1], ARGV[2]
local interval, concurrency = tonumber(ARGV[3]), tonumber(ARGV[4]) -- 0 is no limit.
local job_ttl, queueing_seconds = ARGV[5], tonumber(ARGV[6])

local SWEPT_PER_MILLISECOND = 20 -- Sweeps of many places are spaced so, which keeps them to a small share of Redis.
local ALWAYS_SWEPT = 100

local time = redis.call("TIME")
local now = time[1] + time[2] / 1e6

-- A place is taken just before its job is queued, so at first a missing record does not mean that the job is over.
-- `taken_at` becomes 0 once a submitted job is in the queue.
local function has_ended(id, taken_at)
  if redis.call("EXISTS", job_prefix .. id) == 0 then
    return now > taken_at + queueing_seconds
  end
  return redis.call("HEXISTS", job_prefix .. id, "result") == 1
end

-- Nobody need report a job's end, so neither an unread result nor a dead replica keeps a place.
local function sweep()
  if concurrency > ALWAYS_SWEPT then
    local pause = math.min(math.ceil(concurrency / SWEPT_PER_MILLISECOND), 1000)
    if not redis.call("SET", swept_key, "", "NX", "PX", pause) then return end
  end
  local places = redis.call("ZRANGE", places_key, 0, -1, "WITHSCORES")
  for i = 1, #places, 2 do
    if has_ended(places[i], tonumber(places[i + 1])) then redis.call("ZREM", places_key, places[i]) end
  end
end

local function is_full()
  return redis.call("ZCARD", places_key) >= concurrency
end

redis.call("ZREM", places_key, job_id) -- If a reply was lost, the job must not stand in its own way.

-- `due` is when the team's calls so far would have ended at an even rate. One second's worth may come at once.
local due = now
if interval > 0 then
  due = math.max(tonumber(redis.call("GET", rate_key)) or now, now)
  local early = due - now - math.max(0, 1 - interval)
  if early > 1e-5 then return { "rate", tostring(early) } end
end

if concurrency > 0 then
  if is_full() then sweep() end
  if is_full() then return { "concurrency" } end
  redis.call("ZADD", places_key, now, job_id)
  redis.call("EXPIRE", places_key, job_ttl)
end
if interval > 0 then
  due = due + interval
  redis.call("SET", rate_key, string.format("%.6f", due), "PX", math.ceil((due - now) * 1000) + 1)
end
return {}
