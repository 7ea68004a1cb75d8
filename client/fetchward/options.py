"""A call's options, each declared once. Validation, flags, schemas and the cache key all follow from `Options`.

Clients check a call to fail early, and workers check it again because they trust no message.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self, TypedDict, Unpack, cast, get_args, get_type_hints

from fetchward_policy import MAX_URL, Reason, canonical_host

Format = Literal["markdown", "text", "html"]
MAX_CHARS, MAX_TIMEOUT, MAX_HOSTS, MAX_QUERY = 1_000_000, 120, 1000, 1000
URL_HELP = "The whole URL. With a #fragment, a long page opens at that place."
BULK = 6  # From this priority on, a job gives way to others.


class Stage(Enum):
    FETCH = auto()  # Whether, when and from where the page is fetched.
    CONVERT = auto()  # What its text is. These options are part of the cache key.
    VIEW = auto()  # Which part of the text the call gets.


class Audience(Enum):
    MODEL = auto()  # An argument of the tool too.
    CALLER = auto()
    TOOL = auto()  # Set by a tool or a server on a model's behalf. It has no flag.


@dataclass(frozen=True)
class Kind:
    """The values that an option takes."""

    schema: Mapping[str, Any]  # JSON Schema.
    expected: str  # The same in words.
    accepts: Callable[[Any], object]
    canonical: Callable[[Any], object] = lambda value: value


@dataclass(frozen=True)
class Option:
    stage: Stage
    kind: Kind
    help: str
    default: object = None
    audience: Audience = Audience.CALLER


def _number(low: int, high: int, expected: str, whole: bool = False) -> Kind:
    types: Any = int if whole else int | float
    schema = {"type": "integer" if whole else "number", "minimum": low, "maximum": high}
    return Kind(schema, expected, lambda n: isinstance(n, types) and not isinstance(n, bool) and low <= n <= high)


def _text(most: int) -> Kind:
    return Kind(
        {"type": "string", "maxLength": most},
        f"text of at most {most} characters",
        lambda value: isinstance(value, str) and len(value) <= most,
        lambda value: value.strip() or None,
    )


def _hosts(least: int) -> Kind:
    def accepts(value: object) -> bool:
        is_list = isinstance(value, list | tuple | set | frozenset) and least <= len(value) <= MAX_HOSTS
        return is_list and all(isinstance(host, str) and canonical_host(host) for host in cast(list[object], value))

    return Kind(
        {"type": "array", "items": {"type": "string"}, "minItems": least, "maxItems": MAX_HOSTS},
        f"a list of {least} to {MAX_HOSTS} host names, such as example.com",
        accepts,
        lambda hosts: tuple(sorted({str(canonical_host(host)) for host in hosts})),
    )


_FLAG = Kind({"type": "boolean"}, "true or false", lambda value: isinstance(value, bool))
_FORMAT = Kind({"type": "string", "enum": [*get_args(Format)]}, "markdown, text or html", get_args(Format).__contains__)
_SIZE = _number(1, MAX_CHARS, f"a whole number from 1 to {MAX_CHARS}", whole=True)
_OFFSET = _number(0, 2**53, "a whole number, 0 or more", whole=True)
_SECONDS = _number(1, MAX_TIMEOUT, f"from 1 to {MAX_TIMEOUT} seconds")
_TIME = _number(0, 2**53, "a Unix time in seconds")
_PRIORITY = _number(0, 9, "a whole number from 0 to 9", whole=True)
_VERSION = Kind(
    {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,64}$"},
    "the version that an earlier result gave",
    lambda value: isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", value),
)

FETCH, CONVERT, VIEW = Stage
MODEL, CALLER, TOOL = Audience


class Options(TypedDict, total=False):
    """None always means the default. A model's options are the tool's positional arguments, in this order."""

    raw: Annotated[
        bool, Option(CONVERT, _FLAG, "The whole page, menus and footers too, not just the main content.", False, MODEL)
    ]
    max_chars: Annotated[
        int | None, Option(VIEW, _SIZE, f"The most characters to return, from 1 to {MAX_CHARS}.", None, MODEL)
    ]
    format: Annotated[
        Format,
        Option(CONVERT, _FORMAT, "For HTML: markdown, text without markup, or the html source.", "markdown", MODEL),
    ]
    start: Annotated[
        int | None,
        Option(VIEW, _OFFSET, "Where to read on: a start that a result for the same page gave, or 0.", None, MODEL),
    ]
    timeout: Annotated[
        float | None, Option(FETCH, _SECONDS, f"Seconds to allow, from 1 to {MAX_TIMEOUT}.", None, MODEL)
    ]
    query: Annotated[
        str | None,
        Option(VIEW, _text(MAX_QUERY), "What you want to know, in words that the page is likely to use.", None, MODEL),
    ]
    render: Annotated[
        bool | None,
        Option(CONVERT, _FLAG, "Whether to run the page's scripts. By default, only if it is empty.", None, MODEL),
    ]
    version: Annotated[str | None, Option(VIEW, _VERSION, "With start: the version that the earlier result gave.")]
    links: Annotated[bool, Option(CONVERT, _FLAG, "Keep the targets of links and images.", True)]
    fresh: Annotated[bool, Option(FETCH, _FLAG, "Do not read the cache.", False)]
    deadline: Annotated[float | None, Option(FETCH, _TIME, "Give up at this Unix time, also in the queue.")]
    priority: Annotated[int | None, Option(FETCH, _PRIORITY, f"From 0 (first) to 9. From {BULK} a job is bulk.")]
    allow_hosts: Annotated[
        Collection[str] | None, Option(FETCH, _hosts(1), "An allowlist: only these hosts and their subdomains.")
    ]
    deny_hosts: Annotated[Collection[str] | None, Option(FETCH, _hosts(0), "Never these hosts or their subdomains.")]
    private_hosts: Annotated[
        Collection[str] | None, Option(FETCH, _hosts(0), "Of the operator's allow_exact hosts, only these.")
    ]
    ceiling: Annotated[int | None, Option(VIEW, _SIZE, "A cap on max_chars and on its defaults.", None, TOOL)]
    anchor: Annotated[
        str | None, Option(VIEW, _text(MAX_URL), "A fragment to open at, which no script gets to see.", None, TOOL)
    ]
    include_queue: Annotated[bool, Option(FETCH, _FLAG, "The timeout covers time in the queue too.", False, TOOL)]
    partition: Annotated[
        str | None, Option(CONVERT, _text(64), "Shares the cache only with calls that give the same name.", None, TOOL)
    ]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Options, include_extras=True).items()
}
_DEFAULTS = {name: option.default for name, option in OPTIONS.items()}


@dataclass(frozen=True)
class Request:
    url: str
    options: Options  # All of them, checked and canonical.

    @classmethod
    def checked(cls, url: object, options: Mapping[str, Any]) -> Self:
        """A request from a caller's values."""
        if not isinstance(url, str):
            raise Reason.BAD_OPTION.error(problem="url must be a string")
        values = _DEFAULTS | {name: _checked(name, value) for name, value in options.items()}
        if values["query"] and values["start"]:
            raise Reason.BAD_OPTION.error(problem="query searches the whole page, so give either query or start")
        if len(url) > MAX_URL:
            raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
        return cls(url, cast(Options, values))

    def changed(self, **options: Unpack[Options]) -> Self:
        return replace(self, options=self.options | options)

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that make this request again, as JSON can hold them."""
        return {"url": self.url} | {name: value for name, value in self.options.items() if value != _DEFAULTS[name]}

    @property
    def variant(self) -> tuple[object, ...]:
        """The options that change the text."""
        return tuple(value for name, value in self.options.items() if OPTIONS[name].stage is CONVERT)

    @property
    def is_bulk(self) -> bool:
        return (self.options["priority"] or 0) >= BULK


def _checked(name: str, value: object) -> object:
    if (option := OPTIONS.get(name)) is None:
        names = ", ".join(name for name, option in OPTIONS.items() if option.audience is not TOOL)
        raise Reason.BAD_OPTION.error(problem=f"{name!a:.40} is not an option (those are {names})")
    if value is None:
        return option.default
    if not option.kind.accepts(value):
        raise Reason.BAD_OPTION.error(problem=f"{name} must be {option.kind.expected}")
    return option.kind.canonical(value)


def from_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has one kind of number, so a model may well write 0.0 for an integer."""
    return {name: int(n) if isinstance(n, float) and n.is_integer() else n for name, n in arguments.items()}


def json_schema(names: Iterable[str]) -> dict[str, Any]:
    """The schema of a call with `url` and these options."""
    properties: dict[str, Any] = {"url": {"type": "string", "maxLength": MAX_URL, "description": URL_HELP}}
    for name in names:
        option = OPTIONS[name]
        default = {} if option.default is None else {"default": option.default}
        properties[name] = {**option.kind.schema, **default, "description": option.help}
    return {"type": "object", "properties": properties, "required": ["url"], "additionalProperties": False}


def several(urls: Iterable[str]) -> Iterable[str]:
    """Refuses one string, which is iterable too and would be fetched letter by letter."""
    if isinstance(urls, str):
        raise Reason.BAD_OPTION.error(problem="fetch_many takes several URLs, not one string")
    return urls


def as_bulk(options: Options) -> Options:
    """The options of `fetch_many`."""
    return options if options.get("priority") is not None else options | {"priority": BULK}
