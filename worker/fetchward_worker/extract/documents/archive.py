"""The ZIP archive that every Office and EPUB file is, read within a limit."""

import io
import posixpath
import zipfile
import zlib
from urllib.parse import unquote

from lxml import etree

from fetchward_policy import Reason
from fetchward_worker.extract.html.tree import Element

MAX_UNPACKED = 32 * 2**20  # Of the parts that hold text. Pictures are never unpacked.
DAMAGED = "[Part of this document is damaged or cannot be read, so text may be missing.]"

_MAX_PARTS = 20_000
_ENCRYPTED = 1  # A flag of an entry.
_OLE = b"\xd0\xcf\x11\xe0"  # Office puts a locked file into this older kind of container.
# zipfile raises all of these for a damaged archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


class Archive:
    def __init__(self, body: bytes) -> None:
        if body.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in body:
            raise Reason.DOCUMENT_LOCKED.error()
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(body))
        except _DAMAGE as error:
            raise Reason.DOCUMENT_BROKEN.error() from error
        entries = self._zip.infolist()
        if len(entries) > _MAX_PARTS:
            raise Reason.UNPACKS_TOO_LARGE.error()
        if any(entry.flag_bits & _ENCRYPTED for entry in entries):
            raise Reason.DOCUMENT_LOCKED.error()
        self.parts = {entry.filename.replace("\\", "/"): entry for entry in entries if not entry.is_dir()}
        self._in_any_case = {name.lower(): entry for name, entry in self.parts.items()}
        self.is_damaged = False  # Whether a part that was asked for was missing, or could not be read whole.
        self._left = MAX_UNPACKED

    def read(self, name: str, most: int | None = None) -> bytes:
        """A part, or its first `most` bytes."""
        entry = self.parts.get(name) or self._in_any_case.get(name.lower())
        # zipfile would unpack the other methods without a limit, and these formats do not allow them.
        if entry and entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            size = entry.file_size if most is None else min(most, entry.file_size)
            self._left -= size
            if self._left < 0:
                raise Reason.UNPACKS_TOO_LARGE.error()
            try:
                with self._zip.open(entry) as part:
                    return part.read(size)
            except _DAMAGE:
                pass
        self.is_damaged = True
        return b""

    def xml(self, name: str, most: int | None = None) -> Element:
        """As much of a part as can be parsed, which may be an empty element."""
        data, parser = self.read(name, most), etree.XMLParser(recover=True, remove_comments=True, remove_pis=True)
        try:
            root: Element | None = etree.fromstring(data, parser)
        except etree.XMLSyntaxError:
            root = None
        if root is None or (parser.error_log.filter_from_fatals() and len(data) != most):
            self.is_damaged = True
        return etree.Element("nothing") if root is None else root

    def resolve(self, base: str, reference: str) -> str:
        """The name of the part that a reference in the part `base` leads to."""
        written = posixpath.normpath(posixpath.join("/", posixpath.dirname(base), reference)).lstrip("/")
        return written if written in self.parts else unquote(written)


def attribute(element: Element | None, name: str) -> str | None:
    """By its local name, since each edition of a format has other namespaces."""
    pairs = () if element is None else element.attrib.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), None)


def texts(root: Element, name: str) -> list[str]:
    """Those of the elements with a local name."""
    return [text for element in root.iter(f"{{*}}{name}") if (text := (element.text or "").strip())]
