"""`instructions` and `categories`, by words alone and with the models."""

import pytest

from lagotto.ranking.models import TOPICAL
from tests.crawl.sites import build, page, paths
from tests.support.needs import need
from tests.support.server import Server
from tests.support.site import PYTHON_DOCS, Site, prose


@pytest.fixture
def library(site):
    """The wanted pages lie behind a hub that does not name them, and after more links than `max_breadth`."""
    others = [f"/lib/module{n}" for n in range(30)]
    wanted = ["/lib/asyncio-tasks", "/lib/asyncio-streams"]
    build(site, {"/": ["/about", "/lib/"], "/lib/": [*others, *wanted, "/lib/x"]})
    site.add("/lib/module0", page("sockets", text=f"{prose(1, 20)} Compare asyncio. {prose(2, 40)}"))
    site.add("/about", page("about", '<a href="/lib/x">Event loops in asyncio</a>'))
    site.add("/lib/x", page("Event loops", text="The event loop is the core of every asyncio application."))
    return {*wanted, "/lib/x"}


def test_instructions_steer_to_the_topic_and_leave_out_the_rest(library, walk):
    assert set(walk(instructions="only asyncio pages", max_depth=2)) == library


def test_a_telling_link_promotes_a_page_that_a_mute_one_queued(site, walk):
    build(site, {"/": [f"/p{n}" for n in range(60)]})
    site.add("/p0", page("index", '<a href="/p59">Volcanoes</a>'))
    site.add("/p59", page("Volcanoes"))
    assert walk(instructions="volcanoes", max_depth=2, max_breadth=60) == ["/p59"]


def test_the_sites_own_name_is_no_part_of_the_topic(site, walk):
    build(site, {"/": [f"/acme-{name}" for name in ("billing", "webhooks", "users", "teams", "tokens")]})
    for name in ("billing", "webhooks"):
        site.add(f"/acme-{name}", page(f"Acme {name}", text=f"How Acme handles {name}. {prose(name)}"))
    assert walk(instructions="Acme webhooks") == ["/acme-webhooks"]


def test_instructions_can_rule_pages_out(library, walk):
    assert set(walk(instructions="asyncio, but not streams", max_depth=2)) == library - {
        "/lib/asyncio-streams"
    }


@pytest.mark.parametrize("instructions", ["Get all pages", "find all documentation pages"])
def test_instructions_that_name_no_topic_lose_nothing(site, walk, instructions):
    build(site, {"/": ["/a", "/b"]})
    assert walk(instructions=instructions) == ["/", "/a", "/b"]


def test_sections_are_found_by_category_or_by_name(site, walk):
    build(site, {"/": ["/blog/my-trip", "/docs/soil", "/plans", "/about-us", "/docs/seasons"]})
    docs = ["/docs/soil", "/docs/seasons"]
    assert walk(categories=["Documentation"]) == walk(instructions="all the documentation") == docs
    assert walk(categories=["Blogs", "Pricing", "About"]) == ["/blog/my-trip", "/plans", "/about-us"]
    assert walk(instructions="only the blog") == ["/blog/my-trip"]


def test_only_with_instructions_does_a_page_become_passages(server, site):
    fact = "Asyncio runs coroutines on one event loop."
    start = site.add("/", page("asyncio", text=f"{prose(1, 40)}</p><p>{fact}</p><p>{prose(2, 40)}"))

    def content(**fields):
        return server.ask("/crawl", url=start, **fields)["results"][0]["raw_content"]

    whole = content(chunks_per_source=1)
    passage = content(chunks_per_source=1, instructions="asyncio, coroutines")
    assert fact in passage
    assert len(passage) < 1000 < 5000 < len(whole)


def test_a_topic_that_the_site_lacks_ends_the_crawl_early_and_says_so(server, site):
    start = build(site, {"/": [f"/{n}" for n in range(300)]})
    response = server.ask("/map", url=start, instructions="volcanoes", max_breadth=300)
    assert response["results"] == []
    assert "no page matched" in response["warnings"][0]
    assert len(site.requests) < 200


@pytest.mark.slow
def test_the_models_find_a_topic_in_real_documentation_by_its_meaning():
    need(PYTHON_DOCS.is_dir(), "needs python3.11-doc")
    need(TOPICAL.is_installed(None), "run `lagotto models`")
    with Site(folder=PYTHON_DOCS) as site, Server(rerank="auto") as server:
        request = {"url": site.url("/library/index.html"), "allow_external": False, "limit": 6}
        found = paths(site, server.ask("/map", instructions="storing data in a database", **request))
    assert "/library/sqlite3.html" in found
