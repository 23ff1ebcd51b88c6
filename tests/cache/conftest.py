import pytest

from tests.crawl.browsers import need_browser
from tests.support.server import Server


@pytest.fixture(scope="session")
def rendering_server(_isolated):
    """A server with two keys, whose browser is running."""
    need_browser()
    with Server(render="auto", render_without_sandbox=True, api_keys="one,two") as server:
        yield server
