import pytest

from tests.crawl.sites import paths
from tests.support.site import Site


@pytest.fixture(params=["/crawl", "/map"])
def endpoint(request):
    return request.param


@pytest.fixture
def walk(server, site, endpoint):
    """The paths that a crawl, and then a map, finds from a path of `site`."""
    return lambda path="/", **fields: paths(site, server.ask(endpoint, url=site.url(path), **fields))


@pytest.fixture
def other():
    with Site("127.0.0.2") as other:
        yield other
