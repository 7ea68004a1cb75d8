"""The operator's settings: one TOML file, and a `FETCHWARD_<KEY>` variable for each key."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Any, TypeVar

import ada_url
import msgspec
from msgspec import Meta

from fetchward import __version__, wire
from fetchward.options import MAX_CHARS, MAX_TIMEOUT
from fetchward_policy import FORMATS, Address, Exemption, Policy, canonical_host
from fetchward_worker.conversion import Extractor
from fetchward_worker.errors import SettingsError
from fetchward_worker.extras import is_installed, missing_extra

T = TypeVar("T")
Port = Annotated[int, Meta(ge=1, le=65535)]
Count = Annotated[int, Meta(ge=1, le=2**40)]
_YEAR = 365 * 24 * 3600
_PREFIX = "FETCHWARD_"
_NOT_KEYS = {"config", "redis_url"}


class AllowExact(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    host: str
    address: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    ports: Annotated[tuple[Port, ...], Meta(min_length=1)] | None = None
    http: bool = False


class Team(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A caller of `fetchward serve`."""

    name: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.-]{1,64}\Z")]
    key_sha256: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")]
    allow_hosts: tuple[str, ...] = ()
    deny_hosts: tuple[str, ...] = ()
    private_hosts: tuple[str, ...] = ()
    rate: Annotated[float, Meta(ge=0.001, le=1e9)] | None = None
    concurrency: Count | None = None
    max_chars: Annotated[int, Meta(ge=1, le=MAX_CHARS)] | None = None


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    allow_http: bool = False
    allowed_ports: tuple[Port, ...] = (80, 443)
    allow_ip_literals: bool = False
    allow_hosts: tuple[str, ...] = ()
    deny_hosts: tuple[str, ...] = ()
    deny_extra: tuple[str, ...] = ()
    allow_exact: tuple[AllowExact, ...] = ()

    max_bytes: Annotated[int, Meta(ge=1, le=2**28)] = 8 * 2**20
    max_chars: Annotated[int, Meta(ge=1, le=MAX_CHARS)] = 40_000
    focus_chars: Annotated[int, Meta(ge=1, le=MAX_CHARS)] = 6000
    max_redirects: Annotated[int, Meta(ge=0, le=100)] = 10
    timeout: Annotated[float, Meta(ge=1, le=MAX_TIMEOUT)] = 30.0
    connect_timeout: Annotated[float, Meta(ge=0.01, le=MAX_TIMEOUT)] = 10.0
    retries: Annotated[int, Meta(ge=0, le=100)] = 2

    ca_file: str | None = None
    user_agent: Annotated[str, Meta(pattern=r"\A[!-~][ -~]*\Z")] = f"fetchward/{__version__}"
    proxy: str | None = None
    dns_servers: tuple[str, ...] = ()
    robots: bool = False

    # For these three, None means wherever what they need is installed.
    pdf: bool | None = None
    office: bool | None = None
    javascript: bool | None = None
    browser: Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")] = "chromium-headless-shell"
    browsers: Annotated[int, Meta(ge=1, le=256)] = 2
    guess_types: bool = True
    extractor: Extractor = "auto"

    cache_ttl: Annotated[int, Meta(ge=0, le=_YEAR)] = 900
    cache_bytes: Annotated[int, Meta(ge=0, le=2**40)] = 256 * 2**20
    host_concurrency: Count = 8
    host_rate: Annotated[float, Meta(ge=0.001, le=1e9)] = 10.0
    max_queue: Count = wire.MAX_QUEUE
    result_ttl: Annotated[int, Meta(ge=1, le=_YEAR)] = wire.RESULT_TTL

    teams: tuple[Team, ...] = ()

    def reads(self, extra: str) -> bool:
        """Whether the formats of an extra are read."""
        return getattr(self, extra) is not False and is_installed(extra)

    def policy(self) -> Policy:
        def host(key: str, text: str) -> str:
            return _read(key, text, canonical_host, "a host name, such as example.com, which covers its subdomains")

        return Policy(
            allow_http=self.allow_http,
            allowed_ports=frozenset(self.allowed_ports),
            allow_ip_literals=self.allow_ip_literals,
            allow_hosts=frozenset(host("allow_hosts", text) for text in self.allow_hosts),
            deny_hosts=frozenset(host("deny_hosts", text) for text in self.deny_hosts),
            deny_extra=tuple(
                _read("deny_extra", text, ip_network, "a range, such as 8.8.8.0/24") for text in self.deny_extra
            ),
            allow_exact=tuple(
                Exemption(
                    _read("allow_exact.host", entry.host, canonical_host, "one host name"),
                    _read("allow_exact.address", address, _address, "an IP address"),
                    frozenset(entry.ports or self.allowed_ports),
                    entry.http,
                )
                for entry in self.allow_exact
                for address in ([entry.address] if isinstance(entry.address, str) else entry.address)
            ),
        )


