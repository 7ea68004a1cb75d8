# The pool: Redis, workers, the HTTP service and Flower. scripts/compose-up writes passwords to .env and starts it.
# docs/deployment.md lists the other variables that .env may set.
name: fetchward

x-hardened: &hardened
  image: fetchward:local
  pull_policy: never # Only the image built here. A registry's of that name would be a stranger's.
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true, seccomp=./seccomp/container.json]
  restart: unless-stopped
  logging: { driver: local } # It rotates its files.

x-firewalled: &firewalled
  <<: *hardened
  # worker/entrypoint loads the firewall, then drops root and all of these before the command starts.
  user: root
  cap_add: [NET_ADMIN, SETUID, SETGID, SETPCAP]
  # Over a socket file, Redis needs no opening in the firewall, and no address that a restart could change.
  volumes:
    - ${SETTINGS_DIR:-./worker/config}:/etc/fetchward:ro
    - socket:/run/redis:ro
  stop_grace_period: 140s # The longest job, and then time to store its result.

# Each is passed on from .env if it is set. `env_file` would hand every container every password.
x-settings: &settings
  FETCHWARD_CONFIG: /etc/fetchward/fetchward.toml
  FETCHWARD_ALLOW_HTTP:
  FETCHWARD_ALLOWED_PORTS:
  FETCHWARD_ALLOW_IP_LITERALS:
  FETCHWARD_ALLOW_HOSTS:
  FETCHWARD_DENY_HOSTS:
  FETCHWARD_DENY_EXTRA:
  FETCHWARD_ALLOW_EXACT:
  FETCHWARD_MAX_BYTES:
  FETCHWARD_MAX_CHARS:
  FETCHWARD_FOCUS_CHARS:
  FETCHWARD_MAX_REDIRECTS:
  FETCHWARD_TIMEOUT:
  FETCHWARD_CONNECT_TIMEOUT:
  FETCHWARD_RETRIES:
  FETCHWARD_CA_FILE:
  FETCHWARD_USER_AGENT:
  FETCHWARD_DNS_SERVERS:
  FETCHWARD_ROBOTS:
  FETCHWARD_PDF:
  FETCHWARD_OFFICE:
  FETCHWARD_JAVASCRIPT:
  FETCHWARD_BROWSER:
  FETCHWARD_BROWSERS:
  FETCHWARD_GUESS_TYPES:
  FETCHWARD_EXTRACTOR:
  FETCHWARD_CACHE_TTL:
  FETCHWARD_CACHE_BYTES:
  FETCHWARD_HOST_CONCURRENCY:
  FETCHWARD_HOST_RATE:
  FETCHWARD_MAX_QUEUE:
  FETCHWARD_RESULT_TTL:

services:
  worker:
    <<: *firewalled
    build: { context: ., dockerfile: worker/Dockerfile }
    command: [worker, --concurrency, "${CONCURRENCY:-100}"]
    environment:
      <<: *settings
      FETCHWARD_PROXY: # It may hold a password.
      FETCHWARD_REDIS_URL: ${WORKER_REDIS_URL:-unix://worker:${REDIS_WORKER_PASSWORD}@/run/redis/redis.sock}
    networks: [egress]
    depends_on: [redis] # So that Redis stops last.
    scale: ${WORKERS:-2}
    mem_limit: ${WORKER_MEMORY:-4g} # 2 GiB for the worker and its parsers, and 1 GiB for each browser.
    pids_limit: 4096 # A thread for each fetch in flight, 2,000 at most, the parsers, and 128 for each browser.
    healthcheck:
      test: [CMD, entrypoint, status, --local]
      interval: 10s
      timeout: 15s
      start_period: 60s

  serve:
    <<: *firewalled
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *settings
      FETCHWARD_TEAMS:
      FETCHWARD_REDIS_URL: ${SERVE_REDIS_URL:-unix://serve:${REDIS_SERVE_PASSWORD:-}@/run/redis/redis.sock}
      SERVE_KEY:
    networks: [front]
    depends_on: # At its start it compares its settings with the workers', and at its end its calls need them.
      worker: { condition: service_healthy }
    ports: ["127.0.0.1:${SERVE_PORT:-8750}:8750"]
    mem_limit: 1g
    pids_limit: 128
    healthcheck:
      test: [CMD, entrypoint, healthz]
      interval: 10s
      timeout: 15s
      start_period: 60s

  redis:
    <<: *hardened
    command: redis --bind 0.0.0.0 --dir /data --unixsocket /run/redis/redis.sock --unixsocketperm 666
      --maxmemory ${REDIS_MAXMEMORY:-1gb}
    user: redis
    security_opt: [no-new-privileges:true] # It writes files, so it has Docker's own seccomp profile.
    environment:
      REDIS_CLIENT_PASSWORD: ${REDIS_CLIENT_PASSWORD:?run scripts/compose-up}
      REDIS_WORKER_PASSWORD: ${REDIS_WORKER_PASSWORD:?run scripts/compose-up}
      REDIS_FLOWER_PASSWORD: ${REDIS_FLOWER_PASSWORD:?run scripts/compose-up}
      REDIS_PRODUCER_PASSWORD:
      REDIS_SERVE_PASSWORD:
    volumes: [data:/data, socket:/run/redis]
    networks: [control]
    ports: ["127.0.0.1:${REDIS_PORT:-6380}:6379"]
    mem_limit: ${REDIS_MEMORY:-3g} # Results may pass maxmemory by a quarter, and an AOF rewrite may double that.
    pids_limit: 128

  flower:
    <<: *hardened
    command: [flower, --host, 0.0.0.0]
    environment:
      FETCHWARD_REDIS_URL: redis://flower:${REDIS_FLOWER_PASSWORD}@redis:6379/0
      FLOWER_PASSWORD: ${FLOWER_PASSWORD:?run scripts/compose-up}
    networks: [control]
    depends_on: [redis]
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    mem_limit: 512m
    pids_limit: 128

networks:
  egress:
  front: # Docker publishes no port of an `internal` network, so it is the firewall that closes this one.
  control:

volumes:
  data:
  socket:
