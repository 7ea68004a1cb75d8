"""The commands. Each imports what is heavy inside its function, so that it starts quickly."""

from typing import Any

import click

from fetchward import FetchError, __version__
from fetchward_worker.cli.doctor import doctor
from fetchward_worker.cli.explain import explain
from fetchward_worker.cli.extract import extract
from fetchward_worker.cli.firewall import firewall
from fetchward_worker.cli.flower import flower
from fetchward_worker.cli.get import get
from fetchward_worker.cli.key import key
from fetchward_worker.cli.mcp import mcp
from fetchward_worker.cli.redis import redis
from fetchward_worker.cli.serve import serve
from fetchward_worker.cli.status import status
from fetchward_worker.cli.terminal import Failure
from fetchward_worker.cli.up import up
from fetchward_worker.cli.worker import worker
from fetchward_worker.errors import StartupError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StartupError as error:
            raise Failure(str(error), exit_code=2) from None
        except FetchError as error:
            cause = f" ({error.detail['cause']})" if error.detail.get("cause") else ""
            raise Failure(f"{error.code}: {error}{cause}", exit_code=1) from None
        except BrokenPipeError:
            raise  # click ends quietly.
        except OSError as error:
            raise Failure(str(error), exit_code=1) from None
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def cli() -> None:
    """Fetch web pages for AI agents, without reaching your internal network (SSRF).

    Exit status: 0 done, 1 a fetch or a check failed, 2 wrong usage or settings.
    """


for command in (get, extract, explain, worker, status, mcp, serve, key, up, redis, flower, firewall, doctor):
    cli.add_command(command)
