"""A command's own restrictions hold when a pool does the fetching."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward import FetchError, keys
from fetchward.options import Request
from fetchward_policy import Policy
from fetchward_worker.cli.backend import narrowing
from fetchward_worker.errors import SettingsError
from fetchward_worker.host_lists import HostLists
from fetchward_worker.pipeline.pipeline import policy_for
from fetchward_worker.pool.restrictions import HOST_LISTS, encode, not_enforced
from fetchward_worker.settings import Settings
from rig import failure

HOSTS = ["a.test", "x.a.test", "y.x.a.test", "b.test"]
LISTS = st.lists(st.sampled_from(HOSTS), unique=True).map(tuple)


def admits(policy, host):
    try:
        return bool(policy.admit(f"https://{host}/"))
    except FetchError:
        return False


@given(LISTS, LISTS, LISTS, LISTS)
def test_a_pool_refuses_the_same_hosts_as_a_fetcher(allow, deny, call_allows, call_denies):
    call = Request.checked("", {"allow_hosts": call_allows or None, "deny_hosts": call_denies})
    embedded = policy_for(call, Settings(allow_hosts=allow, deny_hosts=deny).policy())
    pooled = policy_for(Request.checked("", HostLists(allow, deny).apply(call.options)), Policy())
    assert [admits(pooled, host) for host in HOSTS] == [admits(embedded, host) for host in HOSTS]


@pytest.mark.parametrize(
    ("name", "local", "workers", "is_enforced"),
    [
        ("deny_extra", ("8.8.8.0/24",), (), False),
        ("deny_extra", ("8.8.8.0/24", "2001:db8::/32"), ("8.8.0.0/16",), False),
        ("deny_extra", ("8.8.8.0/24",), ("8.8.8.0/25", "8.8.8.128/25", "2001:db8::/32"), True),
        ("allowed_ports", (443,), (80, 443), False),
        ("allowed_ports", (80, 443), (443,), True),
        ("allow_http", False, True, False),
        ("allow_http", True, False, True),
        ("allow_ip_literals", False, True, False),
        ("robots", True, False, False),
        ("robots", False, True, True),
    ],
)
def test_a_stricter_setting_is_found(name, local, workers, is_enforced):
    found = not_enforced(Settings(**{name: local}), encode(Settings(**{name: workers})))
    assert found == (set() if is_enforced else {name})


def test_every_live_worker_must_enforce_what_is_set(new_pool, tmp_path):
    long_list = [f"{number}.test" for number in range(1001)]
    pool, config = new_pool(workers=0), tmp_path / "local.toml"

    def join(name, published):
        pool.redis.zadd(keys.WORKERS, {name: 2**40})
        if published:
            pool.redis.set(keys.RESTRICTIONS + name, encode(published))

    def check(text):
        config.write_text(text)
        return narrowing(config, pool.url)

    assert check('deny_hosts = ["a.test"]\nrobots = false') == HostLists((), ("a.test",))  # It need not ask.
    join("strict", Settings(robots=True, allow_http=True, deny_hosts=tuple(long_list)))
    assert check(f"robots = true\ndeny_hosts = {long_list}") == HostLists()  # Not set: allow_http.
    with pytest.raises(SettingsError, match="`allow_http`"):
        check("allow_http = false")
    join("older", None)
    with pytest.raises(SettingsError, match=f"`{HOST_LISTS[1]}`, `robots`"):
        check(f"robots = true\ndeny_hosts = {long_list}")


def test_with_no_worker_to_ask_the_command_stops(new_pool, tmp_path, monkeypatch):
    monkeypatch.setattr("fetchward._redis.session.PATIENCE", 0.3)
    (config := tmp_path / "local.toml").write_text("robots = true")
    with failure("unavailable"):
        narrowing(config, new_pool(workers=0).url)


def test_a_real_worker_publishes_its_own(pool):
    assert narrowing(pool.config, pool.url) == HostLists()
