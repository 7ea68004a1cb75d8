# The pool: Redis, workers and Flower. Start it with scripts/compose-up, which writes the passwords to .env.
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

services:
  worker:
    <<: *hardened
    build: { context: ., dockerfile: worker/Dockerfile }
    command: [worker, --concurrency, "${CONCURRENCY:-100}"]
    # worker/entrypoint loads the firewall, then drops root and all of these before the worker starts.
    user: root
    cap_add: [NET_ADMIN, SETUID, SETGID, SETPCAP]
    environment:
      FETCHWARD_CONFIG: /etc/fetchward/fetchward.toml
      # Over a socket file, Redis needs no opening in the firewall, and no address that a restart could change.
      FETCHWARD_REDIS_URL: ${WORKER_REDIS_URL:-unix://worker:${REDIS_WORKER_PASSWORD}@/run/redis/redis.sock}
    volumes:
      - ${SETTINGS_DIR:-./worker/config}:/etc/fetchward:ro
      - socket:/run/redis:ro
    networks: [egress]
    depends_on: [redis] # So that Redis stops last.
    scale: ${WORKERS:-2}
    mem_limit: ${WORKER_MEMORY:-2g}
    pids_limit: 4096 # A thread for each fetch in flight, 2,000 at most, and the parsers.
    stop_grace_period: 140s # The longest job, and then time to store its result.
    healthcheck:
      test: [CMD, entrypoint, status, --local]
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
      REDIS_PRODUCER_PASSWORD:
      REDIS_WORKER_PASSWORD: ${REDIS_WORKER_PASSWORD:?run scripts/compose-up}
      REDIS_FLOWER_PASSWORD: ${REDIS_FLOWER_PASSWORD:?run scripts/compose-up}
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
  control:

volumes:
  data:
  socket:
