"""The few DevTools messages that the worker reads. The browser may be exploited, so each is decoded by these types."""

from typing import Annotated, Generic, TypeVar

import msgspec
from msgspec import Meta, Raw

from fetchward_worker.browser.process import BrowserError

T = TypeVar("T")
Id = Annotated[str, Meta(max_length=100)]


class _Struct(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Message(_Struct, frozen=True):
    """A reply if it has an `id`, and otherwise an event."""

    id: int | None = None
    result: Raw = Raw()  # Empty if the command failed.
    method: str = ""
    params: Raw = Raw()


class BodyPart(_Struct, frozen=True):
    data: bytes | None = msgspec.field(default=None, name="bytes")  # None for a file or a stream.


class PageRequest(_Struct, frozen=True):
    url: str
    method: str = "GET"
    headers: dict[str, str] = {}
    url_fragment: Annotated[str, Meta(pattern=r"\A(?:#|\Z)")] = ""
    has_post_data: bool = False
    post_data_entries: list[BodyPart] = []


class RequestPaused(_Struct, frozen=True):
    request_id: Id
    request: PageRequest
    frame_id: Id = ""
    resource_type: Id = ""


class DialogOpening(_Struct, frozen=True):
    type: Id


class Frame(_Struct, frozen=True):
    frame_id: Id


class Target(_Struct, frozen=True):
    target_id: Id


class Session(_Struct, frozen=True):
    session_id: Id


class World(_Struct, frozen=True):
    execution_context_id: Annotated[int, Meta(ge=0, lt=2**31)]


class _Value(_Struct, Generic[T], frozen=True):
    value: T | None = None  # None if the script threw.


class Evaluated(_Struct, Generic[T], frozen=True):
    result: _Value[T]


def decode(data: bytes | bytearray | Raw, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError):
        raise BrowserError("sent a malformed message") from None
