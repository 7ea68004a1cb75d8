-- The cache. The entry `<key>:<version>` is a hash of `document`, `chunks` (a count), and the numbered chunks.
-- The entry `<key>` is a hash of the latest `version`, and `fresh` (a time).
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
  for _, key in ipairs(job.keys) do
    local version, fresh_until = unpack(redis.call('HMGET', CACHE .. key, 'version', 'fresh'))
    local is_usable = job.version or (version and (job.is_later_window or tonumber(fresh_until) > now))
    if is_usable and redis.call('EXISTS', CACHE .. key .. ':' .. (job.version or version)) == 1 then return true end
  end
end

local function keep(name)
  redis.call('EXPIRE', CACHE .. name, me.cache_ttl)
  redis.call('ZADD', CACHE_INDEX, now + me.cache_ttl, name)
  for _, key in ipairs({CACHE_INDEX, CACHE_SIZES}) do
    if redis.call('PTTL', key) < me.cache_ttl * 1000 then redis.call('EXPIRE', key, me.cache_ttl) end
  end
end

local function account(name, size)
  redis.call('HSET', CACHE_SIZES, name, size)
  redis.call('HINCRBY', CACHE_SIZES, 'total', size)
  keep(name)
end

-- ARGV[first] is the document, and the chunks follow.
local function remember(stored, first, used, most)
  local name = stored.key .. ':' .. stored.version
  forget(name)
  local size, allowance = ENTRY_OVERHEAD, cache_allowance(used, most) - ENTRY_OVERHEAD
  for index = first, #ARGV do size = size + #ARGV[index] + 40 end
  if size > allowance then return end
  shrink_cache(allowance - size)
  redis.call('HSET', CACHE .. name, 'document', ARGV[first], 'chunks', #ARGV - first)
  for index = first + 1, #ARGV do redis.call('HSET', CACHE .. name, index - first - 1, ARGV[index]) end
  account(name, size)
  if stored.fresh_for then
    redis.call('HSET', CACHE .. stored.key, 'version', stored.version, 'fresh', now + stored.fresh_for)
    account(stored.key, ENTRY_OVERHEAD)
  end
end

function operations.cached(wanted)
  local latest, fresh_until = unpack(redis.call('HMGET', CACHE .. wanted.key, 'version', 'fresh'))
  local name = wanted.key .. ':' .. (wanted.version or latest or '')
  local document, chunks = unpack(redis.call('HMGET', CACHE .. name, 'document', 'chunks'))
  if not document then return {} end
  keep(name)
  local found = {not wanted.version and tonumber(fresh_until) > now and 1 or 0, document}
  for index = wanted.first, wanted.last < 0 and chunks - 1 or math.min(wanted.last, chunks - 1) do
    found[#found + 1] = redis.call('HGET', CACHE .. name, index)
  end
  return found
end
