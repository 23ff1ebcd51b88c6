from contextlib import ExitStack

import pytest

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.settings import load_settings
from lagotto.sources import FallbackSource, SearchQuery
from lagotto.store.rate_limiter import LocalRateLimiter
from tests.sources.engines import Engines
from tests.sources.searx import running_searx
from tests.sources.stub import Stub
from tests.support.loopback import Reply


class Searcher(FallbackSource):
    """A `FallbackSource` with shorter words for tests."""

    async def find(self, text="truffle dogs", seconds=20, **fields):
        return await self.search(SearchQuery(text, **fields), RequestContext.with_timeout(seconds))

    async def urls(self, *args, **fields):
        return [hit.url for hit in (await self.find(*args, **fields)).hits]

    async def error(self, *args, **fields):
        with pytest.raises(SearchFailed) as caught:
            await self.find(*args, **fields)
        return str(caught.value)

    def states(self):
        return [source["state"] for source in self.health()]


@pytest.fixture
async def sources():
    """Makes them from settings, and closes them."""
    made = []

    def make(rate_limiter=None, **settings):
        made.append(Searcher(load_settings(**settings), rate_limiter or LocalRateLimiter()))
        return made[-1]

    yield make
    for each in made:
        await each.aclose()


class Instance(Stub):
    """Plays SearXNG. `says` is a Reply, or a function from the request to one."""

    def __init__(self, says, config=None):
        super().__init__(self._answer)
        self.says = says
        self.config = config

    @property
    def searches(self):
        return [request for request in self.requests if request.path.endswith("/search")]

    def _answer(self, request):
        if request.path.endswith("/search"):
            return self.says(request) if callable(self.says) else self.says
        if request.path == "/config" and self.config:
            return Reply({"engines": self.config})
        return Reply("OK") if request.path == "/healthz" else Reply("", 404)


@pytest.fixture
def instance():
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Instance(*args, **options))


@pytest.fixture
def engines(tmp_path):
    with Engines(tmp_path) as stand_in:
        yield stand_in


@pytest.fixture(scope="package")
def _searx(tmp_path_factory):
    with running_searx(tmp_path_factory.mktemp("searx")) as upstreams:
        yield upstreams


@pytest.fixture
def searx(_searx):
    _searx.says.clear()
    _searx.requests.clear()
    return _searx
