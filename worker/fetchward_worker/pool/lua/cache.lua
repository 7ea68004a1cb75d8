-- The cache. An entry is a hash of `fresh` (a time), `provenance`, and the text in numbered chunks.
-- Redis must never evict, or it could drop a job, so the cache keeps its own account and drops its oldest entries.

local CACHE_INDEX = 'fetchward:cache-index'  -- Sorted set: the entries by expiry.
local CACHE_SIZES = 'fetchward:cache-sizes'  -- Hash: each entry's bytes, and `total`.
local ENTRY_OVERHEAD = 600

local function forget(key)
  local size = redis.call('HGET', CACHE_SIZES, key)
  redis.call('UNLINK', CACHE .. key)
  redis.call('ZREM', CACHE_INDEX, key)
  if size then
    redis.call('HDEL', CACHE_SIZES, key)
    redis.call('HINCRBY', CACHE_SIZES, 'total', -size)
  end
end

local function cached_bytes()
  return tonumber(redis.call('HGET', CACHE_SIZES, 'total')) or 0
end

local function shrink_cache(bytes)
  for _ = 1, 20000 do
    local key, expiry = unpack(redis.call('ZRANGE', CACHE_INDEX, 0, 0, 'WITHSCORES'))
    if not key or (tonumber(expiry) > now and cached_bytes() <= bytes) then return end
    forget(key)
  end
end

-- The bytes that Redis has used, and may use.
local function memory()
  local info = redis.call('INFO', 'memory')
  local function field(name) return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0 end
  local most = field('maxmemory')
  return field('used_memory') - field('mem_not_counted_for_evict'), most > 0 and most or math.huge
end

-- The cache gives way to jobs and results: it stays out of the last fifth of Redis's memory.
local function cache_allowance(used, most)
  return math.min(me.cache_bytes, cached_bytes() + most * 0.8 - used)
end

local function is_cached(job)
  local fresh_until = redis.call('HGET', CACHE .. job.key, 'fresh')
  return fresh_until and (job.is_later_window or tonumber(fresh_until) > now)
end

-- ARGV[first] is the provenance, and the chunks follow.
local function remember(job, first, used, most)
  local size, allowance = ENTRY_OVERHEAD, cache_allowance(used, most)
  for index = first, #ARGV do size = size + #ARGV[index] + 40 end
  if size > allowance then return end
  shrink_cache(allowance - size)
  local entry = CACHE .. job.key
  redis.call('HSET', entry, 'fresh', now + job.lifetime, 'provenance', ARGV[first])
  for index = first + 1, #ARGV do redis.call('HSET', entry, index - first - 1, ARGV[index]) end
  redis.call('EXPIRE', entry, me.cache_ttl)
  redis.call('ZADD', CACHE_INDEX, now + me.cache_ttl, job.key)
  redis.call('HSET', CACHE_SIZES, job.key, size)
  redis.call('HINCRBY', CACHE_SIZES, 'total', size)
  for _, key in ipairs({CACHE_INDEX, CACHE_SIZES}) do
    if redis.call('PTTL', key) < me.cache_ttl * 1000 then redis.call('EXPIRE', key, me.cache_ttl) end
  end
end
