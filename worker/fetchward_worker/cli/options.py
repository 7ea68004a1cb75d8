"""Flags that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import click

from fetchward.options import OPTIONS, TOOL, Option, Options, Request
from fetchward_policy import FetchError

Command = TypeVar("Command", bound=Callable[..., object])
_TYPES = {"integer": int, "number": float, "string": str}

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


def option_flags(*names: str) -> Callable[[Command], Command]:
    """A flag for each of these options of a call, or for all. One that is not given is None."""

    def decorate(command: Command) -> Command:
        for name in reversed(names or [name for name, option in OPTIONS.items() if option.audience is not TOOL]):
            command = _flag(name, OPTIONS[name])(command)
        return command

    return decorate


def _flag(name: str, option: Option) -> Callable[[Command], Command]:
    flag, schema = f"--{name.replace('_', '-')}", option.kind.schema
    if schema["type"] == "boolean":
        flag += "" if option.default is False else f"/--no-{name}"
        return click.option(flag, is_flag=True, default=None, help=option.help)
    if schema["type"] == "array":
        help_text = f"{option.help} Commas or repeats."
        return click.option(
            flag, flag.removesuffix("s"), multiple=True, metavar="HOSTS", callback=_hosts, help=help_text
        )
    kind = click.Choice(schema["enum"]) if "enum" in schema else _TYPES[schema["type"]]
    return click.option(flag, type=kind, help=option.help)


def _hosts(_context: click.Context, _parameter: click.Parameter, lists: tuple[str, ...]) -> list[str] | None:
    return [host.strip() for hosts in lists for host in hosts.split(",") if hosts] if lists else None


def checked(options: Mapping[str, object]) -> Options:
    try:
        return Request.checked("", options).options
    except FetchError as error:
        raise click.UsageError(str(error)) from None


def required(redis_url: str | None) -> str:
    if not redis_url:
        raise click.UsageError("this command needs Redis: pass --redis URL, or set FETCHWARD_REDIS_URL")
    return redis_url
