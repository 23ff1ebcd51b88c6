import pytest

from tests.clients.world import World
from tests.support.loopback import CLOSED_ORIGIN


@pytest.fixture(scope="session")
def _world(_isolated):
    with World() as world:
        yield world


@pytest.fixture(autouse=True)
def world(_world, tmp_path):
    with _world.fenced(tmp_path):
        yield _world


@pytest.fixture(scope="session")
def strict(_world):
    """A server that takes only the key `right`, reads no private address, and whose engine is down."""
    return _world.serve(api_keys="right", allow_private_networks=False, searxng_url=CLOSED_ORIGIN)
