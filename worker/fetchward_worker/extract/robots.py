"""What a robots.txt permits (RFC 9309)."""

from protego import Protego

# Section 2.5 lets a crawler stop reading here.
_MAX_BYTES = 500 * 1024


def robots_allow(body: bytes, url: str, agent: str) -> bool:
    """Whether the robots.txt in `body` lets `agent`, a product token or a whole User-Agent, fetch `url`."""
    if len(body) > _MAX_BYTES:  # Half a line could allow more than the whole one does.
        body = body[: max(body.rfind(b"\n", 0, _MAX_BYTES), body.rfind(b"\r", 0, _MAX_BYTES), 0)]
    return Protego.parse(body.decode("utf-8", "replace").removeprefix("\ufeff")).can_fetch(url, agent)
