"""langchain-tavily, unmodified. Its async calls take another HTTP library, so each test runs both ways."""

import asyncio

import pytest
from langchain_tavily import TavilyCrawl, TavilyExtract, TavilyMap, TavilySearch

from tests.clients.world import FACT, QUESTION


@pytest.fixture(params=["invoke", "ainvoke"])
def call(request, world):
    def call(kind, arguments, url=world.url, **options):
        tool = kind(tavily_api_key="any", api_base_url=url, **options)
        return tool.invoke(arguments) if request.param == "invoke" else asyncio.run(tool.ainvoke(arguments))

    return call


def test_search(call, world):
    response = call(TavilySearch, {"query": QUESTION}, max_results=2, include_answer=True)
    best, _ = response["results"]
    assert best["url"] == world.dogs and FACT in best["content"]
    assert "Lagotto Romagnolo" in response["answer"]


def test_search_with_what_a_model_fills_in(call, world):
    arguments = {"query": QUESTION, "include_domains": [], "time_range": None, "start_date": ""}
    response = call(TavilySearch, arguments | {"topic": "news", "search_depth": "fast"}, url=f"{world.url}/")
    assert {result["url"] for result in response["results"]} == set(world.pages)
    assert all("published_date" in result for result in response["results"])


def test_an_empty_search_gets_the_tools_own_advice(call):
    assert "No search results found" in call(TavilySearch, {"query": "nothing at all"})


def test_extract(call, world):
    response = call(TavilyExtract, {"urls": [world.dogs, world.site.url("/missing")]})
    assert FACT in response["results"][0]["raw_content"]
    assert len(response["failed_results"]) == 1


def test_crawl(call, world):
    response = call(TavilyCrawl, {"url": world.site.url(), "categories": ["Documentation"]})
    assert {page["url"] for page in response["results"]} >= set(world.pages[1:])
    assert all(page["raw_content"] for page in response["results"])


def test_map(call, world):
    assert set(call(TavilyMap, {"url": world.site.url()})["results"]) == {world.site.url(), *world.pages}


def test_a_wrong_key_comes_back_as_an_error(call, strict):
    assert "401" in str(call(TavilySearch, {"query": QUESTION}, url=strict.url)["error"])


def test_the_model_is_told_which_argument_was_wrong(world):
    tool = TavilySearch(tavily_api_key="any", api_base_url=world.url)
    assert "start_date" in str(tool.invoke({"query": QUESTION, "start_date": "last week"})["error"])
