-- The cache. The entry `<key>:<version>` is a hash of `document`, `chunks` (a count), and the numbered chunks.
-- The entry `<key>` is a hash of the latest `version`, and `fresh` (a time).
-- Redis must never evict, or it could drop a job, so the cache keeps its own account and drops its oldest entries.

local ENTRY_OVERHEAD, FIELD_OVERHEAD = 900, 64  -- Bytes. An entry's name stands in three places.

-- Redis's allocator has four sizes between one power of two and the next.
local function allocated(bytes)
  local _, exponent = math.frexp(bytes + 16)
  local grain = 2 ^ (exponent - 3)
  return math.ceil((bytes + 16) / grain) * grain
end

local function forget(name)
  local size = redis.call('HGET', CACHE_SIZES, name)
  redis.call('UNLINK', CACHE .. name)
  redis.call('ZREM', CACHE_INDEX, name)
  if size then
    redis.call('HDEL', CACHE_SIZES, name)
    redis.call('HINCRBY', CACHE_SIZES, 'total', -size)
  end
end

local function cached_bytes()
  return tonumber(redis.call('HGET', CACHE_SIZES, 'total')) or 0
end

local function shrink_cache(bytes)
  for _ = 1, 20000 do
    local name, expiry = unpack(redis.call('ZRANGE', CACHE_INDEX, 0, 0, 'WITHSCORES'))
    if not name or (tonumber(expiry) > now and cached_bytes() <= bytes) then return end
    forget(name)
  end
end

-- The cache gives way to jobs and results: it stays out of the last fifth of Redis's memory.
local function cache_allowance(used, most)
  return math.min(me.cache_bytes, cached_bytes() + most * 0.8 - used)
end

local function trim_cache(used, most)
  if cached_bytes() > 0 then shrink_cache(cache_allowance(used, most)) end
end

-- Gives those of a job's keys that have a document, and whether one should answer it without a request.
local function probe_cache(job)
  local found, is_hit = {}, false
  for _, key in ipairs(job.reads_cache and job.cache_keys or {}) do
    local latest, fresh_until = unpack(redis.call('HMGET', CACHE .. key, 'version', 'fresh'))
    local version = job.version or latest
    if version and redis.call('EXISTS', CACHE .. key .. ':' .. version) == 1 then
      found[#found + 1] = key
      is_hit = is_hit or job.version or job.is_later_window or tonumber(fresh_until) > now
    end
  end
  return found, is_hit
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
  local size, allowance = ENTRY_OVERHEAD, cache_allowance(used, most) - ENTRY_OVERHEAD
  for index = first, #ARGV do size = size + allocated(#ARGV[index]) + FIELD_OVERHEAD end
  forget(name)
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

local function update_cache(job, first, used, most)
  for _, key in ipairs(job.dropped) do forget(key) end
  if job.stored then remember(job.stored, first, used, most) end
end

-- Gives nothing, or whether the document is fresh, the document, and its chunks from `first` to `last`.
function operations.read_cache(wanted)
  local latest, fresh_until = unpack(redis.call('HMGET', CACHE .. wanted.key, 'version', 'fresh'))
  local name = wanted.key .. ':' .. (wanted.version or latest or '')
  local document, chunks = unpack(redis.call('HMGET', CACHE .. name, 'document', 'chunks'))
  if not document then return {} end
  keep(name)
  local found = {not wanted.version and tonumber(fresh_until) > now and 1 or 0, document}
  for index = wanted.first, math.min(wanted.last or math.huge, chunks - 1) do
    found[#found + 1] = redis.call('HGET', CACHE .. name, index)
  end
  return found
end
