"""The pool's passwords. They come from the environment, which unlike a command line other users cannot read."""

import os

from fetchward_worker.errors import SettingsError

# These are the names of variables.
REDIS_PASSWORDS = {user: f"REDIS_{user.upper()}_PASSWORD" for user in ("client", "worker", "flower")}
OPTIONAL_REDIS_PASSWORDS = {user: f"REDIS_{user.upper()}_PASSWORD" for user in ("producer", "serve")}
FLOWER_PASSWORD = "FLOWER_PASSWORD"  # noqa: S105
SERVE_KEY = "SERVE_KEY"

FLOWER_USER = "fetchward"
_SHORTEST = 16  # Neither Redis nor Flower slows down guessing.


def password(variable: str, default: str = "") -> str:
    if len(value := os.environ.get(variable) or default) < _SHORTEST:
        raise SettingsError(f"set ${variable} to a random password of at least {_SHORTEST} characters")
    return value


def redis_passwords() -> dict[str, str]:
    """By user. A pool need not have Celery producers or the HTTP service, and then has no such user."""
    optional = {user: variable for user, variable in OPTIONAL_REDIS_PASSWORDS.items() if os.environ.get(variable)}
    return {user: password(variable) for user, variable in (REDIS_PASSWORDS | optional).items()}
