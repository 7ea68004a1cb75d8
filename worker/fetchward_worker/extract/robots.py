"""What a robots.txt permits (RFC 9309)."""

import re

from protego import Protego

_PRODUCT_TOKEN = re.compile(r"[\w-]*")
_GROUP = re.compile(r"^([^\S\n]*+user[- ]?agent(?:[^\S\n]|:)++)\**+([\w-]++).*", re.IGNORECASE | re.MULTILINE)


def robots_allow(body: bytes, url: str, agent: str) -> bool:
    """Whether the robots.txt in `body` lets `agent`, a product token or a whole User-Agent, fetch `url`."""
    token = "".join(_PRODUCT_TOKEN.findall(agent)[:1]).lower()
    rules = "\n".join(body.decode("utf-8", "replace").removeprefix("\ufeff").splitlines())
    # Protego gives an agent the rules of any group whose name merely begins its own, such as `Fetch`.
    rules = _GROUP.sub(lambda group: group[1] + (token if group[2].lower() == token else "(another)"), rules)
    return Protego.parse(rules).can_fetch(url, token)
