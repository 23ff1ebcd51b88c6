"""Each field of /search, shown changing the result."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.searxng import hit
from tests.support.site import Reply, Site, article, prose

_numbers = itertools.count()
FRENCH = (
    "Les loutres de mer vivent dans les eaux froides et elles se tiennent par la main pour ne pas dériver. "
    "Elles sont connues pour leur fourrure, qui est la plus dense de tous les animaux que nous connaissons."
)
ALL = {"fresh", "old", "undated", "french"}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


@pytest.fixture(scope="module")
def web():
    """Four pages. `fresh` is dated by the engine, `old` by itself, and `french` is on a host of its own."""
    with Site() as site:
        picture = '<img src="/raft.png" alt="A raft of otters">'
        fresh = article(
            "Fresh", f"Sea otters hold hands. {picture}", *(f"Otters: {prose(n)}" for n in range(9))
        )
        dated = '<meta property="article:published_time" content="2015-06-01T12:00:00Z">'
        site.add("/fresh", fresh.replace("</head>", '<link rel="icon" href="/otter.ico"></head>'))
        site.add("/old", article("Old", f"Otters use <b>stones</b>, as tools. {prose('old')}", head=dated))
        site.add("/undated", article("Undated", f"Otters eat urchins. {prose('undated')}"))
        site.add("/french", article("Loutres (otters)", FRENCH, lang="fr"))
        site.add("/news", article("News", f"Otters were seen today. {prose('news')}"))
        yield site


@pytest.fixture
def search(server, searxng, web):
    def hits(params):
        if params["pageno"] != "1":
            return []
        if params["categories"] == "images":
            return [hit(web.url("/gallery"), "An otter asleep", img_src=web.url("/asleep.jpg"))]
        if params["categories"] == "news":
            return [hit(web.url("/news"), publishedDate=days_ago(5))]
        # Like many real engines, this one ignores `site:`, the language and the time range.
        return [
            hit(web.url("/fresh"), "Otters", "The engine's snippet.", publishedDate=days_ago(3)),
            hit(web.url("/old"), "Otters"),
            hit(web.url("/undated"), "Otters"),
            hit(f"http://localhost:{web.port}/french", "Otters"),
        ]

    searxng.hits = hits
    return lambda query="otters", **fields: server.ask("/search", query=f"{query} {next(_numbers)}", **fields)


def named(response):
    return {result["url"].rpartition("/")[2]: result for result in response["results"]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ALL),
        ({"max_results": 0}, set()),
        ({"topic": "news"}, {"news"}),
        ({"topic": "finance"}, ALL | {"news"}),
        ({"time_range": "week"}, ALL - {"old"}),
        ({"time_range": "d"}, ALL - {"old", "fresh"}),
        ({"topic": "news", "days": 2}, set()),
        ({"days": 2}, ALL),
        ({"start_date": "2016-01-01"}, ALL - {"old"}),
        ({"end_date": "2015-06-01"}, ALL - {"fresh"}),
        ({"start_date": "2015-06-01", "time_range": "day"}, ALL),
        ({"filter_by_published_date": True}, {"fresh", "old"}),
        ({"filter_by_published_date": True, "time_range": "month"}, {"fresh"}),
        ({"include_domains": "localhost"}, {"french"}),
        ({"include_domains": [" https://www.localhost", "127.0.0.1/old"]}, {"french", "old"}),
        ({"exclude_domains": ["*.localhost", "http://127.0.0.1/old/"]}, {"fresh", "undated"}),
        ({"include_domains": "localhost", "include_domains_mode": "prefer"}, ALL),
        ({"query": "otters site:localhost"}, {"french"}),
        ({"query": "otters (site:localhost OR Site:127.0.0.1/old)?"}, {"french", "old"}),
        ({"query": "otters -site:localhost, please"}, ALL - {"french"}),
        ({"query": "otters site:127.0.0.1", "include_domains": "localhost,127.0.0.1/old"}, {"old"}),
        ({"query": "otters website:localhost site:*"}, ALL),
        ({"language": "french", "filter_by_language": True}, {"french"}),
        ({"query": '"Stones as tools" otters'}, ALL),
        ({"query": '"Stones as tools" otters', "exact_match": True}, {"old"}),
        ({"query": "“hold hand” otters", "exact_match": True}, set()),
        ({"query": "otters news", "auto_parameters": True}, {"news"}),
        ({"query": "otters news", "auto_parameters": True, "topic": "general"}, ALL),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_field_changes_which_pages_come(search, fields, expected):
    assert named(search(**fields)).keys() == expected


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        ({"time_range": "w"}, "time_range", "week"),
        ({"start_date": days_ago(20)[:10]}, "time_range", "month"),
        ({"topic": "news", "days": 1}, "time_range", "day"),
        ({"language": "ja", "country": "japan"}, "language", "ja-JP"),
        ({"country": "Germany"}, "language", "de-DE"),
        ({"safe_search": True}, "safesearch", "2"),
    ],
    ids=str,
)
def test_a_field_changes_what_the_engine_is_asked(search, searxng, fields, name, value):
    search()
    assert searxng.searches[0].get(name) != value
    searxng.requests.clear()
    search(**fields)
    assert searxng.searches[0][name] == value


@pytest.mark.parametrize(
    ("fields", "shows"),
    [
        ({"search_depth": "ultra-fast"}, lambda r: r["content"] == "The engine's snippet."),
        ({"chunks_per_source": 1}, lambda r: " [...] " not in r["content"]),
        ({"include_raw_content": True}, lambda r: (r["raw_content"] or "").startswith("# Fresh")),
        ({"include_raw_content": "text"}, lambda r: (r["raw_content"] or "").startswith("Fresh")),
        ({"include_published_date": True}, lambda r: r.get("published_date", "").endswith(" GMT")),
        ({"include_favicon": True}, lambda r: r.get("favicon", "").endswith("/otter.ico")),
        ({"include_images": True}, lambda r: str(r.get("images")).endswith("/raft.png']")),
        (
            {"include_images": True, "include_image_descriptions": True},
            lambda r: "'description': 'A raft of otters'" in str(r.get("images")),
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_field_changes_what_a_result_holds(search, fields, shows):
    assert not shows(named(search(fetch_timeout=20))["fresh"])
    assert shows(named(search(fetch_timeout=20, **fields))["fresh"])


def test_a_response_has_tavilys_shape(search):
    response = search(max_results=2)
    assert response.keys() - {"warnings"} == {
        *("query", "follow_up_questions", "answer", "images", "results", "response_time", "request_id")
    }
    first, second = response["results"]
    assert first.keys() == {"id", "url", "title", "content", "score", "raw_content"}
    assert (first["id"], second["id"]) == tuple(f"{response['request_id'][:6]}-0{rank}" for rank in "01")
    assert 1 >= first["score"] >= second["score"] >= 0


def test_fields_that_add_to_the_response(search, web):
    asked = {"include_images": True, "include_image_descriptions": True, "include_usage": True}
    response = search(
        "why do otters hold hands this week", auto_parameters=True, include_answer=True, **asked
    )
    assert response["images"][0] == {"url": web.url("/asleep.jpg"), "description": "An otter asleep"}
    assert response["usage"] == {"credits": 2}
    assert "hold hands" in response["answer"]
    chosen = response["auto_parameters"]
    assert (chosen["search_depth"], chosen["time_range"]) == ("advanced", "week")


def test_an_answer_or_images_come_without_results_too(search, web):
    response = search("do otters hold hands", max_results=0, include_answer=True, fetch_timeout=20)
    assert ("hold hands" in response["answer"], response["results"]) == (True, [])
    response = search(max_results=0, include_images=True)
    assert (response["images"][0], response["results"]) == (web.url("/asleep.jpg"), [])


@pytest.mark.parametrize(
    ("phrase", "text", "kept"),
    [
        ("富士山の標高は", "富士山の標高は3776メートル", True),
        ("３７７６", "富士山の標高は3776メートル", True),
        ("377", "富士山の標高は3776メートル", False),
        ("кот", "Дом, который построил Джек", False),
        ("caf", "Un café", False),
        ("sea otters", "See [the sea](https://example.com/a_(b)) otters", True),
    ],
)
def test_an_exact_phrase_is_whole_words_in_any_script(server, searxng, site, phrase, text, kept):
    searxng.hits = [hit(site.add("/", text, content_type="text/markdown; charset=utf-8"))]
    response = server.ask("/search", query=f'"{phrase}" {site.port}', exact_match=True, fetch_timeout=20)
    assert bool(response["results"]) is kept


def test_a_pages_own_date_is_given_as_tavily_writes_dates(search):
    results = named(search(include_published_date=True))
    assert results["old"]["published_date"].startswith("Mon, 01 Jun 2015 ")
    assert results["undated"]["published_date"] is None


@pytest.mark.parametrize(
    "fields", [{"include_domains": "localhost", "include_domains_mode": "boost"}, {"language": "fr"}], ids=str
)
def test_a_preference_lifts_a_page(search, fields):
    def lead(response):
        results = named(response)
        return results["french"]["score"] / results["undated"]["score"]

    assert lead(search(**fields)) > 1.2 * lead(search())


@pytest.mark.parametrize("name", ["max_age_hours", "max_hours", "maxAgeHours"])
def test_max_age_and_its_aliases_and_cache_fallback(server, searxng, site, name):
    url = site.add_in_turn("/", article("Otters", "First."), article("Otters", "Second."), Reply(status=500))
    searxng.hits = [hit(url, content="Snippet.")]

    def content(**fields):
        return server.ask("/search", query=f"otters {site.port}", **fields)["results"][0]["content"]

    assert content(**{name: -1}) == "Snippet."
    assert "First." in content()
    assert "First." in content(**{name: 1})
    assert "Second." in content(**{name: 0})
    assert content(**{name: 0}) == "Snippet."
    assert "Second." in content(**{name: 0}, cache_fallback=True)


def test_fetch_timeout_sets_the_wait_for_pages(server, searxng, site):
    searxng.hits = [hit(site.add("/", article("Otters", "Worth the wait."), delay=1.6), content="Snippet.")]
    query = f"otters {site.port}"
    assert server.ask("/search", query=query)["results"][0]["content"] == "Snippet."
    assert "Worth the wait." in server.ask("/search", query=query, fetch_timeout=20)["results"][0]["content"]
