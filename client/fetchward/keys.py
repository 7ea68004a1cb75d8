"""The name of every key in Redis. One that ends in `:` or `-` is a prefix. docs/wire.md says how long each lives.

Clients, workers, the workers' Lua script and the rights of Redis's users all take the names from here.
"""

QUEUE = "fetchward"  # List of Celery messages, taken from the right.
# kombu keeps a list for each step of priority. A job's `step` is its list's place here.
QUEUES = (QUEUE, *(f"{QUEUE}\x06\x16{priority}" for priority in (3, 6, 9)))

# Clients write these.
JOB = "fetchward:job:"  # + id: hash of `v`, `deadline`, `result`, and `wake:<inbox>:<call>` for each waiter.
INBOX = "fetchward:inbox:"  # + name: list of `<call>:<job id>`, one for each awaited job that has ended.
WITHDRAWN = "fetchward:withdrawn"  # List of ids that clients have cancelled, for workers to take out of PARKED.

TEAM = "fetchward:team:"  # + name + `:rate`, `:jobs` or `:swept`: what `fetchward serve` counts for a team.

# Clients read or count these.
LIMITS = "fetchward:limits"  # Hash of the workers' `max_queue`, `result_ttl` and `timeout`.
RESTRICTIONS = "fetchward:restrictions:"  # + worker: the JSON of its settings that no call can narrow.
PULSE = "fetchward:pulse"  # Changes while any worker lives.
WORKERS = "fetchward:workers"  # Sorted set: workers, by the time at which their leases end.
ARRIVING = "fetchward:arriving"  # List of messages that a worker has taken, and not yet begun or parked.
HELD = "fetchward:held:"  # + worker: hash, by id, of `<time begun> <message>` for each job that it runs.
PARKED = "fetchward:parked"  # Hash, by id, of `<gate> <message>` for each job that waits outside the queue.

# The rest is for workers alone.
LINE = "fetchward:line:"  # + gate: sorted set of the ids that wait there, in order.
DUE = "fetchward:due"  # Sorted set: gates, by when to look at them again.
TICKETS = "fetchward:tickets"  # Counts the jobs that have waited, to keep them in order.
SCHEDULED = "fetchward:scheduled"  # Sorted set: the parked jobs that wait for a time, by that time.
PROGRESS = "fetchward:progress:"  # + id: hash of the `host` and `state` at which a parked job resumes.
REVOKED = "fetchward:revoked"  # Sorted set: ids that Celery producers have revoked, by when.
LOCK = "fetchward:lock:"  # + name: `<worker> <id>` of the job that has it.

HOST = "fetchward:host:"  # + host: hash of its token bucket, and the end of its pause.
SLOTS = "fetchward:slots:"  # + host: sorted set of `<worker> <id>` for each request in flight, by expiry.
CLAIMS = "fetchward:claims:"  # + host: sorted set of the jobs to which a slot is promised, by expiry.
BULK_CLAIMS = "fetchward:bulk-claims:"  # The same for bulk jobs.

CACHE = "fetchward:cache:"  # + key: hash of a document.
CACHE_INDEX = "fetchward:cache-index"  # Sorted set: the entries, by expiry.
CACHE_SIZES = "fetchward:cache-sizes"  # Hash: each entry's bytes, and `total`.

LAPSED = "fetchward:lapsed:"  # + worker: when it last found that its lease had run out.
GRACE = "fetchward:grace"  # Exists for a while after an outage, when every lease looks expired.
SWEPT = "fetchward:swept"  # Exists for a while after ARRIVING was emptied.

# Where Celery's own Redis backend looks.
CELERY_RESULT = "celery-task-meta-"  # + id: a task's state and result.
CELERY_GROUP = "celery-taskset-meta-"  # + id: a group, and what a chord has gathered.
