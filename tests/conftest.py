import os
import sys
from contextlib import ExitStack

import pytest

from lagotto.runtime.system import usable_cpus
from lagotto.settings import Settings
from tests.support.searxng import Searxng
from tests.support.server import Server
from tests.support.site import Site

pytest_plugins = ["tests.support.services"]

# Without bytecode on disk, each of the hundreds of processes that the tests start compiles its modules anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# OpenBLAS's threads spin while they wait for each other, which takes minutes beside other test workers.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def pytest_xdist_auto_num_workers(config):
    """More workers than CPUs, since many tests wait for a slow site or a timeout."""
    return min(2 * usable_cpus(), 8)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep the developer's settings, `.env` and data out of the tests, and the tests off the network."""
    with pytest.MonkeyPatch.context() as patch:
        ours = {*Settings.model_fields, "http_proxy", "https_proxy", "all_proxy"}
        for name in list(os.environ):
            if name.lower() in ours or name.startswith(("LAGOTTO_", "ANTHROPIC_", "OPENAI_", "TAVILY_")):
                patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        patch.chdir(home)
        patch.setenv("DATA_DIR", os.fspath(home))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def serve():
    """Start servers with settings of their own: `serve(api_keys="k")`."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Server(**settings))


@pytest.fixture(scope="session")
def _shared_searxng():
    with Searxng() as searxng:
        yield searxng


@pytest.fixture
def searxng(_shared_searxng):
    """The engine behind `server`, with no hits and no history."""
    _shared_searxng.hits, _shared_searxng.delay = (), 0
    _shared_searxng.requests.clear()
    return _shared_searxng


@pytest.fixture(scope="session")
def server(_isolated, _shared_searxng):
    """One server for all tests that need no settings of their own. Its cache is on, so vary your queries."""
    with Server(searxng_url=_shared_searxng.origin) as server:
        yield server
