from contextlib import ExitStack

import pytest

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.settings import load_settings
from lagotto.sources import FallbackSource, SearchQuery
from lagotto.sources.builtin import source as builtin_source
from lagotto.sources.builtin.registry import ENGINES
from lagotto.sources.circuit_breaker import CallRate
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

    async def warnings(self, *args, **fields):
        return [str(notice) for notice in (await self.find(*args, **fields)).notices]

    def states(self):
        return [source.state for source in self.health()]

    def engine_states(self):
        """Of the first source's engines that have been asked."""
        return {part.name: part.state for part in self.health()[0].parts if part.state != "unknown"}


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


@pytest.fixture
def set_rate(monkeypatch):
    """Gives one rate to all built-in engines that are made from then on."""

    def set_rate(interval, burst):
        for engine in ENGINES:
            monkeypatch.setattr(engine, "rate", CallRate(interval, burst))

    return set_rate


@pytest.fixture
def builtin(sources, engines, set_rate, monkeypatch):
    """Makes the built-in source over the stand-ins. None is paced, or counts as late on a busy machine."""
    set_rate(0.001, 1000)
    monkeypatch.setattr(builtin_source, "GRACE_SECONDS", 20)
    return lambda rate_limiter=None, **settings: sources(rate_limiter, **engines.settings, **settings)


@pytest.fixture(scope="package")
def _searx(tmp_path_factory):
    with running_searx(tmp_path_factory.mktemp("searx")) as upstreams:
        yield upstreams


@pytest.fixture
def searx(_searx):
    _searx.says.clear()
    _searx.requests.clear()
    return _searx
