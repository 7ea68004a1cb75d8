"""What to tell someone whose installation lacks a part."""

import json
import shlex
from importlib import import_module

# The extra that brings each optional module. Any other belongs to `worker`.
_EXTRAS = {"mcp": "mcp", "flower": "flower", "pypdfium2": "pdf"}


def extra_for(module: str) -> str:
    return _EXTRAS.get(module.partition(".")[0], "worker")


def missing_extra(extra: str) -> str:
    """Names the source that this copy came from, since the bare name would fetch a stranger's package."""
    origin = json.loads(
        import_module("importlib.metadata").distribution("fetchward").read_text("direct_url.json") or "{}"
    )
    url = ("git+" if "vcs_info" in origin else "") + origin.get("url", "")
    requirement = f"fetchward[{extra}] @ {url}" if url else f".[{extra}]"
    return f"the `{extra}` extra is not installed. Run: pip install {shlex.quote(requirement)}"
