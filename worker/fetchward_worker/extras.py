"""What to tell someone whose installation lacks a part."""

import json
import shlex
import sys
from functools import cache
from importlib.util import find_spec

# The extra that brings each optional module. Any other belongs to `worker`.
_EXTRAS = {"mcp": "mcp", "flower": "flower", "pypdfium2": "pdf", "anydoc": "office"}
_EXTRAS |= {"starlette": "serve", "uvicorn": "serve"}


def extra_for(module: str) -> str:
    return _EXTRAS.get(module.partition(".")[0], "worker")


@cache
def is_installed(extra: str) -> bool:
    return all(find_spec(module) for module, owner in _EXTRAS.items() if owner == extra)


def missing_extra(extra: str) -> str:
    """Names the source that this copy came from, since the bare name would fetch a stranger's package."""
    origin = json.loads(_record("direct_url.json") or "{}")
    url = origin.get("url")
    if not url:
        advice, target = "In a clone of fetchward, run", [f".[{extra}]"]
    elif origin.get("dir_info", {}).get("editable"):
        advice, target = "Run", ["--editable", f"{url}[{extra}]"]
    else:
        if vcs := origin.get("vcs_info"):  # pip 23 refuses such a URL if it has no host.
            url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
        advice, target = "Run", [f"fetchward[{extra}] @ {url}"]
    return f"the `{extra}` extra is not installed. {advice}: {shlex.join([*_installer(), *target])}"


def _installer() -> list[str]:
    """For this very environment, which need not be the active one, and has no pip if uv made it."""
    if _record("INSTALLER").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return [sys.executable, "-m", "pip", "install"]


def _record(name: str) -> str:
    from importlib.metadata import distributions  # Slow to import, and every command imports this module.

    return next((found.read_text(name) or "" for found in distributions(name="fetchward")), "")
