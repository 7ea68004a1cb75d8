import os
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

from lab import Lab, need, sealed
from rig import Pool

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("FETCHWARD_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory):
    need(sys.platform == "linux", "Linux")
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture
def lab(shared_lab):
    """The lab. A test that lets anything reach the canary fails."""
    shared_lab.canary_visits.clear()
    yield shared_lab
    assert not shared_lab.canary_visits


@pytest.fixture
def public_lab(tmp_path):
    """A lab of public sites. Make the fetcher or the pool inside the test, so that it is in the same namespace."""
    need(sys.platform == "linux", "Linux")
    with sealed():
        yield (lab := Lab(tmp_path, is_sealed=True))
    assert not lab.canary_visits


@pytest.fixture
def site(lab):
    return lab.site()


@pytest.fixture
def new_fetcher(lab):
    from fetchward_worker import Fetcher

    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(Fetcher(lab.config(**changes)))


def _pool(stack, config, workers):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # Short, for a Unix socket's sake.
    pool = stack.enter_context(closing(Pool(folder, config)))
    for _ in range(workers):
        pool.start_worker()
    return pool


@pytest.fixture
def new_pool(lab):
    with ExitStack() as stack:
        yield lambda workers=1, **changes: _pool(stack, lab.config(**changes), workers)


@pytest.fixture(scope="session")
def fetcher(shared_lab):
    from fetchward_worker import Fetcher

    with Fetcher(shared_lab.config()) as shared:
        yield shared


@pytest.fixture(scope="session")
def pool(shared_lab):
    with ExitStack() as stack:
        yield _pool(stack, shared_lab.config(), 1)


@pytest.fixture(params=["embedded", "pool"])
def fetch(request, lab):
    """`fetch`, once embedded and once through Redis and a worker."""
    return (
        request.getfixturevalue("fetcher").fetch
        if request.param == "embedded"
        else request.getfixturevalue("pool").client.fetch
    )
