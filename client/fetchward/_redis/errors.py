"""What an error of Redis's means, for clients and workers alike."""

import re

from redis import exceptions

from fetchward_policy import FetchError, Reason

# redis-py has no class for some of these, and none for any that aborts a transaction.
_DEMOTED = re.compile(r"\b(READONLY|MASTERDOWN|UNBLOCKED) ")
_UNWELL = re.compile(r"\b(NOREPLICAS|MISCONF|BUSY) ")


def is_failover(error: exceptions.RedisError) -> bool:
    """Whether the server has been demoted, or is silent. Open connections would stay with it, so close them."""
    signs = exceptions.ReadOnlyError | exceptions.MasterDownError | exceptions.TimeoutError
    return isinstance(error, signs) or bool(_DEMOTED.search(cause(error)))


def is_passing(error: exceptions.RedisError) -> bool:
    """Whether a restart, a failover or a network fault explains an error, so that waiting may mend it."""
    if isinstance(error, exceptions.AuthenticationError):
        return False
    return isinstance(error, exceptions.ConnectionError) or is_failover(error) or bool(_UNWELL.search(cause(error)))


def specific(error: exceptions.RedisError) -> exceptions.RedisError:
    """Redis may fill up between a transaction's commands and its EXEC."""
    is_full = isinstance(error, exceptions.ExecAbortError) and "OOM " in str(error)
    return exceptions.OutOfMemoryError(str(error)) if is_full else error


def cause(error: exceptions.RedisError) -> str:
    """Redis's own words, without the quoted command, which may hold a URL or a page."""
    return str(error).rpartition(" of pipeline caused error: ")[2].partition(", with args beginning with")[0]


def translate(error: exceptions.RedisError) -> FetchError:
    if isinstance(error, exceptions.OutOfMemoryError):
        return Reason.OVERLOADED.error()
    return (Reason.NO_REDIS if is_passing(error) else Reason.REDIS_REFUSED).error({"cause": cause(error)})
