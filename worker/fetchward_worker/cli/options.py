"""Flags that several commands share."""

from pathlib import Path
from typing import get_args

import click

from fetchward.options import Format

PORT = click.IntRange(1, 65535)


def _checked_redis_url(_context: click.Context, _parameter: click.Parameter, url: str | None) -> str | None:
    if url:
        from redis import ConnectionPool, RedisError

        try:
            ConnectionPool.from_url(url).make_connection()
        except (ValueError, TypeError, RedisError):  # Its message could quote the password.
            raise click.BadParameter(
                "it must look like redis://USER:PASSWORD@HOST:6379/0, rediss://… or unix://…"
            ) from None
    return url


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Settings in TOML.  [default: $FETCHWARD_CONFIG]",
)
redis_option = click.option(
    "--redis",
    "redis_url",
    envvar="FETCHWARD_REDIS_URL",
    metavar="URL",
    callback=_checked_redis_url,
    help="The pool's Redis.  [default: $FETCHWARD_REDIS_URL]",
)
unused_redis_option = click.option("--redis", hidden=True, expose_value=False)  # So that one alias suits all commands.
concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, 2000),
    default=100,
    show_default=True,
    metavar="N",
    help="Fetches in flight in a worker.",
)
raw_option = click.option("--raw", is_flag=True, help="The whole page instead of its main content.")
format_option = click.option(
    "--format", type=click.Choice(get_args(Format)), default="markdown", show_default=True, help="For HTML pages."
)


def required(redis_url: str | None) -> str:
    if not redis_url:
        raise click.UsageError("this command needs Redis: pass --redis URL, or set FETCHWARD_REDIS_URL")
    return redis_url
