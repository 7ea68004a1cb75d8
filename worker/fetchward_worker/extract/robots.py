"""What a robots.txt permits (RFC 9309)."""

from protego import Protego


def robots_allow(body: bytes, url: str, agent: str) -> bool:
    """Whether the robots.txt in `body` lets `agent`, a product token or a whole User-Agent, fetch `url`."""
    return Protego.parse(body.decode("utf-8", "replace").removeprefix("\ufeff")).can_fetch(url, agent)
