"""robots.txt, rate limits, caps and deadlines, as a crawl meets them."""

import json
import socket
import threading
import time

import pytest

from tests.crawl.sites import build, failures, is_partial, page, paths
from tests.support.server import wait_for
from tests.support.site import Reply, redirect


def robots(site, *lines):
    site.add("/robots.txt", "\n".join(["User-agent: *", *lines]), content_type="text/plain")


def endless(site, **reply):
    def numbered(request):
        number = int(request.params.get("n", 0))
        return Reply(page(f"page {number}", *(f"/?n={10 * number + k}" for k in range(1, 11))), **reply)

    return site.add("/", numbered)


def test_disallowed_pages_are_never_requested_and_are_reported(server, endpoint, site):
    robots(site, "Disallow: /private/", "Allow: /private/open", "Disallow: /*.php$")
    start = build(site, {"/": ["/private/a", "/private/open", "/x.php", "/moved", "/b"]})
    site.add("/moved", redirect("/private/c"))
    response = server.ask(endpoint, url=start)
    assert paths(site, response) == ["/", "/private/open", "/b"]
    assert ["robots.txt" in error for error in failures(site, response).values()] == [True] * 3
    assert not site.hits("/private/a") + site.hits("/private/c") + site.hits("/x.php")
    assert len(site.hits("/robots.txt")) == 1
    assert all("Lagotto" in request.headers["user-agent"] for request in site.requests)


def test_a_disallowed_start_url_is_refused_but_can_be_extracted(server, endpoint, site):
    robots(site, "Disallow: /")
    start = build(site, {"/": []})
    response = server.post(endpoint, url=start)
    assert (response.status_code, site.hits("/")) == (403, [])
    assert server.ask("/extract", urls=start)["results"]


def test_a_site_whose_robots_txt_is_broken_is_not_crawled(server, site):
    site.add("/robots.txt", Reply(status=500))
    response = server.post("/crawl", url=build(site, {"/": []}))
    assert "500 Internal Server Error (for robots.txt" in response.json()["detail"]["error"]
    assert not site.hits("/")


def test_crawl_delay_spaces_the_requests(server, site):
    robots(site, "Crawl-delay: 0.3")
    assert len(server.ask("/crawl", url=build(site, {"/": ["/a", "/b", "/c"]}), limit=4)["results"]) == 4
    # Measured from robots.txt, which is answered before the first turn is booked: lag can only add to this.
    first, *later = (request.at for request in site.requests)
    assert all(at - first > 0.29 * turn for turn, at in enumerate(later))
    assert len(later) == 4


def test_a_crawl_delay_too_long_for_the_timeout_ends_the_crawl_as_partial(server, site):
    robots(site, "Crawl-delay: 86400")
    response = server.ask("/crawl", url=build(site, {"/": [f"/{n}" for n in range(20)]}), timeout=3)
    assert paths(site, response) == ["/"]
    assert is_partial(response)


@pytest.mark.slow
def test_every_page_of_a_site_that_allows_five_requests_a_second_arrives(server, site):
    names, served, lock = [f"/{n}" for n in range(19)], [], threading.Lock()

    def limited(request):
        with lock:
            if sum(request.at - at < 1 for at in served) >= 5:
                return Reply(status=429)
            served.append(request.at)
        return page(request.path, *names)

    for path in ["/", *names]:
        site.add(path, limited)
    response = server.ask("/crawl", url=site.url())
    assert paths(site, response) == ["/", *names]
    assert site.most_active <= 8


def test_a_site_that_bans_us_is_soon_left_alone(server, site):
    names = [f"/{n}" for n in range(300)]
    site.add("/", page("home", *names))
    for name in names:
        site.add(name, Reply(status=429, headers={"Retry-After": "3600"}))
    response = server.ask("/crawl", url=site.url(), limit=300, max_breadth=300)
    assert is_partial(response)
    assert len(site.requests) < 40


def test_endless_links_stop_at_the_cap_which_the_response_names(serve, site):
    response = serve(crawl_max_limit=40).ask("/map", url=endless(site), limit=100_000, max_depth=5)
    assert len(response["results"]) == 40
    assert response["warnings"] == ["`limit` was capped at 40, this server's CRAWL_MAX_LIMIT"]


@pytest.mark.slow
def test_endless_links_that_match_no_filter_end_too(server, site):
    response = server.ask("/map", url=endless(site), select_paths="/never", max_depth=9)
    assert is_partial(response)
    assert len(site.requests) < 1200


def test_at_the_timeout_the_caller_gets_what_was_found(server, endpoint, site):
    start = build(site, {"/": ["/a", "/stuck", "/b"]})
    site.add("/stuck", page("stuck"), delay=60)
    server.ask(endpoint, url=start, limit=2)  # so that a busy machine's workers are up
    response = server.ask(endpoint, url=start, timeout=1)
    assert paths(site, response) == ["/", "/a", "/b"]
    assert is_partial(response)
    assert response["response_time"] < 2


def test_hanging_up_stops_the_crawl(server, site):
    body = json.dumps({"url": endless(site, delay=0.1), "limit": 1000, "max_depth": 5})
    head = f"POST /crawl HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    head += "\r\nContent-Type: application/json"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_for(lambda: len(site.requests) > 20)
    time.sleep(1)
    seen = len(site.requests)
    time.sleep(0.5)
    assert len(site.requests) == seen < 200
