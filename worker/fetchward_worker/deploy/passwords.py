"""The pool's passwords. They come from the environment, which unlike a command line other users cannot read."""

import os

from fetchward_worker.errors import SettingsError

# These are the names of variables.
REDIS_PASSWORDS = {user: f"REDIS_{user.upper()}_PASSWORD" for user in ("client", "worker", "flower")}
PRODUCER_PASSWORD = "REDIS_PRODUCER_PASSWORD"  # noqa: S105
FLOWER_PASSWORD = "FLOWER_PASSWORD"  # noqa: S105
SERVE_KEY = "SERVE_KEY"

FLOWER_USER = "fetchward"
_SHORTEST = 16  # Neither Redis nor Flower slows down guessing.


def password(variable: str, default: str = "") -> str:
    if len(value := os.environ.get(variable) or default) < _SHORTEST:
        raise SettingsError(f"set ${variable} to a random password of at least {_SHORTEST} characters")
    return value


def redis_passwords() -> dict[str, str]:
    """By user. Only stock Celery producers log in as `producer`, so with no password there is no such user."""
    optional = {"producer": PRODUCER_PASSWORD} if os.environ.get(PRODUCER_PASSWORD) else {}
    return {user: password(variable) for user, variable in (REDIS_PASSWORDS | optional).items()}
