"""Bytes to text. Once `preload` has run for a reader, it opens no file and no socket, so it can run confined.

A reader is a module that a row of `FORMATS` names. It has `read(body, source) -> Extraction`, and `preload()` if it
would otherwise load something on first use.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from fetchward_policy import Reason, format_of_type, media_type
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract import error_body
from fetchward_worker.extract.decoding import load_codecs
from fetchward_worker.extract.unpacking import unpacked

__all__ = ["Extraction", "convert", "extract", "preload"]


def convert(body: bytes, source: Source) -> Extraction:
    if source.is_error:
        return error_body.read(body, source)
    body, source = unpacked(body, source)
    found: Extraction = _reader(source.reader).read(body, source)
    return replace(found, cut=True) if source.cut else found


def extract(body: bytes, content_type: str, url: str, **options: Any) -> Extraction:
    """`convert` by the declared type, for training and benchmarks. `options` are the further fields of `Source`."""
    if (media := format_of_type(content_type)) is None:
        raise Reason.TYPE.error(type=media_type(content_type) or "of an unknown type")
    return convert(body, Source(media, content_type, url, **options))


def preload(*readers: str) -> None:
    load_codecs()
    for name in ("robots", *readers):
        getattr(_reader(name), "preload", lambda: None)()


def _reader(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
