"""Which pages a crawl or map finds, and in what order."""

import random

import pytest
from tavily import TavilyClient

from tests.crawl.sites import build, failures, is_partial, page, paths
from tests.support.site import Reply, Site, redirect


def test_the_official_client_crawls_and_maps(server, site):
    start = build(site, {"/": [f"/{n}" for n in range(11)]})
    client = TavilyClient("any", api_base_url=server.url)
    crawled = client.crawl(start, include_usage=True, include_images=True, include_favicon=True)
    assert crawled["base_url"] == start
    assert set(crawled["results"][1]) == {"url", "title", "raw_content", "images", "favicon"}
    assert crawled["results"][1]["title"] == "/0"
    assert "was older than" in crawled["results"][1]["raw_content"]
    assert not {"failed_results", "warnings"} & set(crawled)
    mapped = client.map(start, include_usage=True)
    assert mapped["results"] == [result["url"] for result in crawled["results"]]
    advanced = client.crawl(start, include_usage=True, extract_depth="advanced")
    assert [answer["usage"]["credits"] for answer in (mapped, crawled, advanced)] == [2, 5, 8]


def test_depth_counts_hops(site, walk):
    build(site, {"/": ["/a/b/c"], "/a/b/c": ["/d"], "/d": ["/e"]})
    assert walk() == ["/", "/a/b/c"]
    assert walk(max_depth=2) == ["/", "/a/b/c", "/d"]


def test_breadth_counts_only_new_links(site, walk):
    build(site, {"/": ["/a", "/b", "/c"], "/a": ["/", "/b", "/d", "/e", "/f"]})
    assert walk(max_depth=2, max_breadth=2) == ["/", "/a", "/b", "/d", "/e"]


def test_no_more_pages_are_fetched_than_the_limit_needs(site, walk):
    build(site, {"/": [f"/{n}" for n in range(20)]})
    assert walk(limit=3) == ["/", "/0", "/1"]
    assert sorted(request.path for request in site.requests) == ["/", "/0", "/1", "/robots.txt"]


def test_the_order_does_not_depend_on_which_page_answers_first(server, site):
    pick = random.Random(1)
    names = [f"/p{n}" for n in range(60)]
    for name in ["/", *names]:
        html = page(name, *pick.sample(names, 6))
        site.add(name, lambda request, html=html: Reply(html, delay=pick.random() / 20))
    request = {"url": site.url(), "max_depth": 5, "max_breadth": 3, "limit": 30, "max_age_hours": 0}
    first, *others = (server.ask("/map", **request)["results"] for _ in range(3))
    assert len(first) == 30
    assert others == [first, first]


def test_a_slow_page_holds_up_no_other_level(site, server):
    build(site, {"/": ["/a", "/slow"], "/a": ["/deeper"]})

    def slow(request):
        while not site.hits("/deeper") and not site.closed.wait(0.01):
            pass
        return page("slow")

    site.add("/slow", slow)
    response = server.ask("/map", url=site.url(), max_depth=2, timeout=10)
    assert paths(site, response) == ["/", "/a", "/slow", "/deeper"]


def test_scope_follows_the_start_url_to_another_host(server, endpoint, site, other):
    other.add("/", redirect(build(site, {"/home": ["/a"]})))
    response = server.ask(endpoint, url=other.url(), allow_external=False)
    assert paths(site, response) == ["/home", "/a"]
    assert response["base_url"] == other.url()


@pytest.mark.parametrize(
    "move", [redirect("/new/"), '<meta http-equiv="refresh" content="0; url=/new/">'], ids=["302", "refresh"]
)
def test_links_resolve_against_where_the_start_page_really_is(site, walk, move):
    site.add("/old", move)
    site.add("/new/", page("new", "a"))
    site.add("/new/a", page("a"))
    assert walk("/old") == ["/new/", "/new/a"]


def test_links_resolve_as_in_a_browser(site, walk):
    site.add("/", page("home", "a", "../x", " b ", "a#part", "dir/", head='<base href="/base/">'))
    for path in ("/base/a", "/x", "/base/b", "/base/dir/"):
        site.add(path, page(path))
    assert walk() == ["/", "/base/a", "/x", "/base/b", "/base/dir/"]
    assert not site.hits("/base/dir")


def test_xhtml_links_are_found(site, walk):
    html = page("home", "/a").replace(
        "<!doctype html><html lang=en>", '<html xmlns="http://www.w3.org/1999/xhtml">'
    )
    site.add("/", '<?xml version="1.0" encoding="UTF-8"?>' + html, content_type="application/xhtml+xml")
    site.add("/a", page("a"))
    assert walk() == ["/", "/a"]


def test_links_that_lead_to_no_page_are_skipped(server, endpoint, site):
    junk = ["http://[your-server]/", "mailto:a@example.com", "javascript:go()", "/logo.PNG", "/all.zip?v=1"]
    build(site, {"/a": ["/wiki/Node.js"]})
    site.add("/", page("home", *junk, "/a", "/wiki/Node.js"))
    response = server.ask(endpoint, url=site.url())
    assert paths(site, response) == ["/", "/a", "/wiki/Node.js"]
    assert not failures(site, response)
    assert not site.hits("/logo.PNG") + site.hits("/all.zip")


def test_each_page_comes_once_whatever_its_spelling(site, walk):
    spellings = [
        "a",
        "a?utm_source=x",
        "a?fbclid=1",
        "%61",
        "a/",
        "r1",
        "r2",
        "copy",
        "print",
        "./",
        "index.html",
    ]
    for path in ("/", "/index.html"):
        site.add(path, page("home", *spellings, "a?page=2"))
    for path in ("/a", "/a/", "/%61", "/copy"):
        site.add(path, page("a"))
    site.add("/r1", redirect("/a"))
    site.add("/r2", redirect("/a", 301))
    site.add("/print", page("a, for printing", head='<link rel="canonical" href="/a">'))
    site.add("/a?page=2", page("more of a", head='<link rel="canonical" href="/a">'))
    assert walk(max_depth=2) == ["/", "/a", "/a?page=2"]


