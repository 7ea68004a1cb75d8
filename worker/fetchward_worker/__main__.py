"""The `fetchward` command. This file works without any extra, so that it can say which one is missing."""

import atexit
import gc
import os
import sys
from importlib.util import find_spec

from fetchward_worker.extras import extra_for, missing_extra
from fetchward_worker.sandbox.launcher import start_early


def main() -> None:
    for name, mode in [("stdin", "r"), ("stdout", "w"), ("stderr", "w")]:
        if getattr(sys, name) is None:  # It is closed, and the next socket would take its number.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115, PTH123
    has_redis = os.environ.get("FETCHWARD_REDIS_URL") or any(word.startswith("--redis") for word in sys.argv)
    if sys.platform == "linux" and sys.argv[1:2] in (["get"], ["extract"]) and not has_redis and find_spec("lxml"):
        start_early()
        gc.set_threshold(50_000)  # Imports make many objects and little garbage.
        atexit.register(gc.freeze)  # Or the interpreter would walk them all once more as it ends.
    try:
        from fetchward_worker.cli import cli

        cli(prog_name="fetchward")
    except ModuleNotFoundError as error:
        extra = extra_for(error.name or "")
        if sys.argv[1:2] in (["mcp"], ["serve"]):  # One installation, not several: these extras bring the others.
            extra = sys.argv[1]
        print(f"Error: {missing_extra(extra)}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
