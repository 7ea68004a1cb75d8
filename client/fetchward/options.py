"""One call's URL and options. Clients check them to fail early, and workers again because they trust no message."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict, get_args

from fetchward_policy import MAX_URL, Reason, canonical_host

Format = Literal["markdown", "text", "html"]
MAX_CHARS, MAX_TIMEOUT, MAX_HOSTS = 1_000_000, 120, 1000


class Options(TypedDict, total=False):
    raw: bool
    max_chars: int | None
    format: Format
    start: int
    timeout: float | None
    deadline: float | None
    allow_hosts: Collection[str] | None
    fresh: bool


def _number(low: float, high: float, whole: bool = False) -> Callable[[Any], bool]:
    kinds: Any = int if whole else int | float
    return lambda value: isinstance(value, kinds) and not isinstance(value, bool) and low <= value <= high


def _hosts(value: object) -> bool:
    if not isinstance(value, list | tuple | set | frozenset) or not 0 < len(value) <= MAX_HOSTS:
        return False
    return all(isinstance(host, str) and canonical_host(host) for host in value)


# Each option's test, and what the caller is told that it must be.
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "raw": (lambda value: isinstance(value, bool), "true or false"),
    "max_chars": (_number(1, MAX_CHARS, whole=True), f"a whole number from 1 to {MAX_CHARS}"),
    "format": (lambda value: value in get_args(Format), "markdown, text or html"),
    "start": (_number(0, 2**53, whole=True), "a whole number, 0 or more"),
    "timeout": (_number(1, MAX_TIMEOUT), f"from 1 to {MAX_TIMEOUT} seconds"),
    "deadline": (_number(0, 2**53), "a Unix time in seconds"),
    "allow_hosts": (_hosts, f"a list of 1 to {MAX_HOSTS} host names, such as example.com"),
    "fresh": (lambda value: isinstance(value, bool), "true or false"),
}


@dataclass(frozen=True)
class Request:
    url: str
    raw: bool = False
    max_chars: int | None = None  # None: the operator's setting.
    format: Format = "markdown"
    start: int = 0
    timeout: float | None = None  # None: the operator's setting.
    deadline: float | None = None
    allow_hosts: frozenset[str] = frozenset()  # Canonical. Empty: the call does not narrow.
    fresh: bool = False

    @classmethod
    def checked(cls, url: object, options: Mapping[str, Any]) -> Self:
        """A request from a caller's values. An option that is None keeps its default."""
        if not isinstance(url, str):
            raise Reason.BAD_OPTION.error(problem="url must be a string")
        for name, value in options.items():
            if name not in _RULES:
                raise Reason.BAD_OPTION.error(problem=f"{name!a:.40} is not an option (those are {', '.join(_RULES)})")
            is_valid, expected = _RULES[name]
            if value is not None and not is_valid(value):
                raise Reason.BAD_OPTION.error(problem=f"{name} must be {expected}")
        if len(url) > MAX_URL:
            raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
        given = {name: value for name, value in options.items() if value is not None}
        given["allow_hosts"] = frozenset(map(canonical_host, given.get("allow_hosts", ())))
        return cls(url, **given)

    def arguments(self) -> dict[str, object]:
        """The keyword arguments that make this request again, as JSON can hold them."""
        values = vars(self) | {"allow_hosts": sorted(self.allow_hosts) or None}
        return {name: value for name, value in values.items() if value is not None}


def several(urls: Iterable[str]) -> Iterable[str]:
    """Refuses one string, which is iterable too and would be fetched letter by letter."""
    if isinstance(urls, str):
        raise Reason.BAD_OPTION.error(problem="fetch_many takes several URLs, not one string")
    return urls
