"""What `scrapers` relies on that ddgs does not promise. Run these after each upgrade of it."""

import inspect

import primp
import pytest
from ddgs.base import BaseSearchEngine
from ddgs.engines import ENGINES

from lagotto.sources.hits import ENCYCLOPEDIAS
from tests.sources.engines import ROUTES

USED = [engine for category in ("text", "news", "images") for engine in ENGINES[category].values()]


def test_every_enabled_engine_has_a_stand_in():
    enabled = {f"{engine.name} {engine.category}".removesuffix(" text") for engine in USED}
    played = {name for name, _ in ROUTES.values() if not name.startswith("brave")}
    assert enabled - ENCYCLOPEDIAS == played - ENCYCLOPEDIAS


@pytest.mark.parametrize("engine", USED)
def test_an_engine_is_made_of_the_steps_that_we_call(engine):
    assert engine.search is BaseSearchEngine.search
    parameters = list(inspect.signature(engine.build_payload).parameters)
    assert parameters[:6] == ["self", "query", "region", "safesearch", "timelimit", "page"]
    made = engine(proxy=None, timeout=1, verify=True)
    assert isinstance(made.http_client.client, primp.Client)
    assert made.search_method in ("GET", "POST")


@pytest.mark.parametrize("engine", USED)
def test_an_engine_uses_its_client_only_through_request(engine):
    source = inspect.getsource(engine)
    assert source.count("http_client") == source.count("http_client.request(")


def test_bing_news_still_starts_a_page_late():
    payload = ENGINES["news"]["bing"]().build_payload("x", "us-en", "moderate", None, 1)
    assert payload["first"] == "11"
