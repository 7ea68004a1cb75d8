from contextlib import ExitStack

import pytest

from service import DOCS, NEWS, serving

TEAMS = {
    "open": {},
    "other": {},
    "narrow": {"allow_hosts": [f"{DOCS.upper()}."], "max_chars": 300},
    "wary": {"deny_hosts": [NEWS]},
    "outsider": {"private_hosts": [DOCS]},
    "slow": {"rate": 0.01},
    "steady": {"rate": 5},
    "single": {"concurrency": 1},
}


@pytest.fixture(scope="session")
def embedded_service(shared_lab):
    with serving(shared_lab.config(), TEAMS) as running:
        yield running


@pytest.fixture(scope="session")
def pool_replicas(shared_lab, pool):
    with ExitStack() as stack:
        yield [stack.enter_context(serving(shared_lab.config(), TEAMS, "--redis", pool.url)) for _ in range(2)]


@pytest.fixture(params=["embedded", "pool"])
def replicas(request, lab):
    """Two processes before one pool. An embedded service has only itself."""
    if request.param == "pool":
        return request.getfixturevalue("pool_replicas")
    return [request.getfixturevalue("embedded_service")] * 2


@pytest.fixture
def service(replicas):
    return replicas[0]
