"""@tavily/core, unmodified."""

import json

import pytest

from tests.clients.world import FACT, QUESTION, succeeded


@pytest.fixture
def call(world):
    def call(method, *arguments, url=world.url, key="any"):
        """What a method gives, or `{"thrown": message}`."""
        script = f"""
            import {{ tavily }} from "@tavily/core";
            const client = tavily({json.dumps({"apiKey": key, "apiBaseURL": url})});
            const result = client.{method}(...{json.dumps(arguments)});
            console.log(JSON.stringify(await result.catch((error) => ({{ thrown: error.message }}))));
        """
        return json.loads(succeeded(world.run_node(script)))

    return call


def test_search_with_no_key_and_a_trailing_slash(call, world):
    response = call("search", QUESTION, url=f"{world.url}/", key=None)
    assert response["results"][0]["url"] == world.dogs and FACT in response["results"][0]["content"]
    assert response["images"] == [] and response["requestId"] and response["responseTime"] >= 0


def test_search_options_have_their_effects(call, world):
    options = {
        "searchDepth": "advanced",
        "maxResults": 1,
        "chunksPerSource": 1,
        "days": 3,
        "maxAgeHours": 0,
        "includeDomains": None,
        "includeAnswer": True,
        "includeRawContent": "markdown",
        "includeImages": True,
        "includeImageDescriptions": True,
        "includeFavicon": True,
        "includeUsage": True,
        "autoParameters": True,
    }
    response = call("search", QUESTION, options)
    [result] = response["results"]
    assert FACT in result["rawContent"] and "[...]" not in result["content"] and result["favicon"]
    assert "Lagotto Romagnolo" in response["answer"]
    assert response["images"][0]["url"] == world.site.url("/dog.jpg") and response["images"][0]["description"]
    assert response["autoParameters"]["searchDepth"] == "advanced" and response["usage"] == {"credits": 2}


def test_extract(call, world):
    response = call("extract", [world.dogs, world.site.url("/missing")], {"format": "text"})
    assert FACT in response["results"][0]["rawContent"]
    assert "404" in response["failedResults"][0]["error"]


def test_crawl(call, world):
    response = call("crawl", world.site.url(), {"excludePaths": ["/docs/.*"]})
    assert [page["url"] for page in response["results"]] == [world.site.url(), world.dogs]
    assert FACT in response["results"][1]["rawContent"] and response["baseUrl"] == world.site.url()


def test_map(call, world):
    assert set(call("map", world.site.url())["results"]) == {world.site.url(), *world.pages}


def test_the_older_helpers(call, world):
    assert "Lagotto Romagnolo" in call("searchQNA", QUESTION)
    assert world.dogs in call("searchContext", QUESTION)


def test_feedback(call):
    response = call(
        "feedback", {"sessionId": "a-session", "agentScore": 1, "usedUrls": ["https://example.com"]}
    )
    assert response["success"] is True and response["feedbackId"]


def test_errors_carry_the_servers_message(call, strict):
    assert "API key" in call("search", QUESTION, url=strict.url, key="wrong")["thrown"]
    assert "topic" in call("search", QUESTION, {"topic": "gossip"})["thrown"]
    assert "SEARXNG_URL" in call("search", QUESTION, url=strict.url, key="right")["thrown"]
