"""What a command owes its own settings when a pool does its fetching: the workers never see them."""

from pathlib import Path

from fetchward.options import MAX_HOSTS
from fetchward_worker.errors import SettingsError
from fetchward_worker.host_lists import HostLists
from fetchward_worker.pool.restrictions import HOST_LISTS, POLICY, not_enforced
from fetchward_worker.settings import Settings, given, load


def narrowing(config: Path | None, redis_url: str | None) -> HostLists:
    """Stops the command if a local restriction would be lost on the way to a pool. Embedded, none is."""
    settings = load(config)
    if not redis_url:
        return HostLists()
    too_long = {name for name in HOST_LISTS if len(getattr(settings, name)) > MAX_HOSTS}
    # Only what could be stricter than some pool's is worth asking the workers about.
    if wanted := too_long | (given(config).keys() & POLICY & not_enforced(settings, None)):
        _require_of_pool(wanted, settings, redis_url)
    return HostLists(*(() if name in too_long else getattr(settings, name) for name in HOST_LISTS))


def _require_of_pool(names: set[str], settings: Settings, redis_url: str) -> None:
    from fetchward import Client

    with Client(redis_url) as client:
        lacking = names & set().union(*(not_enforced(settings, each) for each in client.restrictions()))
    if lacking:
        raise SettingsError(
            f"the pool's workers do not enforce {', '.join(f'`{name}`' for name in sorted(lacking))} as it is set here,"
            " and a call cannot carry it. Set it on the workers too, remove it here, or run without Redis."
        )