def load(config: str | os.PathLike[str] | None = None, environ: Mapping[str, str] = os.environ) -> Settings:
    """Reads the file that `config` or $FETCHWARD_CONFIG names, if any, and lays the environment over it."""
    values = given(config, environ)
    try:
        settings = msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise SettingsError(f"bad setting: {str(error).replace('`$.', '`')}") from None
    settings.policy()
    _check_network(settings)
    _check_extras(settings)
    return settings


def given(config: str | os.PathLike[str] | None = None, environ: Mapping[str, str] = os.environ) -> dict[str, Any]:
    """The keys that the operator has set, with their values unchecked."""
    path = config or environ.get(f"{_PREFIX}CONFIG")
    values = _from_file(Path(path)) if path else {}
    for name, text in environ.items():
        key = name.removeprefix(_PREFIX).lower()
        if name.startswith(_PREFIX) and text and key not in _NOT_KEYS:
            values[key] = _from_text(_known(key, f"${name}"), text)
    return values


def endpoint(server: str) -> tuple[Address, int]:
    """The address and port of a DNS server that is written as `address`, `address:port` or `[address]:port`."""
    found = re.fullmatch(r"\[(.+)\](?::(\d+))?|([^:]+):(\d+)|(.+)", server)
    parts = [part for part in found.groups() if part] if found else [""]
    return _address(parts[0]), msgspec.convert([*parts, 53][1], Port, strict=False)


def _from_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"the settings file {path} is not TOML in UTF-8: {error}") from None
    if isinstance(values.get("ca_file"), str):
        values["ca_file"] = str(path.parent.absolute() / values["ca_file"])
    return {_known(key, str(path)): value for key, value in values.items()}


def _known(key: str, origin: str) -> str:
    if key in Settings.__struct_fields__:
        return key
    hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(key, Settings.__struct_fields__, 1))
    raise SettingsError(f"unknown setting {key!r} in {origin}.{hint}")


def _from_text(key: str, text: str) -> object:
    """A variable's value. A list is written as in JSON, or as words between commas."""
    value: object = text
    try:
        if isinstance(getattr(Settings(), key), tuple):
            value = (
                json.loads(text)
                if re.fullmatch(r'(?s)\s*\[\s*(["{\[].*|[\d\s,]*)\]\s*', text)
                else [word.strip() for word in text.split(",")]
            )
        return msgspec.convert(value, Settings.__annotations__[key], strict=False)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"bad setting `{key}` in ${_PREFIX}{key.upper()}: {error}") from None


def _check_network(settings: Settings) -> None:
    for server in settings.dns_servers:
        _read("dns_servers", server, endpoint, "an IP address, with or without a port")
    if settings.proxy is not None and not (
        re.fullmatch(r"https?://[!-~]{1,2000}", settings.proxy) and ada_url.check_url(settings.proxy)
    ):
        raise SettingsError("bad setting `proxy`: it must be a URL such as http://proxy.example:3128")
    if settings.ca_file is not None:
        _read("ca_file", settings.ca_file, _has_certificate, "a readable PEM file with a certificate in it")


def _check_extras(settings: Settings) -> None:
    for extra in filter(None, (row.extra for row in FORMATS)):
        if getattr(settings, extra) and not is_installed(extra):
            raise SettingsError(f"the setting `{extra}` is on, but {missing_extra(extra)}")


def _read(key: str, text: str, parse: Callable[[str], T | None], expected: str) -> T:
    with suppress(ValueError, OSError):
        if (value := parse(text)) is not None:
            return value
    raise SettingsError(f"bad setting `{key}`: {text!r} is not {expected}")


def _address(text: str) -> Address:
    return ip_address(text.replace("%", "!"))  # A zone could hold any text, and nothing here can use one.


def _has_certificate(path: str) -> bool | None:
    import ssl  # Slow to import.

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(path)
    return context.cert_store_stats()["x509"] > 0 or None
