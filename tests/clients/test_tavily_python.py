"""tavily-python, unmodified. Each test runs on the sync client and on the async one."""

import asyncio
import inspect
import json
import time
import uuid
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
import requests
from tavily import AsyncTavilyClient, TavilyClient, errors

from tests.clients.world import FACT, QUESTION
from tests.support.needs import need
from tests.support.site import article, drip

pytestmark = pytest.mark.filterwarnings("ignore:.* is deprecated and will be removed")


class Caller:
    """Either client, called in one way."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self._client, name)(*arguments, **options)
            return self._runner.run(result) if inspect.iscoroutine(result) else result

        return call


@pytest.fixture(params=[TavilyClient, AsyncTavilyClient], ids=["sync", "async"])
def connect(request):
    callers = []

    def connect(url, key="any", **options):
        callers.append(Caller(request.param(api_key=key, api_base_url=url, **options), runner))
        return callers[-1]

    with asyncio.Runner() as runner:
        yield connect
        for caller in callers:
            caller.close()


@pytest.fixture
def client(connect, world):
    return connect(world.url)


def test_search_gives_the_passage_that_answers_first(client, world):
    response = client.search(QUESTION)
    best = response["results"][0]
    assert (best["url"], best["title"], best["raw_content"]) == (world.dogs, "Truffle dogs", None)
    assert FACT in best["content"]
    scores = [result["score"] for result in response["results"]]
    assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] < scores[0] <= 1
    assert (response["query"], response["answer"], response["images"]) == (QUESTION, None, [])
    assert isinstance(response["response_time"], float) and uuid.UUID(response["request_id"])


@pytest.mark.parametrize("depth", ["ultra-fast", "fast", "basic", "advanced"])
def test_search_takes_every_depth(client, world, depth):
    response = client.search(QUESTION, search_depth=depth, max_results=2, include_usage=True)
    assert len(response["results"]) == 2
    assert response["usage"] == {"credits": 2 if depth == "advanced" else 1}


def test_search_takes_every_argument_that_the_client_names(client, world):
    options = {
        "search_depth": "advanced",
        "topic": "finance",
        "time_range": "year",
        "start_date": "2020-01-01",
        "end_date": "2090-01-01",
        "days": 7,
        "max_results": 3,
        "include_domains": ["127.0.0.1"],
        "include_domains_mode": "prefer",
        "exclude_domains": ["example.org"],
        "include_answer": "advanced",
        "include_raw_content": "text",
        "include_images": True,
        "timeout": 60,
        "country": "united kingdom",
        "language": "en",
        "filter_by_language": True,
        "auto_parameters": True,
        "include_favicon": True,
        "include_usage": True,
        "exact_match": True,
        "max_age_hours": 0,
        "fetch_timeout": 20,
        "cache_fallback": False,
    }
    assert set(inspect.signature(TavilyClient.search).parameters) - set(options) == {
        "self",
        "query",
        "kwargs",
    }
    response = client.search('Which "dog breed" hunts truffles?', **options, a_field_of_tomorrow=None)
    [result] = response["results"]
    assert FACT in result["raw_content"] and "](" not in result["raw_content"]
    assert result["favicon"] == world.site.url("/favicon.ico")
    assert "Lagotto Romagnolo" in response["answer"]
    assert world.site.url("/dog.jpg") in response["images"]
    assert response["auto_parameters"]["topic"] == "finance"


def test_extract_reads_pages_and_lists_failures(client, world):
    missing = world.site.url("/missing")
    response = client.extract([world.dogs, missing], include_images=True, include_favicon=True)
    [page], [failure] = response["results"], response["failed_results"]
    assert (page["url"], page["title"]) == (world.dogs, "Truffle dogs")
    assert FACT in page["raw_content"] and f"]({world.pages[1]})" in page["raw_content"]
    assert page["images"] == [world.site.url("/12.jpg")]
    assert failure["url"] == missing and "404" in failure["error"]


def test_extract_takes_one_url_and_a_query(client, world):
    whole = client.extract(world.dogs)["results"][0]["raw_content"]
    part = client.extract(world.dogs, query=QUESTION, chunks_per_source=1)["results"][0]["raw_content"]
    assert FACT in part and len(part) < len(whole) / 2


def test_crawl_and_map_cover_the_site(client, world):
    crawled = client.crawl(world.site.url())["results"]
    assert {page["url"] for page in crawled} == {world.site.url(), *world.pages}
    assert sum(FACT in page["raw_content"] for page in crawled) == 1
    assert set(client.map(world.site.url(), select_paths=["/docs/.*"])["results"]) >= set(world.pages[1:])
    assert world.dogs not in client.map(world.site.url(), exclude_paths=["/dogs"])["results"]


@pytest.mark.anyio
@pytest.mark.slow
async def test_a_slow_page_is_answered_before_the_client_gives_up(world, site):
    # The client sends its own deadline as `timeout`.
    slow = site.add("/slow", drip())
    start = site.add("/", article("Start", f'{FACT} <a href="/slow">A slow page</a> follows this one.'))
    async with AsyncTavilyClient("any", api_base_url=world.url) as client:
        extracted, crawled = await asyncio.gather(
            client.extract([world.dogs, slow], timeout=8), client.crawl(start, timeout=8)
        )
    assert [len(extracted["results"]), len(extracted["failed_results"])] == [1, 1]
    assert [page["url"] for page in crawled["results"]] == [start] and crawled["warnings"]


def test_a_base_url_may_end_in_a_slash(connect, world):
    assert connect(f"{world.url}/").search(QUESTION)["results"][0]["url"] == world.dogs


def test_a_client_with_no_key_searches_and_extracts(connect, world):
    client = connect(world.url, key=None)
    assert client.search(QUESTION)["results"][0]["url"] == world.dogs
    assert FACT in client.extract(world.dogs)["results"][0]["raw_content"]


def test_qna_search_answers_with_no_model(client):
    assert "Lagotto Romagnolo" in client.qna_search(QUESTION)


def test_get_search_context_gives_sources(client, world, monkeypatch):
    # The client counts tokens with a vocabulary that it would download. LlamaIndex ships a copy.
    need(find_spec("llama_index"), "needs the `integrations` extra")
    core = Path(find_spec("llama_index.core").origin).parent
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(core / "_static/tiktoken_cache"))
    first = json.loads(client.get_search_context(QUESTION))[0]
    assert first["url"] == world.dogs and FACT in first["content"]


@pytest.mark.anyio
async def test_get_company_info_merges_three_topics(world):
    async with AsyncTavilyClient("any", api_base_url=world.url) as client:
        results = await client.get_company_info(QUESTION, max_results=3)
    assert [result["url"] for result in results] == [world.dogs] * 3


def test_feedback_is_taken(client):
    found = client.search(QUESTION)
    best = found["results"][0]
    response = client.feedback(
        request_id=found["request_id"],
        agent_score=1,
        human_score="like",
        used_ids=[best["id"]],
        extra_scores=[{"label": "fresh", "value": 0.5}],
        urls_scores=[{"url": best["url"], "agent_score": 1}],
    )
    assert response["success"] is True and response["feedback_id"]


def test_the_project_of_a_client_is_counted_apart(connect, world):
    project = f"project-{time.monotonic_ns()}"
    connect(world.url, project_id=project).search(QUESTION, search_depth="advanced")
    assert len(world.server.ask("/logs", project_id=project)["logs"]) == 1


def test_a_wrong_value_raises_bad_request_and_names_the_field(client):
    with pytest.raises(errors.BadRequestError, match=r"search_depth.*advanced"):
        client.search(QUESTION, search_depth="deep")
    with pytest.raises(errors.BadRequestError, match="max_results"):
        client.search(QUESTION, max_results=["many"])


@pytest.mark.parametrize("key", ["wrong", None])
def test_a_wrong_or_missing_key_raises_invalid_api_key(connect, strict, key):
    with pytest.raises(errors.InvalidAPIKeyError, match="API key"):
        connect(strict.url, key).search(QUESTION)


def test_a_refused_start_page_raises_forbidden(connect, strict, site):
    with pytest.raises(errors.ForbiddenError, match="ALLOWED_NETWORKS"):
        connect(strict.url, "right").crawl(site.url())
    assert site.requests == []


def test_a_failed_search_raises_rather_than_finding_nothing(connect, strict):
    with pytest.raises((requests.HTTPError, httpx.HTTPStatusError)) as raised:
        connect(strict.url, "right").search(QUESTION)
    assert raised.value.response.status_code == 502
    assert "SEARXNG_URL" in raised.value.response.json()["detail"]["error"]


@pytest.fixture(scope="module")
def stingy(_world):
    """Gives the URL of a server with no credits and one request an hour, and a key not used before."""
    keys = [f"key-{number}" for number in range(8)]
    server = _world.serve(api_keys=",".join(keys), rate_limit="1/hour", monthly_credits=0)
    return lambda: (server.url, keys.pop())


def test_the_rate_limit_raises_usage_limit_exceeded(connect, stingy):
    client = connect(*stingy())
    client.feedback(session_id="first")
    with pytest.raises(errors.UsageLimitExceededError, match="1/hour"):
        client.feedback(session_id="second")


def test_spent_credits_raise_forbidden(connect, stingy):
    with pytest.raises(errors.ForbiddenError, match="credits"):
        connect(*stingy()).search(QUESTION)
