"""A page that a search stopped waiting for still reaches the cache, and then the search."""

import subprocess
import threading

import pytest

from tests.support.searxng import hit
from tests.support.server import COMMAND, environment, wait_for
from tests.support.site import Reply, Site, article, drip, prose, redirect


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def late(released, reply):
    return lambda request: released.wait(60) and reply


def is_cached(server, url):
    return server.ask("/extract", urls=url, max_age_hours=-1)["results"]


def search(server, site, **fields):
    """The response, and whether it came from the cache."""
    response = server.post("/search", query=f"river {site.port}", **fields)
    return response.json(), "rank" not in response.headers["server-timing"]


@pytest.mark.parametrize("fields", [{}, {"fetch_timeout": 1}], ids=["default", "fetch_timeout"])
def test_a_late_page_replaces_its_snippet_once_it_has_arrived(server, searxng, site, released, fields):
    site.add("/page", article("Late", prose("late")))
    url = site.add("/", late(released, redirect("/page")))
    searxng.hits = [hit(url)]
    first, _ = search(server, site, **fields)
    assert "snippet" in first["warnings"][0]
    waiting, cached = search(server, site, **fields)
    assert (waiting["warnings"], cached) == (first["warnings"], True)

    released.set()
    wait_for(lambda: is_cached(server, url), 5)
    arrived, _ = search(server, site, **fields)
    assert prose("late", 1) in arrived["results"][0]["content"]
    assert "warnings" not in arrived
    assert search(server, site, **fields)[1]
    assert len(site.requests) == 2


def test_a_slow_page_that_is_never_fresh_is_served_stale_in_place_of_its_snippet(server, searxng, site):
    url = site.add("/", article("Slow", prose("slow")), headers={"Cache-Control": "no-cache"}, delay=1.5)
    searxng.hits = [hit(url)]
    assert "snippet" in search(server, site, search_depth="fast")[0]["warnings"][0]
    wait_for(lambda: is_cached(server, url), 10)
    repeat, _ = search(server, site, search_depth="fast")
    assert prose("slow", 1) in repeat["results"][0]["content"]
    assert "stale" in repeat["warnings"][0]
    assert search(server, site, search_depth="fast")[1]
    strict, _ = search(server, site, search_depth="fast", cache_fallback=False, max_results=2)
    assert "snippet" in strict["warnings"][0]


def test_all_the_late_pages_of_one_site_arrive(server, searxng, site, released):
    urls = [site.add(f"/{n}", late(released, article(f"Page {n}"))) for n in range(10)]
    searxng.hits = [hit(url) for url in urls]
    search(server, site, max_results=10, search_depth="fast")
    released.set()
    wait_for(lambda: len(is_cached(server, urls)) == len(urls), 10)


def test_late_pages_leave_a_host_free_for_waiting_callers(server, searxng, site):
    for round_ in range(3):
        searxng.hits = [hit(site.add(f"/{round_}/{n}", drip())) for n in range(8)]
        server.ask("/search", query=f"river {site.port} {round_}", search_depth="fast")
    wait_for(lambda: site.active == 4, 5)
    assert server.ask("/extract", urls=site.add("/quick", article("Quick")), timeout=5)["results"]


@pytest.mark.slow
def test_late_pages_are_bounded_in_number_and_time(serve, searxng):
    server = serve(searxng_url=searxng.origin, fetch_concurrency=8, fetch_timeout=2.5)
    with Site() as one, Site() as other:
        searxng.hits = [hit(site.add(f"/{n}", drip())) for site in (one, other) for n in range(4)]
        search(server, one, search_depth="basic")
        wait_for(lambda: one.active + other.active == 2, 5)
        wait_for(lambda: one.active + other.active == 0, 10)


def test_a_late_page_does_not_keep_a_command_from_ending(searxng, site, tmp_path):
    searxng.hits = [hit(site.add("/", Reply(delay=100)))]
    settings = environment(searxng_url=searxng.origin, data_dir=tmp_path, fetch_timeout=100)
    done = subprocess.run([*COMMAND, "search", "river"], env=settings, capture_output=True, timeout=40)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)
    assert site.active == 1