def test_a_canonical_link_that_names_the_home_page_everywhere_loses_nothing(site, walk):
    for path in ("/", "/a", "/b"):
        site.add(path, page(path, "/a", "/b", head='<link rel="canonical" href="/">'))
    assert walk() == ["/", "/a", "/b"]


def test_a_dead_spelling_does_not_hide_a_live_one(site, walk):
    site.add("/", page("home", "/a", "/a/"))
    site.add("/a/", page("a"))
    assert walk() == ["/", "/a/"]


def test_other_sites_come_last_and_are_not_followed(site, other, walk):
    outside = build(other, {"/x": ["/y"]})
    build(other, {"/moved": []})
    build(site, {"/a": ["/b"]})
    site.add("/away", redirect(other.url("/moved")))
    site.add("/", page("home", outside, "/away", "/a"))
    assert walk(max_depth=3) == ["/", "/a", "/b", other.url("/moved"), outside]
    assert not other.hits("/y")


def test_without_allow_external_no_other_host_or_port_is_returned(site, other, walk):
    with Site() as next_door:
        site.add("/away", redirect(build(other, {"/x": []})))
        site.add("/", page("home", "/away", build(next_door, {"/y": []}), build(site, {"/a": []})))
        assert walk(allow_external=False) == ["/", "/a"]
        assert not next_door.requests


@pytest.mark.parametrize("start", ["/docs/tutorial/", "/docs/tutorial", "/docs/tutorial/index.html"])
def test_pages_under_the_start_path_come_first_and_navigation_last(site, walk, start):
    menu, steps = [f"/menu{n}" for n in range(30)], [f"/docs/tutorial/{n}" for n in range(3)]
    build(site, {"/blog": menu, "/docs/api": steps, "/docs/tutorial/0": ["/docs/tutorial/0/more"]})
    site.add(start, page("tutorial", "/blog", "/docs/api", *steps, nav=menu))
    assert walk(start) == [start, *steps, "/docs/api", "/blog", *menu[:15]]
    assert walk(start, max_depth=2, limit=6) == [start, *steps, "/docs/tutorial/0/more", "/docs/api"]


def test_a_shorter_way_found_late_still_opens_the_pages_behind(site, walk):
    build(
        site,
        {"/d/": ["/d/1", "/out"], "/d/1": ["/d/2"], "/d/2": ["/d/3"], "/d/3": ["/d/4"], "/out": ["/d/3"]},
    )
    assert walk("/d/", max_depth=3) == ["/d/", "/d/1", "/d/2", "/d/3", "/out", "/d/4"]


def test_dead_links_are_reported_and_use_up_neither_limit_nor_breadth(server, endpoint, site):
    build(site, {"/": ["/gone", "/broken", "/a", "/b", "/c"]})
    site.add("/gone", Reply(status=404))
    site.add("/broken", Reply(status=500))
    for bound in ({"limit": 3}, {"max_breadth": 2}):
        response = server.ask(endpoint, url=site.url(), **bound)
        assert paths(site, response) == ["/", "/a", "/b"]
        assert failures(site, response) == {
            "/gone": "the site answered 404 Not Found",
            "/broken": "the site answered 500 Internal Server Error",
        }
        assert not is_partial(response)


def test_a_start_url_that_cannot_be_read_is_an_error_with_the_reason(server, endpoint, site):
    for url, status, reason in [
        (site.url("/gone"), 400, "404"),
        ("http://[your-server]/", 400, "not a valid URL"),
        (f"ftp://127.0.0.1:{site.port}/", 403, "only http and https"),
    ]:
        response = server.post(endpoint, url=url)
        assert response.status_code == status
        assert reason in response.json()["detail"]["error"]


def test_a_private_start_url_is_refused_before_any_request(serve, site):
    guarded = serve(allow_private_networks=False)
    for endpoint in ("/crawl", "/map"):
        for host in ("127.0.0.1", "localhost", "127.1", "2130706433", "u:p@127.0.0.1"):
            response = guarded.post(endpoint, url=f"http://{host}:{site.port}/")
            assert response.status_code == 403
            assert "ALLOW_PRIVATE_NETWORKS" in response.json()["detail"]["error"]
    assert not site.requests


def test_a_password_in_the_start_url_opens_the_site_and_is_not_echoed(server, endpoint, site):
    for path in ("/", "/a"):
        html = page(path, "/a", "/gone")
        site.add(
            path, lambda request, html=html: html if "authorization" in request.headers else Reply(status=401)
        )
    response = server.post(endpoint, url=site.url().replace("//", "//me:hunter2@"))
    assert paths(site, response.json()) == ["/", "/a"]
    assert "hunter2" not in response.text


def test_a_map_lists_a_script_shell_that_a_crawl_cannot_read(server, site):
    build(site, {"/": ["/app"]})
    site.add("/app", '<div id="root"></div><script src="/app.js"></script>')
    assert "RENDER" in failures(site, server.ask("/crawl", url=site.url()))["/app"]
    mapped = server.ask("/map", url=site.url(), max_depth=2)
    assert paths(site, mapped) == ["/", "/app"]
    assert "JavaScript" in mapped["warnings"][0]


def test_a_crawl_can_be_repeated_from_the_cache_alone(site, walk):
    build(site, {"/": ["/a"]})
    found = walk()
    site.requests.clear()
    assert walk(max_age_hours=-1) == found == ["/", "/a"]
    assert not site.requests
